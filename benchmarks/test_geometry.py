import pytest
import sets

from chainofimages import ChainOfImages
from chainofimages._tasks.geometry.drawer import GeometryDrawer

TARGETS = {2: 0.99, 3: 0.97, 4: 0.95, 5: 0.93, 6: 0.90}
CHANCE = 0.45  # above what always giving a level's commonest answer scores


def test_generated(run, as_documented):
    report = run(ChainOfImages.from_pretrained("geometry"), sets.geometry(100))
    as_documented(report, "geometry")
    assert max(report.accuracy(arm).value for arm in ("blank", "swapped")) < 0.2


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
