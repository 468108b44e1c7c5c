"""The board that "symllm-chess-general" draws. It is legible at eight pixels a square.

It has no frame, so its squares line up with an encoder's grid. The squares are green when White is
to move, and brown when Black is.
"""

import chess

from chainofimages._svg.scan import MARKER
from chainofimages._tasks.chess import moves

# Each piece's outline, on a grid of 8 to the square.
_OUTLINES = {
    "P": "M3 3h2v3h1v1H2V6h1z",
    "N": "M1 3l2-2h3v6H3V4H1z",
    "B": "M4 0l3 7H1z",
    "R": "M1 1h2v1h2V1h2v6H1z",
    "Q": "M0 1l2 3 2-4 2 4 2-3-1 6H1z",
    "K": "M3 0h2v2h2v2H5v2h2v2H1V6h2V4H1V2h2z",
}
_DARK_SQUARES = "M0 0" + "h8v1h-8v1" * 4 + "zM0 0" + "v8h1v-8h1" * 4 + "z"
_SQUARES = {"white": ("#6fa86f", "#4f884f"), "black": ("#c08868", "#a06848")}

PREFIX = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8"><defs>'
    + "".join(
        f'<path id="{side[0]}{letter}" transform="scale(.125)" fill="{side}" d="{outline}"/>'
        for side in chess.COLOR_NAMES
        for letter, outline in _OUTLINES.items()
    )
    + "".join(
        f'<g id="{side}"><rect width="8" height="8" fill="{light}"/>'
        f'<path fill="{dark}" fill-rule="evenodd" d="{_DARK_SQUARES}"/></g>'
        for side, (light, dark) in _SQUARES.items()
    )
    + "</defs>"
)

# Fewer tokens make a step quicker. A move's cue ends in its square, and its edits in its piece.
WORDS = [
    *moves.WORDS,
    *(f"{name}\n" for name in chess.SQUARE_NAMES),
    *(piece + moves.TURN[letter.islower()] + MARKER for letter, piece in moves.PIECE.items()),
    *(f"<!--{letter} to " for letter in "PNBRQK"),
    *(f" from {name}--><!--Answer: " for name in chess.SQUARE_NAMES),
    f"{moves.ASKED}\n",
]


def board_svg(board: chess.Board) -> str:
    return f"{PREFIX}{''.join(moves.elements(board))}</svg>"


def conclusion(board: chess.Board, mate: chess.Move) -> str:
    """The model names the piece, its target and its origin, and then spells the move."""
    letter = str(board.piece_at(mate.from_square)).upper()
    target, origin = chess.square_name(mate.to_square), chess.square_name(mate.from_square)
    return f"<!--{letter} to {target} from {origin}--><!--Answer: {board.san(mate)}-->"
