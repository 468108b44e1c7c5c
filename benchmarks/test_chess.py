"""The exact board ahead of the small reader."""

import pytest
import sets

from chainofimages import ChainOfImages
from chainofimages.evaluation import load_task
from chainofimages.evaluation._report import PAPER


@pytest.fixture(scope="module")
def system():
    return ChainOfImages.from_pretrained("chess")


def test_generated(run, system, option, no_better_than_chance):
    task = sets.random_mates(option("--sample") or 100)
    report = run(system, task)
    assert report.accuracy().value >= 0.9
    no_better_than_chance(report, task)


def test_en_passant(run, system, option):
    report = run(system, sets.en_passant(option("--sample") or 60), arms=["images"])
    assert report.accuracy().value >= 0.9


@pytest.mark.needs("--slow")
@pytest.mark.parametrize("name", ["chess", "symllm-chess"])
def test_games_that_end_en_passant(run, option, name):
    task = sets.games_with_en_passant(option("--sample") or 40)
    report = run(ChainOfImages.from_pretrained(name), task, arms=["images"])
    assert report.accuracy().value >= 0.85


@pytest.mark.needs("--data")
def test_public(run, system, option, no_better_than_chance):
    task = load_task("checkmate_in_one", option("--data") / "checkmate_in_one")
    no_better_than_chance(
        run(system, task, " controls", arms=["blank", "swapped"], sample=20), task
    )
    report = run(system, task, arms=["images"], sample=option("--sample"))
    assert report.accuracy().value >= 0.98
    for group, figure in PAPER["checkmate_in_one"]["images"].items():
        assert report.accuracy(group=group).value > figure / 100


@pytest.mark.needs("--data")
@pytest.mark.parametrize("kind", ["puzzles", "random_mates", "no_mates"])
def test_held_out(run, system, option, kind):
    source = [] if kind == "random_mates" else [option("--data") / "chess_train"]
    task = getattr(sets, kind)(*source, option("--sample") or 1000)
    assert run(system, task, arms=["images"]).accuracy().value >= 0.9
