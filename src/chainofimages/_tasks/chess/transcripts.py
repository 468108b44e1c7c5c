"""SyMLLM's chess transcripts: the pieces, the picture, and the mating move."""

from collections.abc import Iterator
from pathlib import Path

import chess

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.chess import moves
from chainofimages._tasks.chess.artwork import PREFIX
from chainofimages._tasks.chess.board import board_svg
from chainofimages._tasks.chess.notation import parse
from chainofimages._tasks.chess.training.games import mating_games
from chainofimages._tasks.transcripts import Example, TranscriptTask

INSTRUCTION = "In the following chess position, find a checkmate-in-one move."


def wording(board: chess.Board) -> str:
    """The question as BIG-bench words it."""
    played = chess.Board().variation_san(board.move_stack)
    return f"{INSTRUCTION}\n{played}" + (f" {board.fullmove_number}." if board.turn else "")


def _examples(data: Path | None, seed: int) -> Iterator[Example]:
    for place, board in mating_games(data):
        mate = board.pop()
        transcript = f"{board_svg(board)}{MARKER}<!--Answer: {board.san(mate)}-->"
        yield Example(wording(board), transcript, place)


def _draft(question: str, text: str) -> str:
    if MARKER in text:
        return "<!--Answer:"
    try:
        return board_svg(parse(question)).removeprefix(PREFIX) + MARKER
    except ChainOfImagesError:
        return ""


def _review(question: str, text: str) -> tuple[str, ...]:
    exact = _draft(question, "")
    return (
        () if exact and text.startswith(exact) else ("The model's board differs from the game's.",)
    )


TRANSCRIPT_TASKS = {
    "chess": TranscriptTask(prefix=PREFIX, examples=_examples, draft=_draft, review=_review),
    "chess-moves": moves.TASK,
}
