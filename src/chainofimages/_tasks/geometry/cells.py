"""The picture as a grid of cells, and the few places in it that are worth the network's time."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

STRIDE = 8  # pixels to a cell
FLOOR = 0.01  # a cell's density below this is noise
_CONTEXT = 3  # cells that the network sees round a place that it judges
_SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))

Mask = NDArray[np.bool_]
Pixels = NDArray[np.uint8]


def as_pixels(image: Image) -> Pixels:
    """The picture's bytes, padded with white to whole cells."""
    extra = [(0, -side % STRIDE) for side in (image.height, image.width)]
    return np.pad(np.asarray(image), [*extra, (0, 0)], constant_values=255)


def in_cells(marked: Mask) -> Mask:
    """The cells that have a marked pixel."""
    rows = np.asarray(marked.reshape(-1, STRIDE, marked.shape[1]).any(1))
    return np.asarray(rows.reshape(len(rows), -1, STRIDE).any(2))


def grown(mask: Mask, cells: int) -> Mask:
    for _ in range(2):  # down, and then across
        wide = np.pad(mask, ((cells, cells), (0, 0)))
        mask = np.logical_or.reduce([wide[n : n + len(mask)] for n in range(2 * cells + 1)]).T
    return mask


def patches(mask: Mask, *, corners: bool) -> Iterator[Mask]:
    """Each connected part. With `corners`, cells that only share one are connected too."""
    steps = list(product((-1, 0, 1), repeat=2)) if corners else _SIDES
    left = {(row, column) for row, column in np.argwhere(mask).tolist()}
    while left:
        left.remove(first := min(left))
        found = [first]
        for row, column in found:
            near = {(row + down, column + across) for down, across in steps} & left
            left -= near
            found += near
        patch = np.zeros_like(mask)
        patch[tuple(zip(*found, strict=True))] = True
        yield patch


def windows(pixels: Pixels) -> Iterator[tuple[tuple[slice, slice], tuple[slice, slice], Mask]]:
    """Each region round cells that hold both colours: in pixels, in cells, and those to judge."""
    # Red ink takes away blue light, and blue ink red light.
    red, blue = (grown(in_cells(pixels[..., channel] < 235), 1) for channel in (2, 0))
    for patch in patches(grown(both := red & blue, _CONTEXT), corners=False):
        rows, columns = (slice(at.min(), at.max() + 1) for at in np.nonzero(patch))
        down, across = (slice(part.start * STRIDE, part.stop * STRIDE) for part in (rows, columns))
        yield (down, across), (rows, columns), (both & patch)[rows, columns]
