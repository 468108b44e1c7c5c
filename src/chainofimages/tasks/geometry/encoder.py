"""The geometry reader as SyMLLM's image encoder."""

import torch
from PIL import ImageOps
from PIL.Image import Image
from torch import Tensor, nn

from chainofimages.learning.weights import load_weights
from chainofimages.tasks.geometry.network import FLOOR, CrossingNet, as_pixels
from chainofimages.tasks.geometry.reader import WEIGHTS

_WAVES = 24


class Encoder(nn.Module):
    """One continuous vector a picture. Nothing in it is rounded, or stands for a whole number."""

    tokens = 1
    width = CrossingNet.width + 2 * _WAVES

    def __init__(self) -> None:
        super().__init__()
        self.network = load_weights(CrossingNet(), WEIGHTS).requires_grad_(False)

    def pixels(self, image: Image) -> Tensor:
        square = ImageOps.pad(image, (max(image.size),) * 2, color="white")
        return as_pixels(square)

    def forward(self, pixels: Tensor) -> Tensor:
        maps, features = map(torch.stack, zip(*map(self.network.look, pixels), strict=True))
        density = nn.functional.threshold(maps[:, :1], FLOOR, 0)
        mass = density.sum((2, 3))
        pooled = (features * density).sum((2, 3)) / (1 + mass)
        # As with positions in a transformer, waves let a small projector resolve a wide range.
        phases = mass * torch.logspace(-1, 0.7, _WAVES, device=mass.device)
        return torch.cat([0.1 * pooled.log1p(), phases.sin(), phases.cos()], 1)[:, None]
