"""The arms and figures by which a researcher sees why a system errs."""

import json
import re

import pytest
from helpers import MARK, OPEN, Drawer, middle

from chainofimages import ChainOfImages
from chainofimages.evaluation import Question, Task, evaluate, load_questions, to_dataset
from chainofimages.testing import ScriptedDrawer, ScriptedVLM

NAMES = {(255, 0, 0): "red", (0, 0, 255): "blue", (0, 255, 0): "lime"}


def dot(colour):
    return f'{OPEN}<circle id="a" cx="50" cy="50" r="20" fill="{colour}"/>{MARK}</svg>'


def look(canvas):
    """It draws blue as red, and mistakes lime for grey."""
    yield dot(canvas.question.replace("blue", "red"))
    yield f"Answer: {NAMES[middle(canvas.steps[-1].image)].replace('lime', 'grey')}"


@pytest.fixture
def colours(tmp_path):
    rows = [
        {"question": c, "answer": c, "transcript": f"{dot(c)}<!--Answer: {c}-->"}
        for c in NAMES.values()
    ]
    (tmp_path / "q.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return load_questions(tmp_path / "q.jsonl")


def test_errors_of_drawing_are_parted_from_those_of_seeing(tmp_path, colours):
    report = evaluate(
        ChainOfImages(drawer=Drawer(look)), colours, tmp_path / "out", arms=["images", "gold"]
    )
    assert [round(3 * report.accuracy(arm).value) for arm in report.arms] == [1, 2]
    assert re.search(r"\nright .* 2 +1 +1\nwrong .* 1 +0 +1\n", str(report))
    assert "66.7" in str(report).split("The drawing was")[1]


def test_a_vlm_gets_the_gold_pictures_and_none_of_the_transcripts_text(tmp_path, colours):
    def vlm(messages):
        assert "<!--" not in messages[-1].text
        return NAMES[middle(messages[-1].images[-1])]

    system = ChainOfImages(drawer=ScriptedDrawer(dot("red")), vlm=vlm)
    assert evaluate(system, colours, tmp_path / "a", arms=["gold"]).accuracy("gold").value == 1
    edits = (
        dot("red").replace(MARK, "") + f'<circle id="a" cx="50" cy="50" r="9" fill="blue"/>{MARK}'
    )
    task = Task("edits", [Question("?", ["blue"], transcript=edits)])
    assert evaluate(system, task, tmp_path / "b", arms=["gold"]).accuracy("gold").value == 1


def test_thinking_and_other_systems_are_paired_with_the_rest(tmp_path):
    task = Task("sums", [Question(f"{n} + 0?", ["1"]) for n in range(2)])
    system = ChainOfImages(
        drawer=ScriptedDrawer(dot("red")),
        vlm=lambda turns: str(int("step by step" in turns[-1].text)),
    )
    others = {"always one": ChainOfImages(vlm=ScriptedVLM("Answer: 1"))}
    report = evaluate(
        system, task, tmp_path, arms=["text", "thinking", "images", "gold"], others=others
    )
    assert {arm: report.accuracy(arm).value for arm in report.arms} == {
        "text": 0,
        "thinking": 1,
        "images": 0,
        "always one": 1,
    }
    assert report.difference("images", "always one").value == -1
    assert "images - always one" in str(report) and "needs a transcript" in str(report)
    report.to_html(tmp_path / "report.html")
    for name in ("text", "../up"):
        with pytest.raises(ValueError, match="taken"):
            evaluate(system, task, tmp_path / "bad", others={name: system})


@pytest.mark.parametrize("vlm", [None, ScriptedVLM("Answer: 2")])
def test_a_dataset_keeps_the_drawers_reasoning_between_its_pictures(vlm):
    drawer = ScriptedDrawer(
        f"<!--First red-->{dot('red')}<!--then blue-->{dot('blue')}<!--Answer: 2-->"
    )
    (row,) = to_dataset([ChainOfImages(drawer=drawer, vlm=vlm).run("How many?")])
    said = [turn["content"][0]["text"] for turn in row["messages"] if turn["role"] == "assistant"]
    assert ["First red" in said[0], "then blue" in said[1], "Answer: 2" in said[2]] == [True] * 3
    assert [turn["role"] for turn in row["messages"]] == ["user", "assistant"] * 3
    assert [NAMES[middle(image)] for image in row["images"]] == ["red", "blue"]
