"""The exact drawer: replay the moves, draw the board, and hand the picture to the reader."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import chess
from PIL.Image import Image

from chainofimages import Canvas, Item
from chainofimages._core.values import NoAnswer, StrPath
from chainofimages._runtime.identity import repr_with
from chainofimages._svg.fonts import DEJAVU
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.chess.board import board_svg
from chainofimages._tasks.chess.encoding import NO_MATE, PROMOTING_FROM, as_pixels, as_seen
from chainofimages._tasks.chess.review import SEES_NO_MATE, check_move, position_asked_about
from chainofimages.symllm._learning.inference import Network

_AS_THE_READER_LEARNED_IT = f'<svg font-family="{DEJAVU}"'
WEIGHTS = Path(__file__).with_name("reader.safetensors")


@dataclass(frozen=True, kw_only=True, repr=False)
class MateDrawer:
    """Draws the position. The reader names one move from the picture, and that choice stands."""

    weights: StrPath = WEIGHTS
    _network: Network = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_network", Network(WEIGHTS.with_suffix(".onnx"), self.weights))

    def __repr__(self) -> str:
        return repr_with("MateDrawer()", weights=self._network.digest)

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        board = position_asked_about(canvas.restated)
        yield board_svg(board).replace("<svg", _AS_THE_READER_LEARNED_IT, 1) + MARKER
        move = self._read(canvas.steps[-1].image)
        if move is None:
            yield NoAnswer(SEES_NO_MATE)
        else:
            yield check_move(board, move, "reader") or f"<!--Answer: {board.san(move)}-->"

    def _read(self, image: Image) -> chess.Move | None:
        (chances,), (squares,), (black,) = self._network(as_pixels([image]))
        if chances[NO_MATE] > 0.5:
            return None
        source, target = divmod(int(chances[:NO_MATE].argmax()), len(chess.SQUARES))
        promotion = None
        if source not in chess.SQUARES:
            source = PROMOTING_FROM + source - len(chess.SQUARES)
            promotion = chess.KNIGHT
        elif target >= chess.A8 and squares[source, chess.PAWN] > 0.5:
            promotion = chess.QUEEN
        return chess.Move(as_seen(source, black), as_seen(target, black), promotion)
