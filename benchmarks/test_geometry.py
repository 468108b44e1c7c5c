from contextlib import suppress

import pytest
import sets

from chainofimages import ChainOfImages
from chainofimages._tasks.geometry.drawer import GeometryDrawer
from chainofimages._tasks.geometry.parse import parse
from chainofimages._tasks.geometry.solver import new_crossings

TARGETS = {2: 0.995, 3: 0.99, 4: 0.98, 5: 0.97, 6: 0.955}
CHANCE = 0.45  # above what always giving a level's commonest answer scores


def test_generated(run, option, as_documented):
    report = run(ChainOfImages.from_pretrained("geometry"), sets.geometry(option("--sample") or 25))
    as_documented(report, "geometry")
    assert max(report.accuracy(arm).value for arm in ("blank", "swapped")) < 0.25


def test_exact_touches(run):
    report = run(ChainOfImages.from_pretrained("geometry"), sets.touching(200), arms=["images"])
    assert report.accuracy().value >= 0.97


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_the_ceiling(show, option, level):
    """How often exact geometry agrees with the labels. No picture takes part."""
    asked, agreed = sets.public_geometry(option("--data"), level).questions[:2000], 0
    for question in asked:
        with suppress(ValueError):  # outlines that share a stretch
            agreed += str(sum(map(len, new_crossings(parse(question.text))))) in question.answers
    show(f"{100 * agreed / len(asked):.1f}% of the first {len(asked):,}")
    assert agreed / len(asked) >= TARGETS[level]


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_public(run, option, level):
    system, task = (
        ChainOfImages.from_pretrained("geometry"),
        sets.public_geometry(option("--data"), level),
    )
    report = run(system, task, arms=["images"], sample=option("--sample"))
    assert report.accuracy().value >= TARGETS[level]


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_controls(run, option, level):
    system, task = (
        ChainOfImages.from_pretrained("geometry"),
        sets.public_geometry(option("--data"), level),
    )
    report = run(system, task, arms=["blank", "swapped"], sample=option("--sample"))
    assert max(report.accuracy(arm).value for arm in report.arms) < CHANCE


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS[::-1])
@pytest.mark.parametrize("size", [896, 448, 224])
def test_without_close_ups(run, option, level, size):
    system = ChainOfImages(drawer=GeometryDrawer(close_ups=False), size=size)
    task = sets.public_geometry(option("--data"), level)
    assert run(system, task, arms=["images"], sample=option("--sample")).accuracy().value > CHANCE
