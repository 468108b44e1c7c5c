"""The exact drawer: replay the moves, draw the board, and hand the picture to the reader."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import chess
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from chainofimages import Canvas, Item, NoAnswer, StrPath
from chainofimages._runtime.identity import repr_with
from chainofimages._svg.fonts import DEJAVU
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.chess.board import board_svg
from chainofimages._tasks.chess.notation import SEES_NO_MATE, check_move, position_asked_about
from chainofimages.symllm._learning.inference import Network

SQUARE = 24  # pixels, once a picture is resized
SIDE = 9 * SQUARE
# A choice is `64 * source + target`, or no mate. Sources 64 to 71 are the pawns on the seventh
# rank, promoting to a knight. Otherwise they become queens, which mate wherever a rook would.
SOURCES = 72
NO_MATE = SOURCES * 64
PROMOTING_FROM = 48  # a7
_OTHER_END = 56  # Toggling these bits of a square's number mirrors its rank.
_AS_THE_READER_LEARNED_IT = f'<svg font-family="{DEJAVU}"'
WEIGHTS = Path(__file__).with_name("reader.safetensors")


def as_seen(square: int, black: bool) -> int:
    """Between a square's own number, and the one that it has from the mover's side."""
    return square ^ _OTHER_END if black else square


def as_pixels(images: Sequence[Image.Image]) -> NDArray[np.uint8]:
    return np.stack(
        [np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)) for image in images]
    )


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

    def _read(self, image: Image.Image) -> chess.Move | None:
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
