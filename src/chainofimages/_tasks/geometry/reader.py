"""Turn one picture into spots: places with a count, and with or without doubt."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from chainofimages._core.values import StrPath
from chainofimages._tasks.geometry import cells
from chainofimages._tasks.geometry.cells import FLOOR, STRIDE, Mask, Pixels
from chainofimages.symllm._learning.inference import Network

WEIGHTS = Path(__file__).with_name("reader.safetensors")
_FAINT = 0.06  # in the second and third maps, less than this is noise
_DOUBT = 0.13  # one above this is worth a close-up; chosen on generated questions
_FRACTION = 0.22  # and so is a density this far from a whole number
_WAVERING = 0.12  # in a whole picture, so is this much of the two together; chosen likewise
_INKED, _TWICE = 0.3, 0.75  # One stroke covers at most 0.6 of a pixel, and two cover 0.84.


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
        pixels = cells.as_pixels(image)
        maps = np.zeros((3, *(side // STRIDE for side in pixels.shape[:2])), np.float32)
        together, joining, doubled = np.zeros((3, *maps.shape[1:]), bool)
        for window, place, judged in cells.windows(pixels):
            maps[:, place[0], place[1]] += self.network(pixels[window][None])[0][0] * judged
            parts = _contact(pixels[window])
            for whole, part in zip((together, joining, doubled), parts, strict=True):
                whole[place] |= part & judged
        density, doubt, touching = maps
        marked = (density > FLOOR) | (doubt > _FAINT) | (touching > _FAINT) | together
        spots = []
        for patch in cells.patches(marked, corners=True):
            runs = (np.argwhere(run) for run in cells.patches(patch & together, corners=True))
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
    other = (blue > _TWICE) | ((blue > _INKED) & ~cells.grown(red > _INKED / 2, 3))
    once, twice = (cells.in_cells((red > _INKED) & (blue > least)) for least in (_INKED, _TWICE))
    return once, cells.grown(cells.in_cells(other), 1), twice
