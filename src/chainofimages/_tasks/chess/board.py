"""Draw a position: a fixed start with the pieces and the empty board, and one `<use>` a piece.

A square is one unit, with a8 at the origin. Pieces are designed on a grid of 40 to the square.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import chess

from chainofimages import Canvas
from chainofimages._tasks.chess.notation import parse


def empty_board(name: str) -> str:
    """The start of a drawing, from one of this folder's files: the pieces' art, and the squares."""
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return "".join(lines).removesuffix("</svg>")


PREFIX = empty_board("board.svg")


def piece_id(piece: chess.Piece) -> str:
    """The id of its definition, such as wK."""
    return chess.COLOR_NAMES[piece.color][0] + piece.symbol().upper()


def last_move(board: chess.Board) -> tuple[int, ...]:
    """The squares of the last move, where it is known. A FEN tells only of a pawn's double step."""
    if board.move_stack:
        return board.peek().from_square, board.peek().to_square
    return () if board.ep_square is None else (board.ep_square - 8, board.ep_square + 8)


def contents(board: chess.Board) -> str:
    """What follows the fixed prefix, up to and including `</svg>`."""
    marks = [("last", square) for square in last_move(board)]
    marks += [(piece_id(piece), square) for square, piece in sorted(board.piece_map().items())]
    uses = "".join(f'<use href="#{name}" x="{at % 8}" y="{7 - at // 8}"/>' for name, at in marks)
    return f'<use href="#{chess.COLOR_NAMES[board.turn]}"/>{uses}</svg>'


def board_svg(board: chess.Board) -> str:
    return PREFIX + contents(board)


@dataclass(frozen=True)
class BoardDrawer:
    """Draws the position, for a VLM to read."""

    half_move: bool = False
    """The moves end in a lone square, as in Chess State Tracking: a move yet to be completed."""

    def draw(self, canvas: Canvas, /) -> Iterator[str]:
        moves = canvas.restated
        yield board_svg(parse(re.sub(r"\s[a-h][1-8]\s*$", "", moves) if self.half_move else moves))
