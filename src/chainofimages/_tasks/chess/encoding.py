"""What the reader's network takes and gives. Running it needs no more than this."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SQUARE = 24  # pixels, once a picture is resized
SIDE = 9 * SQUARE

# A choice is `64 * source + target`, or no mate. Sources 64 to 71 are the pawns on the seventh
# rank, promoting to a knight. Otherwise they become queens, which mate wherever a rook would.
SOURCES = 72
NO_MATE = SOURCES * 64
PROMOTING_FROM = 48  # a7

_OTHER_END = 56  # Toggling these bits of a square's number mirrors its rank.


def as_seen(square: int, black: bool) -> int:
    """Between a square's own number, and the one that it has from the mover's side."""
    return square ^ _OTHER_END if black else square


def as_pixels(images: Sequence[Image.Image]) -> NDArray[np.uint8]:
    return np.stack(
        [np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)) for image in images]
    )
