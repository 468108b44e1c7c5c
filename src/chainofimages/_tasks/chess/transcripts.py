"""SyMLLM's chess transcripts: the pieces, the picture, and the mating move."""

from collections.abc import Iterator
from pathlib import Path

import chess

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.chess.artwork import PREFIX
from chainofimages._tasks.chess.board import board_svg
from chainofimages._tasks.chess.notation import NoGameError, parse, split_games
from chainofimages._tasks.course import Course, Example
from chainofimages._util.files import read_text

INSTRUCTION = "In the following chess position, find a checkmate-in-one move."


def wording(board: chess.Board) -> str:
    """The question as BIG-bench words it."""
    moves = chess.Board().variation_san(board.move_stack)
    return f"{INSTRUCTION}\n{moves}" + (f" {board.fullmove_number}." if board.turn else "")


def _examples(data: Path | None, seed: int) -> Iterator[Example]:
    """Games that do not start from the usual position or end in mate are passed over."""
    if data is None:
        raise ChainOfImagesError("The chess task needs data: a PGN file of games that end in mate.")
    for line, game in split_games(read_text(data)):
        place = f"{data}, line {line}"
        try:
            board = parse(game)
        except NoGameError:
            continue
        except ChainOfImagesError as error:
            raise ChainOfImagesError(f"{place}: {error}") from error
        if board.is_checkmate() and board.root() == chess.Board():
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


COURSES = {"chess": Course(prefix=PREFIX, examples=_examples, draft=_draft, review=_review)}
