"""The reader's network, which finds where the newest shape crosses others, also as an encoder."""

import torch
from PIL import ImageOps
from PIL.Image import Image
from torch import Tensor, nn

from chainofimages._tasks.geometry.drawer import FLOOR, STRIDE, WEIGHTS, as_pixels, windows
from chainofimages.symllm._learning.weights import load_weights

_WAVES = 24


class _ResidualBlock(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.spread = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)
        self.mix = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mix(torch.relu(self.spread(x)))  # type: ignore[no-any-return]


class CrossingNet(nn.Module):
    """Gives three numbers for each cell of a picture of any size.

    They are the density of new crossings; the error that it expects in that density nearby,
    which is its doubt; and the density if outlines that seem to touch do so exactly.
    """

    width = 96

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(3, 32, 6, stride=2, padding=2),
            nn.ReLU(),
            nn.Conv2d(32, 48, 4, stride=2, padding=1),
            nn.ReLU(),
            _ResidualBlock(48, 1),
            nn.Conv2d(48, self.width, 4, stride=2, padding=1),
            *(_ResidualBlock(self.width, dilation) for dilation in (1, 1, 2, 1)),
            nn.ReLU(),
        )
        self.head = nn.Conv2d(self.width, 3, 1)
        nn.init.constant_(self.head.bias, -4)  # type: ignore[arg-type]

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """From bytes (batch, height, width, 3) to the maps and the features under them."""
        features = self.body(((255 - pixels.float()) / 64).permute(0, 3, 1, 2))
        with torch.autocast(pixels.device.type, enabled=False):
            return nn.functional.softplus(self.head(features.float())), features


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
