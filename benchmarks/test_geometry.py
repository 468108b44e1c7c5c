"""The exact drawer ahead of the small reader."""

from contextlib import suppress

import pytest
import sets

from chainofimages import ChainOfImages
from chainofimages._tasks.geometry.parse import parse
from chainofimages._tasks.geometry.solver import new_crossings

LEAST = {2: 0.98, 3: 0.97, 4: 0.96, 5: 0.94, 6: 0.92}  # for each number of shapes


def test_generated(run, option, no_better_than_chance):
    task = sets.geometry(option("--sample") or 15)
    report = run(ChainOfImages.from_pretrained("geometry"), task)
    assert report.accuracy().value >= 0.92
    no_better_than_chance(report, task)


def test_exact_touches(run):
    report = run(ChainOfImages.from_pretrained("geometry"), sets.touching(200), arms=["images"])
    assert report.accuracy().value >= 0.97


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_the_ceiling(show, option, level):
    """How often exact geometry agrees with the labels. No picture takes part."""
    asked = sets.public_geometry(option("--data"), level).questions[:1000]
    agreed = 0
    for question in asked:
        with suppress(ValueError):  # outlines that share a stretch
            agreed += str(sum(map(len, new_crossings(parse(question.text))))) in question.answers
    show(f"{100 * agreed / len(asked):.1f}% of the first {len(asked):,}")
    assert agreed / len(asked) >= LEAST[level]


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_public(run, option, level):
    task = sets.public_geometry(option("--data"), level)
    system = ChainOfImages.from_pretrained("geometry")
    report = run(system, task, arms=["images"], sample=option("--sample"))
    assert report.accuracy().value >= LEAST[level]


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_controls(run, option, no_better_than_chance, level):
    task = sets.public_geometry(option("--data"), level)
    system = ChainOfImages.from_pretrained("geometry")
    report = run(system, task, arms=["blank", "swapped"], sample=option("--sample"))
    no_better_than_chance(report, task)
