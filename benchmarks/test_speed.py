"""Speed and memory. Each ratio compares two things measured in the same run."""

import statistics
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
from timing import seconds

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

    ratio = seconds(scan, 400_000) / seconds(scan, 40_000)
    show(f"10× the text, one character a chunk: {ratio:.1f}× the time")
    assert ratio < 20


ALONE = """
import re, statistics, sys, time, chainofimages
system, times = chainofimages.ChainOfImages.from_pretrained(sys.argv[1]), []
asked = sys.stdin.read().split("|")
system.run_many(asked[: int(sys.argv[2])])
for question in asked:
    start = time.perf_counter()
    system.run(question)
    times.append(time.perf_counter() - start)
print(statistics.median(times), re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads Linux's peak memory")
@pytest.mark.parametrize(
    ("name", "count", "together", "most_seconds", "most_gb"),
    [
        ("geometry", 30, 1, 0.6, 0.25),
        ("chess", 50, 1, 0.15, 0.25),
        ("symllm-geometry", 4, 4, None, 3),
    ],
)
def test_time_and_memory_in_a_process_of_its_own(
    show, name, count, together, most_seconds, most_gb
):
    task = sets.random_mates(count) if name == "chess" else sets.geometry(count, [6])
    asked = "|".join(question.text for question in task.questions)
    command = [sys.executable, "-c", ALONE, name, str(together)]
    median, kilobytes = map(float, subprocess.check_output(command, input=asked, text=True).split())
    peak = kilobytes * 1024 / 1e9
    show(f"{name}: {median:.3f} s a question (median of {count}), peak {peak:.2f} GB")
    assert peak < most_gb and median < (most_seconds or float("inf"))


def test_ask_from_a_cold_start(show):
    command = [
        sys.executable,
        "-m",
        "chainofimages",
        "ask",
        sets.geometry(1, [3]).questions[0].text,
    ]
    median = statistics.median(seconds(subprocess.check_output, command) for _ in range(7))
    show(f"ask, three shapes, in a new process: {median:.2f} s (median of 7)")
    assert median <= 1.5


def test_concurrency_hides_a_servers_latency(show):
    with Server() as server:
        server.answer = lambda text, images: time.sleep(1) or "Answer: red"
        vlm = OpenAIChat("m", base_url=f"{server.url}/v1", api_key=KEY)
        system = ChainOfImages(drawer=ScriptedDrawer(SVG), vlm=vlm)
        single = seconds(lambda: [system.run("?") for _ in range(4)]) / 4
        start = time.perf_counter()
        assert {chain.answer for chain in system.run_many(["?"] * 64, concurrency=16)} == {"red"}
        ratio = single / ((time.perf_counter() - start) / 64)
    show(f"16 at a time, 1 s of latency: {ratio:.1f}× the throughput (64 questions against 4)")
    assert ratio >= 10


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

    _, small, large = peak(10), peak(1000), peak(10_000)
    show(f"peak allocation: {small:.2f} MB for 1,000 questions, {large:.2f} MB for 10,000")
    assert large < small + 1
