"""The exact drawer: replay the moves, draw the board, and hand the picture to the reader."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import chess
from PIL.Image import Image

from chainofimages._core.stored import StrPath
from chainofimages._core.values import Declined, Reply
from chainofimages._learning.inference import Network
from chainofimages._protocols import Canvas
from chainofimages._runtime.identity import with_more
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.chess.board import board_svg
from chainofimages._tasks.chess.encoding import NO_MATE, as_pixels
from chainofimages._tasks.chess.notation import parse
from chainofimages._tasks.chess.question import check_asked

WEIGHTS = Path(__file__).with_name("reader.safetensors")


@dataclass(frozen=True, kw_only=True, repr=False)
class MateDrawer:
    """Draws the position. The reader names one move from the picture, and that choice stands."""

    weights: StrPath = WEIGHTS
    _network: Network = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_network", Network(WEIGHTS.with_suffix(".onnx"), self.weights))

    def __repr__(self) -> str:
        return with_more("MateDrawer()", weights=self._network.digest)

    def draw(self, canvas: Canvas, /) -> Iterator[str | Reply]:
        check_asked(canvas.question)
        board = parse(canvas.question)
        yield board_svg(board) + MARKER
        move = self._read(canvas.steps[-1].image)
        if move is None:
            yield Reply("", warnings=(Declined("The reader sees no mate in one."),))
        elif move not in list(board.legal_moves):
            yield Reply("", warnings=(f"The reader chose {move.uci()}, which is illegal.",))
        else:
            san = board.san(move)
            warnings = () if san.endswith("#") else (f"The reader chose {san}, which is not mate.",)
            yield Reply(f"<!--Answer: {san}-->", warnings=warnings)

    def _read(self, image: Image) -> chess.Move | None:
        chances, squares, black = self._network(as_pixels([image]))
        if chances[0, NO_MATE] > 0.5:
            return None
        source, target = divmod(int(chances[0, :NO_MATE].argmax()), 64)
        promotion, flip = None, 56 * bool(black[0])
        if source >= 64:
            source, promotion = source - 16, chess.KNIGHT
        elif target >= 56 and squares[0, source, chess.PAWN] > 0.5:
            promotion = chess.QUEEN
        return chess.Move(source ^ flip, target ^ flip, promotion)


Drawer = MateDrawer
