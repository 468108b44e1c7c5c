"""The reader: a fully convolutional network that finds where the red outline meets a blue one."""

import torch
from torch import Tensor, nn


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
