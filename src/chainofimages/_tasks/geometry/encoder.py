"""The geometry reader as SyMLLM's image encoder."""

import torch
from PIL import ImageOps
from PIL.Image import Image
from torch import Tensor, nn

from chainofimages._tasks.geometry.cells import FLOOR, STRIDE, as_pixels, windows
from chainofimages._tasks.geometry.network import CrossingNet
from chainofimages._tasks.geometry.reader import WEIGHTS
from chainofimages.symllm._learning.weights import load_weights

_WAVES = 24


class CrossingEncoder(nn.Module):
    """Continuous features. Nothing in them is rounded, or stands for a whole number.

    Two tokens hold the same features, each in columns of its own. A language model misreads
    counts of two digits when the projector must fit them into one embedding.
    """

    tokens = 2
    width = tokens * (CrossingNet.width + 2 * _WAVES)

    def __init__(self) -> None:
        super().__init__()
        self.network = load_weights(CrossingNet(), WEIGHTS).requires_grad_(False)

    def pixels(self, image: Image) -> Tensor:
        square = ImageOps.pad(image, (max(image.size),) * 2, color="white")
        return torch.from_numpy(as_pixels(square))

    def _look(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The network's maps and features for one picture, run only where both colours are."""
        sides = [side // STRIDE for side in pixels.shape[:2]]
        maps, features = (
            torch.zeros(n, *sides, device=pixels.device) for n in (3, CrossingNet.width)
        )
        for window, (rows, columns), judged in windows(pixels.cpu().numpy()):
            parts = self.network(pixels[window][None])
            for whole, part in zip((maps, features), parts, strict=True):
                whole[:, rows, columns] += part[0] * torch.from_numpy(judged).to(pixels.device)
        return maps, features

    def forward(self, pixels: Tensor) -> Tensor:
        maps, features = map(torch.stack, zip(*map(self._look, pixels), strict=True))
        density = nn.functional.threshold(maps[:, :1], FLOOR, 0)
        mass = density.sum((2, 3))
        pooled = (features * density).sum((2, 3)) / (1 + mass)
        # As with positions in a transformer, waves let a small projector resolve a wide range.
        phases = mass * torch.logspace(-1, 0.7, _WAVES, device=mass.device)
        seen = torch.cat([0.1 * pooled.log1p(), phases.sin(), phases.cos()], 1)
        return torch.kron(torch.eye(self.tokens, device=seen.device)[None], seen[:, None])
