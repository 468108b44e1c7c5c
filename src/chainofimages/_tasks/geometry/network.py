"""The reader: a fully convolutional network that finds where the red outline meets a blue one."""

import numpy as np
import torch
from PIL.Image import Image
from scipy import ndimage
from torch import Tensor, nn

STRIDE = 8  # pixels to a cell
FLOOR = 0.01  # a cell's density below this is noise
_CONTEXT = 3  # cells that the network sees round a place that it judges


class _Block(nn.Module):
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
            _Block(48, 1),
            nn.Conv2d(48, self.width, 4, stride=2, padding=1),
            *(_Block(self.width, dilation) for dilation in (1, 1, 2, 1)),
            nn.ReLU(),
        )
        self.head = nn.Conv2d(self.width, 3, 1)
        nn.init.constant_(self.head.bias, -4)  # type: ignore[arg-type]

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """From bytes (batch, height, width, 3) to the maps and the features under them."""
        features = self.body(((255 - pixels.float()) / 64).permute(0, 3, 1, 2))
        with torch.autocast(pixels.device.type, enabled=False):
            return nn.functional.softplus(self.head(features.float())), features

    def look(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """`forward` for one picture, run only round the few cells that hold both colours."""
        # Red ink takes away blue light, and blue ink red light.
        cells = pixels[..., ::2].unflatten(1, (-1, STRIDE)).unflatten(0, (-1, STRIDE))
        inked = ndimage.maximum_filter((cells.amin(1).amin(2) < 235).cpu().numpy(), (3, 3, 1))
        both = inked.all(2)
        maps, features = (
            torch.zeros(n, *both.shape, device=pixels.device) for n in (3, self.width)
        )
        labels, _ = ndimage.label(ndimage.maximum_filter(both, 2 * _CONTEXT + 1))
        if pixels.is_cuda:  # where one large pass is quicker than several small ones
            labels = np.ones_like(labels)
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
            down, across = (slice(s.start * STRIDE, s.stop * STRIDE) for s in (rows, columns))
            judged = torch.from_numpy((both & (labels == label))[rows, columns]).to(pixels.device)
            for whole, part in zip((maps, features), self(pixels[None, down, across]), strict=True):
                whole[:, rows, columns] += part[0] * judged
        return maps, features


def as_pixels(image: Image) -> Tensor:
    """The picture's bytes, padded with white to whole cells."""
    extra = [(0, -side % STRIDE) for side in (image.height, image.width)]
    return torch.from_numpy(np.pad(np.asarray(image), [*extra, (0, 0)], constant_values=255))
