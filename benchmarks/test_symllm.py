import random
import statistics
from dataclasses import replace
from pathlib import Path

import pytest
import sets
from timing import seconds

from chainofimages import ChainOfImages
from chainofimages._tasks.chess import transcripts
from chainofimages._tasks.chess.training import positions
from chainofimages.drawers import SyMLLM
from chainofimages.evaluation import load_questions, load_task

TARGETS = {2: 0.97, 3: 0.93, 4: 0.88, 5: 0.82, 6: 0.75}


def load(name):
    drawer = SyMLLM.from_pretrained(name, dtype="float32")
    return ChainOfImages(drawer=drawer, size=drawer.size)


def test_generated(run, option, as_documented):
    system = load("symllm-geometry")
    task = sets.with_similarity(sets.geometry(option("--sample") or 4))
    as_documented(run(system, task, arms=["images"], concurrency=8), "symllm-geometry")
    controls = run(system, task, " controls", arms=["blank", "swapped"], sample=2, concurrency=8)
    assert max(controls.accuracy(arm).value for arm in controls.arms) < 0.5


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_public(run, option, level):
    task = sets.with_similarity(sets.public_geometry(option("--data"), level))
    options = {"arms": ["images"], "sample": option("--sample"), "concurrency": 16}
    assert run(load("symllm-geometry"), task, **options).accuracy().value >= TARGETS[level]


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_blank_pictures(run, option, level):
    task = sets.public_geometry(option("--data"), level)
    options = {"arms": ["blank"], "sample": option("--sample"), "concurrency": 16}
    assert run(load("symllm-geometry"), task, **options).accuracy("blank").value < 0.6


@pytest.mark.needs("--data", "--baseline")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_text_baseline(run, option, level):
    task = sets.public_geometry(option("--data"), level)
    options = {"arms": ["images"], "sample": option("--sample"), "concurrency": 16}
    assert run(load(option("--baseline")), task, **options).accuracy().value < TARGETS[level]


@pytest.mark.needs("--data")
def test_ordinary_wordings(run, option):
    """Written by a model that never saw the training templates, and labelled by the solver."""
    task = load_questions(Path(__file__).with_name("wordings.jsonl"))
    options = {"arms": ["images"], "sample": option("--sample")}
    assert run(load("symllm-geometry"), task, concurrency=16, **options).accuracy().value >= 0.85


def games(option, count):
    task = load_task("checkmate_in_one", option("--data") / "checkmate_in_one")
    chosen = random.Random(0).sample(task.questions, len(task.questions))
    return sets.with_similarity(replace(task, questions=chosen[: option("--sample") or count]))


@pytest.mark.needs("--data")
def test_chess(run, option):
    report = run(
        load(option("--chess-checkpoint") or "symllm-chess"), games(option, 500), arms=["images"]
    )
    assert report.accuracy().value >= 0.9 and report.mean("exact") >= 0.92


@pytest.mark.needs("--data")
def test_chess_with_blank_pictures(run, option):
    report = run(
        load(option("--chess-checkpoint") or "symllm-chess"), games(option, 50), arms=["blank"]
    )
    assert report.accuracy("blank").value < 0.1


@pytest.mark.needs("--data", "--chess-baseline")
def test_chess_text_baseline(run, option):
    report = run(load(option("--chess-baseline")), games(option, 100), arms=["images"])
    assert report.accuracy().value < 0.9


def test_a_game_of_30_moves(show):
    system, boards = load("symllm-chess"), positions.random_game(random.Random(0), 61)
    *_, board = (board.copy() for board in boards)
    asked = transcripts.wording(board)
    median = statistics.median(seconds(system.run, asked) for _ in range(3))
    show(f"{len(board.move_stack)} plies: {median:.2f} s (median of 3)")
    assert median <= 5
