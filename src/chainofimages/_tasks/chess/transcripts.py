"""SyMLLM's chess tasks: the paper's whole board, and a game a move at a time."""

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
from chainofimages._tasks.chess.training import examples
from chainofimages.symllm._task import TranscriptTask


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
    prefix=PREFIX, examples=examples.whole_boards, draft=_draft, review=_review
)
MOVES = TranscriptTask(
    prefix=moves.board_svg(chess.Board()),
    examples=examples.move_by_move,
    cues=moves.cues,
    review=moves.review,
    declining=SEES_NO_MATE,
    words=moves.WORDS,
)
GENERAL = TranscriptTask(
    prefix=small_board.board_svg(chess.Board()),
    examples=examples.games_with_lessons,
    cues=moves.cues,
    review=moves.review,
    words=small_board.WORDS,
)
