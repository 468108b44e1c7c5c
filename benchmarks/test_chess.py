import pytest
import sets

from chainofimages import ChainOfImages
from chainofimages.evaluation import load_task
from chainofimages.evaluation._paper import PAPER


@pytest.fixture(scope="module")
def system():
    return ChainOfImages.from_pretrained("chess")


def test_generated(run, system, option, as_documented):
    report = run(system, sets.random_mates(option("--sample") or 100))
    as_documented(report, "chess")
    assert max(report.accuracy(arm).value for arm in ("blank", "swapped")) < 0.05


@pytest.mark.needs("--data")
def test_public(run, system, option):
    task = load_task("checkmate_in_one", option("--data") / "checkmate_in_one")
    report = run(system, task, sample=option("--sample"))
    assert report.accuracy().value >= 0.9925  # 99.3 to one decimal
    assert max(report.accuracy(arm).value for arm in ("blank", "swapped")) < 0.05
    for group, figure in PAPER["checkmate_in_one"]["images"].items():
        assert report.accuracy(group=group).value > figure / 100


@pytest.mark.needs("--data")
@pytest.mark.parametrize("kind", ["puzzles", "random_mates", "no_mates"])
def test_held_out(run, system, option, kind):
    source = [] if kind == "random_mates" else [option("--data") / "chess_train"]
    task = getattr(sets, kind)(*source, option("--sample") or 1000)
    assert run(system, task, arms=["images"]).accuracy().value >= 0.9
