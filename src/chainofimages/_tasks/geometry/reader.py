"""Turn one picture into cells, and those into spots: places with a count, and perhaps a doubt."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from chainofimages import StrPath
from chainofimages.symllm._learning.inference import Network

STRIDE = 8  # pixels to a cell
FLOOR = 0.01  # a cell's density below this is noise
_CONTEXT = 3  # cells that the network sees round a place that it judges
_SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
Mask = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
WEIGHTS = Path(__file__).with_name("reader.safetensors")
_FAINT = 0.06  # in the second and third maps, less than this is noise
_DOUBT = 0.13  # one above this is worth a close-up; chosen on generated questions
_FRACTION = 0.22  # and so is a density this far from a whole number
_WAVERING = 0.12  # in a whole picture, so is this much of the two together; chosen likewise
_INKED, _TWICE = 0.3, 0.75  # One stroke covers at most 0.6 of a pixel, and two cover 0.84.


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


@dataclass(frozen=True)
class Spot:
    """A patch of cells. Positions are fractions of the picture."""

    cells: NDArray[np.float64]  # the centre (x, y) of each
    weights: NDArray[np.float32]  # how much of the spot lies in each
    together: Mask  # whether the red outline lies on a blue one in each
    reach: float  # from a cell's centre to its edge
    density: float
    doubt: float
    if_touching: float  # the density, if outlines that seem to touch do so exactly
    run: int  # for how many cells the red outline lies on a blue one
    joined: bool  # whether a second blue outline meets that run
    doubled: bool  # whether it lies on two blue ones at once

    @property
    def count(self) -> int:
        return round(self.density)

    @property
    def middle(self) -> NDArray[np.float64]:
        return np.asarray(np.average(self.cells, 0, self.weights))

    @property
    def unsure(self) -> bool:
        is_between = abs(self.density - self.count) > _FRACTION
        may_touch = abs(self.if_touching - self.count) > _FRACTION
        runs_along = self.run > 2 and self.count != 1
        return is_between or may_touch or runs_along or self.doubt > _DOUBT

    @property
    def wavers(self) -> bool:
        """A corner within a pixel of an outline looks almost like one plain crossing."""
        return self.doubt + abs(self.density - self.count) / max(self.count, 1) > _WAVERING


class Reader:
    """Sees one square picture at a time, and nothing else."""

    def __init__(self, weights: StrPath = WEIGHTS) -> None:
        self.network = Network(WEIGHTS.with_suffix(".onnx"), weights)

    def read(self, image: Image) -> list[Spot]:
        pixels = as_pixels(image)
        maps = np.zeros((3, *(side // STRIDE for side in pixels.shape[:2])), np.float32)
        together, joining, doubled = np.zeros((3, *maps.shape[1:]), bool)
        for window, place, judged in windows(pixels):
            maps[:, place[0], place[1]] += self.network(pixels[window][None])[0][0] * judged
            parts = _contact(pixels[window])
            for whole, part in zip((together, joining, doubled), parts, strict=True):
                whole[place] |= part & judged
        density, doubt, touching = maps
        marked = (density > FLOOR) | (doubt > _FAINT) | (touching > _FAINT) | together
        spots = []
        for patch in patches(marked, corners=True):
            runs = (np.argwhere(run) for run in patches(patch & together, corners=True))
            run = max(runs, key=len, default=np.zeros((1, 2), int))
            middle = run[np.abs(run - run.mean(0)).max(1) < np.ptp(run, axis=0).max() / 4]
            spot = Spot(
                cells=(np.argwhere(patch)[:, ::-1] + 0.5) * STRIDE / image.size,
                weights=(density + touching + 0.1 * together)[patch] + 1e-9,
                together=together[patch],
                doubled=bool(doubled[patch].any()),
                reach=STRIDE / 2 / image.width,
                density=float(density[patch].sum()),
                doubt=float(doubt[patch].max()),
                if_touching=float(touching[patch].sum()),
                run=int(np.ptp(run, axis=0).max()) + 1,
                joined=bool(joining[tuple(middle.T)].any()),
            )
            spots.append(spot)
        return spots


def _contact(pixels: Pixels) -> tuple[Mask, Mask, Mask]:
    """Cells where red lies on blue; near blue that is doubled or clear of red; and on doubled.

    In a close-up, a tangent is longer than all that the network sees at once.
    """
    red = 1 - pixels[..., 2] / np.float32(255)
    blue = 1 - (pixels[..., 0] / np.float32(255) - red) / np.maximum(1 - red, 1e-3)
    other = (blue > _TWICE) | ((blue > _INKED) & ~grown(red > _INKED / 2, 3))
    once, twice = (in_cells((red > _INKED) & (blue > least)) for least in (_INKED, _TWICE))
    return once, grown(in_cells(other), 1), twice
