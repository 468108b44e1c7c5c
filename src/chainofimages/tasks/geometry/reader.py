"""Turn the network's maps into spots: places with a count, and with or without doubt."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from scipy import ndimage

from chainofimages._files import StrPath
from chainofimages.learning.weights import BUNDLED, load_weights
from chainofimages.tasks.geometry.network import FLOOR, STRIDE, CrossingNet, as_pixels

WEIGHTS = BUNDLED / "geometry.safetensors"
_FAINT = 0.06  # an expected error below this is noise
_DOUBT = 0.13  # one above this is worth a close-up; chosen on generated questions
_FRACTION = 0.3  # and so is a density this far from a whole number


@dataclass(frozen=True)
class Spot:
    """A patch of cells. Positions are fractions of the picture."""

    cells: NDArray[np.float64]  # the centre (x, y) of each
    density: NDArray[np.float32]  # of each
    reach: float  # from a cell's centre to its edge
    unsure: bool
    count_if_touching: int

    @property
    def count(self) -> int:
        return round(float(self.density.sum()))


class Reader:
    """Sees one square picture at a time, and nothing else."""

    def __init__(self, weights: StrPath = WEIGHTS) -> None:
        self._network = load_weights(CrossingNet(), weights)

    @torch.inference_mode()
    def read(self, image: Image) -> list[Spot]:
        density, doubt, touching = self._network.look(as_pixels(image))[0].numpy()
        labels, count = ndimage.label((density > FLOOR) | (doubt > _FAINT), np.ones((3, 3)))
        spots = []
        for label in range(1, count + 1):
            patch = labels == label
            total = float(density[patch].sum())
            unsure = doubt[patch].max() > _DOUBT or abs(total - round(total)) > _FRACTION
            cells = (np.argwhere(patch)[:, ::-1] + 0.5) * STRIDE / image.size
            reach = STRIDE / 2 / image.width
            spots.append(
                Spot(cells, density[patch], reach, unsure, round(float(touching[patch].sum())))
            )
        return spots
