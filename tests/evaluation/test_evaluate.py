import csv
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass

import pytest
from helpers import SVG
from PIL import Image, ImageColor
from servers import KEY

from chainofimages import ChainOfImages, ChainOfImagesError
from chainofimages._cli import main
from chainofimages.evaluation import Question, Report, Task, evaluate, gate_share, similarity
from chainofimages.evaluation._results import read_rows
from chainofimages.rasterizers import Resvg
from chainofimages.testing import ScriptedVLM, StandInImaginer

COLOURS = ["red", "blue", "green", "orange", "purple", "teal", "navy"]
TASK = Task(
    "colours", [Question(c, (c,), group="long" if len(c) > 4 else "short") for c in COLOURS]
)


@dataclass
class Painter:
    def draw(self, canvas):
        yield SVG.replace("red", canvas.question)
        if canvas.question == "navy":
            raise RuntimeError("out of paint")


def looker(messages):
    seen = [image.getpixel((10, 10)) for image in messages[0].images]
    return next((colour for colour in COLOURS if [ImageColor.getrgb(colour)] == seen), "red")


SYSTEM = ChainOfImages(drawer=Painter(), vlm=looker, size=20)


def rows(folder):
    return sorted(
        (r["arm"], r["number"], r["answer"], r["right"], r["error"]) for r in read_rows(folder)
    )


def test_four_arms_show_that_the_picture_is_used(tmp_path):
    report = evaluate(SYSTEM, TASK, tmp_path)
    assert {arm: round(7 * report.accuracy(arm).value) for arm in report.arms} == {
        "text": 1,
        "images": 6,
        "blank": 1,
        "swapped": 0,
    }
    assert str(report.accuracy()) == "85.7 [48.7, 97.4]" and report.accuracy(group="long").n == 3
    gain = report.difference("images", "text")
    assert (gain.value, gain.n, gain.p) == (
        5 / 7,
        7,
        pytest.approx(2 / 32),
    ) and 0 < gain.low < gain.high <= 1
    assert (report.mean("pictures"), report.mean("pictures", "text"), report.mean("errors")) == (
        1,
        0,
        1 / 7,
    )
    assert "out of paint" in str(report) and str(Report(tmp_path)) == str(report)


def test_the_controls_replace_scenes_too(tmp_path):
    system = ChainOfImages(imaginer=StandInImaginer(color="teal"), vlm=looker)
    evaluate(system, TASK, tmp_path, arms=["images", "blank"])
    assert {(arm, answer) for arm, _, answer, *_ in rows(tmp_path)} == {
        ("images", "teal"),
        ("blank", "red"),
    }


def test_an_arm_that_makes_no_sense_is_explained(tmp_path):
    report = evaluate(ChainOfImages(drawer=Painter()), Task("one", TASK.questions[:1]), tmp_path)
    assert report.arms == ("images", "blank") and str(report).count("was not run") == 2


def test_samples_are_seeded_and_other_settings_are_refused(tmp_path):
    def asked(name, seed):
        evaluate(SYSTEM, TASK, tmp_path / name, sample=1, seed=seed)
        return {row["question"] for row in read_rows(tmp_path / name)}

    assert asked("a", 0) == asked("b", 0) != asked("c", 1)
    with pytest.raises(ChainOfImagesError, match="seed was 0 and is now 1"):
        asked("a", 1)


def test_a_file_cut_anywhere_resumes_to_the_same_results(tmp_path):
    evaluate(SYSTEM, TASK, tmp_path, name="looker")
    path, expected = tmp_path / "results.jsonl", rows(tmp_path)
    data = path.read_bytes()
    for end in range(data.index(b"\n") + 1, len(data), 431):
        path.write_bytes(data[:end])
        assert "unfinished" in str(Report(tmp_path))
        evaluate(SYSTEM, TASK, tmp_path, name="looker")
        assert rows(tmp_path) == expected and len(expected) == 28


def test_the_command_resumes_after_a_kill(server, tmp_path, monkeypatch):
    (tmp_path / "quiz.csv").write_text(
        "question,answer\n" + "".join(f"Say {n},{n}\n" for n in range(40))
    )
    server.answer = lambda text, images: text.split()[1]
    server.script = [None] * 21 + ["stall"] * 4
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    command = [
        sys.executable,
        "-m",
        "chainofimages",
        "eval",
        tmp_path / "quiz.csv",
        "--out",
        tmp_path / "out",
    ]
    command += ["--vlm", "openai:m", "--base-url", f"{server.url}/v1", "--arms", "text,images"]
    process = subprocess.Popen(command)
    while server.script:
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert "100.0 [91.2, 100.0]" in subprocess.check_output(command, text=True)
    assert (tmp_path / "out" / "results.jsonl").read_text().count("\n") == 81
    assert len(server.requests) < 100 and (tmp_path / "out" / "report.html").exists()


def test_a_services_failures_are_tried_again(server, tmp_path, capsys, monkeypatch):
    (tmp_path / "quiz.csv").write_text("question,answer\nSay 1,1\nSay 2,2\n")
    server.answer = lambda text, images: text.split()[1]
    command = ["eval", str(tmp_path / "quiz.csv"), "--out", str(tmp_path / "out")]
    command += ["--vlm", "openai:m", "--base-url", f"{server.url}/v1", "--arms", "text"]
    for key, problem in (("", "is missing"), ("sk-wrong", "was rejected")):
        monkeypatch.setenv("OPENAI_API_KEY", key)
        assert main(command) != 0
        shown = capsys.readouterr().out
        assert "2 × error" in shown and problem in shown and "Run again" in shown
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert main(command) == main(command) == 0 and len(server.requests) == 6
    assert [row[3:] for row in rows(tmp_path / "out")] == [(True, None)] * 2


def test_results_are_not_reused_where_a_change_could_not_be_seen(tmp_path):
    evaluate(SYSTEM, TASK, tmp_path / "function")
    with pytest.raises(ChainOfImagesError, match="the system has a part that does not show"):
        evaluate(SYSTEM, TASK, tmp_path / "function")
    known = ChainOfImages(drawer=Painter(), vlm=ScriptedVLM("red"), size=20)
    task = Task("t", TASK.questions, scorer=lambda question, chain: True)
    evaluate(known, task, tmp_path / "scorer", name="lenient")
    with pytest.raises(ChainOfImagesError, match="name was 'lenient'"):
        evaluate(known, task, tmp_path / "scorer", name="strict")


@pytest.mark.parametrize("choices", [(), ("1", "2")])
def test_every_arm_is_asked_once_to_mark_its_answer(tmp_path, choices):
    vlm, task = ScriptedVLM("Answer: 2"), Task("t", [Question("red", ["2"], choices=choices)] * 2)
    evaluate(ChainOfImages(drawer=Painter(), vlm=vlm, size=20), task, tmp_path)
    assert [call[-1].text.count('"Answer: ') for call in vlm.calls] == [1] * 8


def test_a_path_is_not_a_task(tmp_path):
    with pytest.raises(TypeError, match="load_questions"):
        evaluate(SYSTEM, "quiz.csv", tmp_path)


def test_ray_gives_the_local_results_though_a_worker_is_killed(tmp_path):
    class Fragile:
        def __setstate__(self, state):
            (tmp_path / f"load-{os.getpid()}-{time.time_ns()}").touch()

        def __getstate__(self):
            return {"loaded": True}

        def draw(self, canvas):
            if (
                canvas.question == "teal"
                and os.getpid() != parent
                and not (tmp_path / "killed").exists()
            ):
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            yield svg.replace("red", canvas.question)
            yield f"Answer: {canvas.steps[0].image.getpixel((10, 10))}"

    parent, svg, system = os.getpid(), SVG, ChainOfImages(drawer=Fragile(), size=20)
    evaluate(system, TASK, tmp_path / "threads")
    evaluate(system, TASK, tmp_path / "cluster", ray="local", concurrency=2)
    assert (
        rows(tmp_path / "cluster") == rows(tmp_path / "threads") and (tmp_path / "killed").exists()
    )
    loaders = [path.name.split("-")[1] for path in tmp_path.glob("load-*")]
    assert 2 <= len(loaders) == len(set(loaders)) <= 3


def test_the_report_opens_failures_and_text_stays_text(tmp_path, browse):
    hostile = "=cmd()<script>alert(1)</script>\x1b[2J"
    task = Task(
        "intersect_geometry",
        [Question("red", (hostile,), group=group) for group in (hostile, "2 shapes")],
    )
    report = evaluate(ChainOfImages(drawer=Painter(), vlm=ScriptedVLM("@SUM(A1)")), task, tmp_path)
    report.to_html(tmp_path / "report.html")
    page = browse(tmp_path / "report.html", width=375)
    failure = page.locator(".failure:has(img)").first
    assert not failure.locator("img").is_visible()
    failure.locator("summary").first.click()
    assert failure.locator("img").is_visible() and set(page.seen) <= {"file", "data"}
    assert "<script>alert(1)" in page.inner_text("body") and "95.5" in page.inner_text(".chart")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375 and "\x1b" not in str(
        report
    )
    report.to_csv(tmp_path / "results.csv")
    first = next(csv.DictReader((tmp_path / "results.csv").read_text("utf-8-sig").splitlines()))
    assert (first["expected"], first["answer"]) == (f"'{hostile}", "'@SUM(A1)")


def test_results_from_a_newer_version_say_so(tmp_path):
    (tmp_path / "results.jsonl").write_text(
        json.dumps({"format": "chainofimages.results", "version": 9}) + "\n"
    )
    with pytest.raises(ChainOfImagesError, match="newer version"):
        Report(tmp_path)


def test_the_gate_reports_its_share():
    share = gate_share(ScriptedVLM("yes", "Hm", "No."), TASK)
    assert (share.value, share.n) == (1 / 6, 6)


def test_a_white_background_earns_no_similarity():
    dot, moved = (
        Resvg().rasterize(SVG.replace('cx="50"', f'cx="{x}"'), size=100) for x in (50, 60)
    )
    assert similarity(dot, dot) == 1 and similarity(Image.new("RGB", (9, 9), "white"), dot) == 0
    assert similarity(moved, dot) == pytest.approx(0.685, abs=0.01)  # the discs' shared area
