"""The board that "symllm-chess-general" draws. It is legible at eight pixels a square.

It has no frame, so its squares line up with an encoder's grid. The squares are green when White is
to move, and brown when Black is.
"""

import chess

from chainofimages._svg.scan import MARKER
from chainofimages._tasks.chess import moves
from chainofimages._tasks.chess.board import empty_board

PREFIX = empty_board("small_board.svg")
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
