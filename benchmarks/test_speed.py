"""Speed and memory. Each ratio compares two things measured in the same run."""

import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import pytest
import sets
from helpers import SVG
from PIL import Image
from servers import KEY, Server
from timing import ratio, seconds

from chainofimages import ChainOfImages
from chainofimages._svg.scan import Scanner
from chainofimages.evaluation import Question, Task, evaluate
from chainofimages.testing import ScriptedDrawer
from chainofimages.vlms import OpenAIChat


@pytest.mark.parametrize("start", ["", "<svg><!--", '<svg><path d="', "<svg><text>"])
def test_scanning_is_linear(show, start):
    def scan(length):
        scanner = Scanner()
        for character in start + "a > 'b' " * (length // 8):
            list(scanner.feed(character))

    cost = ratio(lambda: scan(400_000), lambda: scan(40_000), 3)
    show(f"10× the text, one character a chunk: {cost:.1f}× the time")
    assert cost < 20


PEAK = """
import re, sys, chainofimages
chainofimages.ChainOfImages.from_pretrained(sys.argv[1]).run_many(sys.stdin.read().split("|"))
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads Linux's peak memory")
@pytest.mark.parametrize(
    ("name", "most_gb"),
    [("geometry", 0.3), ("chess", 0.3), ("symllm-geometry-general", 1), ("symllm-geometry", 3)],
)
def test_memory_in_a_process_of_its_own(show, name, most_gb):
    task = sets.random_mates(4) if name == "chess" else sets.geometry(4, [6])
    asked = "|".join(question.text for question in task.questions)
    kilobytes = subprocess.check_output([sys.executable, "-c", PEAK, name], input=asked, text=True)
    peak = int(kilobytes) * 1024 / 1e9
    show(f"{name}: a peak of {peak:.2f} GB, for four questions at once")
    assert peak < most_gb


def test_ask_from_a_cold_start(show):
    question = sets.geometry(1, [3]).questions[0].text
    ask = [sys.executable, "-m", "chainofimages", "ask", question]
    imports = [sys.executable, "-c", "import numpy, onnxruntime, PIL.Image"]
    cost = ratio(lambda: subprocess.check_output(ask), lambda: subprocess.check_output(imports), 7)
    show(f"ask in a new process: {cost:.1f}× importing numpy, onnxruntime and Pillow (median of 7)")
    assert cost <= 6.5


def test_concurrency_hides_a_servers_latency(show):
    with Server() as server:
        server.answer = lambda text, images: time.sleep(1) or "Answer: red"
        vlm = OpenAIChat("m", base_url=f"{server.url}/v1", api_key=KEY)
        system = ChainOfImages(drawer=ScriptedDrawer(SVG), vlm=vlm)
        single = seconds(lambda: [system.run("?") for _ in range(4)]) / 4
        start = time.perf_counter()
        assert {chain.answer for chain in system.run_many(["?"] * 64, concurrency=16)} == {"red"}
        gain = single / ((time.perf_counter() - start) / 64)
    show(f"16 at a time, 1 s of latency: {gain:.1f}× the throughput (64 questions against 4)")
    assert gain >= 10


def test_an_evaluations_memory_stays_flat(show, tmp_path):
    system = ChainOfImages(drawer=ScriptedDrawer("Answer: " + "1" * 2000))
    Image.new("RGB", (64, 64), "red").save(image := tmp_path / "red.png")

    def peak(count):
        task = Task("flat", [Question(f"{n}?", ("2",), images=[image]) for n in range(count)])
        tracemalloc.start()
        evaluate(system, task, tmp_path / str(count), arms=["images"])
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most / 1e6

    _ = peak(10)
    small = peak(1000)
    large = peak(10_000)
    show(f"peak allocation: {small:.2f} MB for 1,000 questions, {large:.2f} MB for 10,000")
    assert large < small + 1
