"""Draw a position: a fixed start with the pieces and the empty board, and one `<use>` a piece.

A square is one unit, with a8 at the origin. Pieces are designed on a grid of 40 to the square.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import chess

from chainofimages import Canvas
from chainofimages._tasks.chess.notation import parse

_BASE = '<rect x="9" y="31" width="22" height="4.6" rx="2"/>'
# Each piece's silhouette, and the lines engraved on it.
_PIECES = {
    "P": (
        '<path d="M15 18.6h10l-2.2 2.8c.5 4 2 6.8 4.7 9.6h-15c2.7-2.8 4.2-5.6 4.7-9.6z"/>'
        '<circle cx="20" cy="13.8" r="4.8"/>',
        "M14 31h12",
    ),
    "R": (
        '<path d="M11 6.5h4.2V10h2.7V6.5h4.2V10h2.7V6.5H29V14l-3 2.5V27l2.5 4h-17'
        'l2.5-4V16.5L11 14z"/>',
        "M15 16.5h10M15 27h10M12.5 31h15",
    ),
    "N": (
        '<path d="M12.5 31c.3-5 5.5-7 6.5-12.5-2 1.5-4 1.7-5.5 2.7-1.2.8-1.8 2.3'
        "-3.3 2-1.8-.4-3.5-1.8-3-3.7 1.8-3.2 4-7 6.8-10l.5-5 3.8 3.3c8.2.3 "
        '12.2 8.7 10.7 23.2z"/>',
        "M14.6 14.4l1-1.2M22 11.5c3.6 2.4 4.8 8 4.3 15M13 31h15",
    ),
    "B": (
        '<path d="M20 8c5 3.8 7.2 7.8 6.8 11.5-.2 2.2-1.5 3.7-3 4.7L26.5 31h-13'
        'l2.7-6.8c-1.5-1-2.8-2.5-3-4.7C12.8 15.8 15 11.8 20 8z"/>'
        '<circle cx="20" cy="6" r="2.1"/>',
        "M22.8 13.4l-3.6 5.2M17 24.3h6M14 31h12",
    ),
    "Q": (
        '<path d="M12 31L6.5 13l7 8 1.3-12L20 19.5 25.2 9l1.3 12 7-8L28 31z"/>'
        '<circle cx="6.2" cy="11.4" r="2.1"/><circle cx="14.7" cy="7.2" r="2.1"/>'
        '<circle cx="25.3" cy="7.2" r="2.1"/><circle cx="33.8" cy="11.4" r="2.1"/>',
        "M12.5 26.5q7.5-2.2 15 0M12.5 31h15",
    ),
    "K": (
        '<path d="M18.4 3.5h3.2v3.2h3.2v3.1h-3.2V20h-3.2V9.8h-3.2V6.7h3.2z"/>'
        '<path d="M12.5 31C4 22.5 6.5 15 12.5 15c3.5 0 6 1.8 7.5 4.6 1.5-2.8 4-4.6 '
        '7.5-4.6 6 0 8.5 7.5 0 16z"/>',
        "M20 21v4.5M11.5 27q8.5-2.4 17 0M12.5 31h15",
    ),
}
_INK, _IVORY, _EBONY, _FRAME = "#1c1917", "#fffdf7", "#292524", "#3f4f4a"


def _piece(side: str, letter: str) -> str:
    body, lines = _PIECES[letter]
    fill, engraving = (_IVORY, _INK) if side == "w" else (_EBONY, "#d6d3d1")
    return (
        f'<g id="{side}{letter}" transform="scale(.025)" fill="{fill}" stroke="{_INK}" '
        f'stroke-width="1.3" stroke-linejoin="round" stroke-linecap="round">{body}{_BASE}'
        f'<path d="{lines}" fill="none" stroke="{engraving}" stroke-width="1.1"/></g>'
    )


def _turn(side: str, fill: str, height: int) -> str:
    """A caption, and a disc on the mover's side of the board."""
    return (
        f'<g id="{side.lower()}" transform="scale(.025)"><circle cx="330" cy="{height}" r="6.5" '
        f'fill="{fill}" stroke="{_IVORY}" stroke-width="1.2"/><text x="160" y="-6" font-size="11" '
        f'text-anchor="middle" fill="{_IVORY}">{side} to move</text></g>'
    )


PREFIX = (
    '<svg viewBox="-.5 -.5 9 9"><defs>'
    + "".join(_piece(side, letter) for side in "wb" for letter in _PIECES)
    + _turn("White", _IVORY, 300)
    + _turn("Black", "#000", 20)
    + '<rect id="last" width="1" height="1" fill="#ffd60a" fill-opacity=".55"/></defs>'
    + f'<rect x="-.5" y="-.5" width="9" height="9" fill="{_FRAME}"/>'
    + '<rect width="8" height="8" fill="#ece8d9"/><path fill="#86a397" d="'
    + "".join(f"M{x} {y}h1v1h-1z" for y in range(8) for x in range(8) if (x + y) % 2)
    + '"/><g transform="scale(.025)" font-size="10" text-anchor="middle" fill="#d5ddd9">'
    + "".join(
        f'<text x="{20 + 40 * i}" y="333">{"abcdefgh"[i]}</text>'
        f'<text x="-10" y="{24 + 40 * i}">{8 - i}</text>'
        for i in range(8)
    )
    + "</g>"
)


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
