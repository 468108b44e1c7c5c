"""What one drawing may contain, and how large it is shown so that a model can read its labels.

The limits are cheap to check, and shield a rasterizer that runs in the user's own process. What a
drawing costs to paint is not guessed: a worker's deadline and memory cap bound that.
"""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from chainofimages._core.errors import DrawingError
from chainofimages._core.sight import Sight
from chainofimages._core.values import CloseUp

MAX_SIZE = 4096  # pixels on the longer side
MAX_CHARS = 2_000_000
MAX_DEPTH = 64  # levels of nesting, counted through <use> and other references
MAX_ELEMENTS = 100_000
MAX_COPIES = 300_000  # elements, counting those of a definition each time that it is used
MAX_LETTERS = 100_000
MAX_EMBEDDED_PIXELS = 100_000_000
MAX_NUMBER = 1e15
MIN_CLOSE_UP = 0.001
SECONDS = 10.0  # to clean one drawing, and by default to render it
_COMFORTABLE, _LEAST = 11.5, 7  # font sizes, in pixels
_MOST_FOR_THE_SMALLEST = 1.5  # times the size that the usual label needs
_LARGEST = 2048  # pixels on the longer side


def check_size(size: int) -> None:
    if not isinstance(size, int) or not 1 <= size <= MAX_SIZE:
        raise ValueError(f"size must be a whole number from 1 to {MAX_SIZE}, not {size!r}.")


class Framing(NamedTuple):
    size: int  # of the longer side, in pixels
    region: CloseUp | None = None
    grows_within: Sight | None = None  # Without it, the size is fixed.
    must_be_legible: bool = False
    as_trained: bool = True  # as a model saw it in training: in its own view, and in DejaVu

    def side_for(self, font_sizes: Sequence[float], width: float, height: float) -> int:
        """`size`, or more if the labels of a view of this width and height need it."""
        if self.grows_within is None or not font_sizes:
            return self.size
        sight, longer = self.grows_within, max(width, height)
        within_pixels = math.sqrt((sight.max_pixels or math.inf) * longer / min(width, height))
        largest = max(min(_LARGEST, sight.max_side or _LARGEST, within_pixels), self.size)
        if self.must_be_legible and largest * min(font_sizes) / longer < _LEAST:
            raise DrawingError(
                "The figure's labels would be too small to read at any size. Show fewer nodes, "
                "categories or panels, shorten the labels, or split it into several figures."
            )
        smallest = max(min(font_sizes), median(font_sizes) / _MOST_FOR_THE_SMALLEST)
        return int(max(min(_COMFORTABLE * longer / smallest, largest), self.size))
