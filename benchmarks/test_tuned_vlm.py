"""SmolVLM-256M, tuned to draw and look, beside the same model tuned to think in text."""

import random
import runpy
from pathlib import Path

import pytest
import sets
from helpers import SMOLVLM

from chainofimages import ChainOfImages
from chainofimages._tasks.geometry.shapes import wording
from chainofimages._tasks.geometry.transcripts import labelled
from chainofimages.evaluation import Task
from chainofimages.vlms import TransformersChat

pytestmark = pytest.mark.needs("--data", "--slow")
NAVIGATE = runpy.run_path(str(Path(__file__).parent.parent / "examples/training/navigate.py"))
COLOURS = ("red", "blue", "green")
SCENES = 1000
# BIG-bench puts this line before each of its questions.
OPENING = (
    "Find the number of intersection points between the shapes and lines specified by the "
    "coordinates given.\n"
)


@pytest.fixture
def out(option, tmp_path):
    return option("--out") or tmp_path


@pytest.fixture
def walks(option):
    return option("--data") / "navigate" / "navigate.json"


def test_navigate_by_drawing(show, target, no_better_than_chance, walks, out):
    report = NAVIGATE["main"](walks, out / "navigate", arms=["images", "blank", "swapped"])
    show(report)
    no_better_than_chance(report, NAVIGATE["load"](walks))
    assert report.accuracy().value >= 0.85
    target(report.accuracy().value >= 0.93, 93, report.accuracy())


@pytest.mark.parametrize("count", [400, 1600])
def test_navigate_in_text(show, walks, out, count):
    report = NAVIGATE["main"](walks, out / f"navigate-text-{count}", count, text=True)
    show(report)
    assert report.mean("errors") < 0.05, "A rival that does not finish is no fair one."


def test_navigate_untuned(run, walks):
    """It answers at once, since it writes no SVG when it is asked to."""
    system = ChainOfImages(vlm=TransformersChat(SMOLVLM, max_new_tokens=48))
    report = run(system, NAVIGATE["load"](walks), arms=["text"], concurrency=32)
    assert report.accuracy("text").value < 0.7


def scenes(count):
    """One picture of all the shapes, each in its own colour, and then the count."""
    for number in range(count):
        shapes, counts = labelled(random.Random(f"tuning {number}"), 2 + number % 2)
        elements = "".join(
            shape.element().replace("/>", f' stroke="{colour}"/>')
            for shape, colour in zip(shapes, COLOURS, strict=False)
        )
        drawing = f'<svg fill="none" stroke-width=".1">{elements}<!--Image--></svg>'
        transcript = f"{drawing}<!--Answer: {sum(counts)}-->"
        yield {"question": OPENING + wording(shapes), "transcript": transcript}


@pytest.mark.parametrize("images", [True, False], ids=["pictures", "text"])
def test_geometry(run, option, out, images):
    """The twin writes the same drawing, and is never shown it."""
    folder = out / f"geometry-{'pictures' if images else 'text'}"
    system = NAVIGATE["tuned"](scenes(SCENES), folder, size=256, images=images)
    levels = [sets.public_geometry(option("--data"), level).questions for level in (2, 3)]
    task = Task("intersect_geometry", [question for level in levels for question in level])
    arms = ["images", "blank"] if images else ["images"]
    report = run(system, task, arms=arms, sample=option("--sample") or 100, concurrency=32)
    assert report.mean("errors") < 0.1, "It has not learned to write a drawing."
