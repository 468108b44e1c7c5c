"""Does each kind of data in other people's questions get its picture, and does that help?"""

import json
import random
import re
from dataclasses import replace

import pytest

from chainofimages import ChainOfImages
from chainofimages._cli.system import make_vlm
from chainofimages.drawers import DataDrawer
from chainofimages.evaluation import load_questions

LANGUAGES = {
    "ascii_words": "grid",
    "time_series": "vega-lite",
    "ascii_art": "grid",
    "graphs": "dot",
    "adjacency": "dot",
    "functions": "plot",
    "regions": "geo",
}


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
        edges = {frozenset(map(int, edge)) for edge in stated}
        steps = system.run(question.prompt).steps
        assert len(steps) == (1 if len(stated) > 1 else 0), "Only a lone edge gets no picture."
        for step in steps:
            drawn = re.findall(r'"?(\d+)"? -[->] "?(\d+)"?', step.source)
            assert {frozenset(map(int, edge)) for edge in drawn} == edges


@pytest.mark.needs("--data", "--vlm")
@pytest.mark.parametrize("name", LANGUAGES)
def test_your_vlm_with_and_without_the_picture(run, option, flags, target, name):
    task = load(option, name)
    count = min(option("--sample") or 50, len(task.questions))
    sample = [replace(q, group="") for q in random.Random(0).sample(task.questions, count)]
    system = ChainOfImages(drawer=DataDrawer(), vlm=make_vlm(flags, flags.vlm))
    report = run(system, replace(task, questions=sample), arms=["text", "images", "blank"])
    gain = report.difference("images", "text")
    assert gain.high > 0, "The pictures clearly do harm."
    target(gain.low > 0, "a clear gain over the text", gain)
