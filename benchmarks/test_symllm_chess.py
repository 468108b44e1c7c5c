"""The language models that draw a game's boards for themselves."""

import random
from collections import Counter
from dataclasses import replace

import chess_text_rival
import pytest
import sets

from chainofimages import ChainOfImages
from chainofimages._tasks.chess import board, moves, notation
from chainofimages.evaluation import load_task
from chainofimages.evaluation._report import PAPER

GENERAL = "symllm-chess-general"
BATCHED = {"concurrency": 16}
CONTROLS = ["blank", "swapped", "swapped_last"]
LARGE_BIN = 100  # games


def all_games(option):
    return load_task("checkmate_in_one", option("--data") / "checkmate_in_one")


def games(option, count):
    """A larger sample extends a smaller one."""
    task = all_games(option)
    chosen = random.Random(0).sample(task.questions, len(task.questions))
    return replace(task, questions=chosen[: option("--sample") or count])


def with_last_board(task, system, board_svg, prefix):
    def exact_svg(question):
        return board_svg(notation.parse(question))

    return sets.with_similarity(task, system.drawer.rasterizer, exact_svg, f"{prefix}</svg>")


@pytest.fixture
def general(option):
    return ChainOfImages.from_pretrained(option("--chess-checkpoint") or GENERAL)


@pytest.mark.parametrize(("name", "least"), [(GENERAL, 0.5), ("symllm-chess", 0.9)])
def test_generated_games(run, option, name, least):
    """The general model learned from people's games, and finds random ones harder."""
    task = sets.short_random_games(option("--sample") or 40)
    report = run(ChainOfImages.from_pretrained(name), task, arms=["images"], **BATCHED)
    assert report.accuracy().value >= least


@pytest.mark.needs("--data")
def test_table_2(run, option, general):
    task = with_last_board(games(option, 3500), general, moves.small_board_svg, moves.SMALL_BOARD)
    report = run(general, task, arms=["images"], **BATCHED)
    assert report.accuracy().value >= 0.75 and report.mean("exact") >= 0.96
    sizes = Counter(question.group for question in all_games(option).questions)
    for group, figure in PAPER["checkmate_in_one"]["images"].items():
        if sizes[group] >= LARGE_BIN:
            assert report.accuracy(group=group).value > figure / 100, group


@pytest.mark.needs("--data")
def test_controls(run, option, general, no_better_than_chance):
    task = games(option, 100)
    no_better_than_chance(run(general, task, arms=CONTROLS, **BATCHED), task, CONTROLS)


@pytest.mark.needs("--data", "--chess-baseline")
def test_text_rival(run, option):
    """It reads each board as 64 letters. Whichever model wins, both figures are published."""
    rival = chess_text_rival.load(option("--chess-baseline"))
    report = run(rival, games(option, 1000), arms=["images"], **BATCHED)
    assert report.accuracy().value > 0.3, "A rival that has not learned is no fair one."


@pytest.mark.needs("--data")
def test_the_model_with_a_reader(run, option, no_better_than_chance):
    system = ChainOfImages.from_pretrained("symllm-chess")
    task = with_last_board(games(option, 100), system, moves.board_svg, board.PREFIX)
    report = run(system, task, arms=["images", "blank"], **BATCHED)
    assert report.accuracy().value >= 0.96
    no_better_than_chance(report, task, ["blank"])
