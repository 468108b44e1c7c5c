"""Do pictures of a question's data help a model that nobody tuned?"""

import json
import random
import re
from dataclasses import replace
from statistics import mean

import pytest

from chainofimages import ChainOfImages
from chainofimages._cli.system import make_vlm
from chainofimages.drawers import DataDrawer
from chainofimages.evaluation import load_questions
from chainofimages.evaluation._results import read_rows
from chainofimages.vlms import TransformersChat

LANGUAGES = {
    "ascii_words": "grid",
    "time_series": "vega-lite",
    "ascii_art": "grid",
    "graphs": "dot",
}
LANGUAGES |= {"adjacency": "dot", "functions": "plot", "regions": "geo"}
SMOLVLM = TransformersChat(
    "HuggingFaceTB/SmolVLM-500M-Instruct",
    processor_options={"do_image_splitting": False},
    max_new_tokens=32,
)


def load(option, name):
    return load_questions(option("--data") / "drawable" / f"{name}.jsonl")


@pytest.mark.needs("--data")
@pytest.mark.parametrize("name", LANGUAGES)
def test_each_question_gets_its_picture(option, show, name):
    asked = [question.prompt for question in load(option, name).questions]
    chains = ChainOfImages(drawer=DataDrawer()).stream_many(asked, concurrency=2)
    drawn = sum(
        [step.language for step in chain.steps] == [LANGUAGES[name]] and not chain.warnings
        for _, chain in chains
    )
    show(f"{drawn} of {len(asked)} get one picture, in the right language and with no warning")
    assert drawn >= 0.95 * len(asked)


@pytest.mark.needs("--data")
@pytest.mark.parametrize("name", ["graphs", "adjacency"])
def test_each_graph_is_the_one_that_was_stated(option, name):
    system = ChainOfImages(drawer=DataDrawer())
    for question in load(option, name).questions:
        if name == "graphs":
            stated = re.findall(r"\((\d+),(\d+)\)", question.text)
        else:
            matrix = json.loads(re.search(r"\[\[.*\]\]", question.text)[0])
            stated = [(a, b) for a, row in enumerate(matrix) for b, edge in enumerate(row) if edge]
        (step,) = system.run(question.prompt).steps
        drawn = re.findall(r'"?(\d+)"? -[->] "?(\d+)"?', step.text)
        assert {frozenset(map(int, edge)) for edge in drawn} == {
            frozenset(map(int, edge)) for edge in stated
        }


@pytest.mark.needs("--data")
@pytest.mark.parametrize("name", LANGUAGES)
def test_a_vlm_with_and_without_the_picture(run, option, flags, show, name):
    task = load(option, name)
    words = name == "ascii_words"
    count = min(option("--sample") or (100 if words else 50), len(task.questions))
    sample = [replace(q, group="") for q in random.Random(0).sample(task.questions, count)]
    vlm = make_vlm(flags, flags.vlm) if flags.vlm else SMOLVLM
    system = ChainOfImages(drawer=DataDrawer(keep_text=words), vlm=vlm)
    report = run(system, replace(task, questions=sample), arms=["text", "images", "blank"])

    # A reply that was cut off reports no usage.
    rows = [row for row in read_rows(report._folder) if not row["error"]]
    read = {
        arm: mean([r["input_tokens"] for r in rows if r["arm"] == arm] or [0])
        for arm in report.arms
    }
    show(f"Input tokens of the finished replies: { ({arm: round(n) for arm, n in read.items()}) }")
    assert report.accuracy().n == count and report.mean("pictures") >= 0.95
    if words and not flags.vlm:
        assert min(report.difference("images", arm).value for arm in ("text", "blank")) >= 0.7
    if name == "time_series" and not flags.vlm:
        assert read["images"] <= read["text"] / 5
