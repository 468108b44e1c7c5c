"""A chess position, on python-chess."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from chainofimages._core.errors import DrawingError
from chainofimages._core.values import Table
from chainofimages._runtime.extras import require
from chainofimages.languages._shared import in_worker


@dataclass(frozen=True)
class ChessBoard:
    """A position in FEN. Needs the `chess` extra, whose python-chess is under the GPL."""

    name = "fen"
    guide = "One chess position in FEN, such as 4k3/8/8/8/8/8/4P3/4K3 w - - 0 1."

    def __post_init__(self) -> None:
        require("chess", "chess")

    def to_svg(self, source: str, /, *, data: Mapping[str, Table]) -> str:
        """The board from White's side, under whose move it is if the FEN says."""
        return in_worker(_draw, source)


def _draw(source: str) -> str:
    import chess.svg

    try:
        board = chess.Board(" ".join(source.split()))
    except ValueError as error:
        raise DrawingError(f"The FEN is not valid: {error!s:.200}") from None
    turn = f"{chess.COLOR_NAMES[board.turn].title()} to move" if len(source.split()) > 1 else ""
    colours = {"square light": "#ece8d9", "square dark": "#86a397"}
    drawn = re.sub(r"(?s)<desc>.*?</desc>", "", chess.svg.board(board, size=390, colors=colours))
    return (
        '<svg viewBox="0 -26 390 416"><text x="195" y="-7" font-size="16" text-anchor="middle">'
        f"{turn}</text>{drawn}</svg>"
    )
