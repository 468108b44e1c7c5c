"""Turn the network's maps into spots: places with a count, and with or without doubt."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from chainofimages._core.stored import StrPath
from chainofimages._learning.runtime import Network
from chainofimages._tasks.geometry.cells import FLOOR, STRIDE, as_pixels, patches, windows

WEIGHTS = Path(__file__).with_name("reader.safetensors")
_FAINT = 0.06  # in the second and third maps, less than this is noise
_DOUBT = 0.13  # one above this is worth a close-up; chosen on generated questions
_FRACTION = 0.3  # and so is a density this far from a whole number


@dataclass(frozen=True)
class Spot:
    """A patch of cells. Positions are fractions of the picture."""

    cells: NDArray[np.float64]  # the centre (x, y) of each
    density: NDArray[np.float32]  # of each
    reach: float  # from a cell's centre to its edge
    doubt: float
    count_if_touching: int

    @property
    def count(self) -> int:
        return round(float(self.density.sum()))

    @property
    def length(self) -> float:
        """In cells, between the centres at its two ends."""
        return float(np.ptp(self.cells, axis=0).max()) / (2 * self.reach)

    @property
    def grazes(self) -> bool:
        """Whether it looks like outlines that touch, and so has no whole count."""
        between = abs(float(self.density.sum()) - self.count) > _FRACTION
        return between or self.count == 0 < self.count_if_touching

    @property
    def unsure(self) -> bool:
        return self.grazes or self.doubt > _DOUBT


class Reader:
    """Sees one square picture at a time, and nothing else."""

    def __init__(self, weights: StrPath = WEIGHTS) -> None:
        self.network = Network(WEIGHTS.with_suffix(".onnx"), weights)

    def read(self, image: Image) -> list[Spot]:
        pixels = as_pixels(image)
        maps = np.zeros((3, *(side // STRIDE for side in pixels.shape[:2])), np.float32)
        for window, (rows, columns), judged in windows(pixels):
            maps[:, rows, columns] += self.network(pixels[window][None])[0][0] * judged
        density, doubt, touching = maps
        spots = []
        for patch in patches(
            (density > FLOOR) | (doubt > _FAINT) | (touching > _FAINT), corners=True
        ):
            cells = (np.argwhere(patch)[:, ::-1] + 0.5) * STRIDE / image.size
            reach, touched = STRIDE / 2 / image.width, round(float(touching[patch].sum()))
            spots.append(Spot(cells, density[patch], reach, float(doubt[patch].max()), touched))
        return spots
