"""SyMLLM's chess tasks: the paper's whole board, and a game a move at a time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import chess

from chainofimages import ChainOfImagesError, NoAnswer
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.chess import moves, small_board
from chainofimages._tasks.chess.board import PREFIX, contents
from chainofimages._tasks.chess.notation import parse
from chainofimages._tasks.chess.review import (
    OTHER_BOARD,
    SEES_NO_MATE,
    check_answer,
    position_asked_about,
)
from chainofimages.symllm._task import Example, TranscriptTask


def _examples(generator: str, data: Path | None, seed: int) -> Iterator[Example]:
    from chainofimages._tasks.chess.training import examples  # Answering needs none of it.

    yield from getattr(examples, generator)(data, seed)


def _games_with_lessons(data: Path | None, seed: int) -> Iterator[Example]:
    from chainofimages._tasks.chess.training.examples import games_with_lessons

    return games_with_lessons(data, seed)


def _draft(question: str, text: str) -> str:
    if MARKER in text:
        return "<!--Answer:"
    try:
        return contents(parse(question)) + MARKER
    except ChainOfImagesError:
        return ""


def _review(question: str, text: str) -> NoAnswer | None:
    board = position_asked_about(question)
    return check_answer(board, text) if text.startswith(contents(board)) else OTHER_BOARD


WHOLE_BOARDS = TranscriptTask(
    prefix=PREFIX, examples=partial(_examples, "whole_boards"), draft=_draft, review=_review
)
MOVES = TranscriptTask(
    prefix=moves.board_svg(chess.Board()),
    examples=partial(_examples, "move_by_move"),
    cues=moves.cues,
    review=moves.review,
    declining=SEES_NO_MATE,
    words=moves.WORDS,
)
GENERAL = TranscriptTask(
    prefix=small_board.board_svg(chess.Board()),
    examples=_games_with_lessons,
    cues=moves.cues,
    review=moves.review,
    words=small_board.WORDS,
)
