"""The reader: eyes that see what stands on each square, and a mind that finds the mate."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

SQUARE = 24  # pixels, once a picture is resized
KINDS = 14  # empty; the mover's six pieces; the other side's six; a pawn that just stepped twice

# A choice is from-square × to-square; or, for a promotion to a queen and then to a knight,
# from-file × to-file; or no mate. A queen mates wherever a rook or a bishop would.
PROMOTIONS = 64 * 64
NO_MATE = PROMOTIONS + 2 * 64


def as_pixels(images: Sequence[Image.Image]) -> Tensor:
    resized = [image.resize((9 * SQUARE,) * 2, Image.Resampling.BILINEAR) for image in images]
    return torch.from_numpy(np.stack([np.asarray(image) for image in resized]))


class Eyes(nn.Module):
    """From pixels to logits: 13 contents and a highlight for each square, and White's turn."""

    def __init__(self) -> None:
        super().__init__()
        self.square = nn.Sequential(
            nn.Conv2d(3, 16, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 32, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * (SQUARE // 4) ** 2, 64),
            nn.ReLU(),
            nn.Linear(64, 14),
        )
        self.margin = nn.Linear(3 * (SQUARE // 2) * 9 * SQUARE // 16, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        x, edge = (pixels.float() / 64 - 2).permute(0, 3, 1, 2), SQUARE // 2
        tiles = x[..., edge:-edge, edge:-edge].unflatten(3, (8, SQUARE)).unflatten(2, (8, SQUARE))
        tiles = tiles.permute(0, 2, 4, 1, 3, 5).flip(1).flatten(0, 2)  # a1 first
        margin = nn.functional.avg_pool2d(x[..., -edge:], 4).flatten(1)
        return self.square(tiles).unflatten(0, (-1, 64)), self.margin(margin)[:, 0]


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.attend = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.offsets = nn.Parameter(torch.randn(heads, 15 * 15) * 0.1)
        self.around = nn.Parameter(torch.randn(3, 3, width) * 0.1)
        self.think = nn.Sequential(
            nn.Linear(width, 3 * width), nn.GELU(), nn.Linear(3 * width, width)
        )

    def forward(self, x: Tensor, offset: Tensor) -> Tensor:
        q, k, v = (
            self.attend(self.norms[0](x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        scores = q @ k.mT * q.shape[-1] ** -0.5 + 10 * self.offsets[:, offset].to(q.dtype)
        x = x + self.merge((scores.softmax(-1) @ v).transpose(1, 2).flatten(2))
        normal = self.norms[1](x)
        grid = nn.functional.pad(normal.unflatten(1, (8, 8)), (0, 0, 1, 1, 1, 1))
        near = [
            grid[:, i : i + 8, j : j + 8] * self.around[i, j] for i in range(3) for j in range(3)
        ]
        return x + self.think(sum(near, normal.view_as(near[0])).flatten(1, 2))  # type: ignore[no-any-return]


class Choices(nn.Module):
    """A logit for each move."""

    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.rank = rank
        self.ends = nn.Linear(width, 2 * rank)
        self.promote = nn.Linear(width, 2 * rank)
        self.offsets = nn.Parameter(torch.zeros(15 * 15))

    def forward(self, x: Tensor, offset: Tensor) -> Tensor:
        source, target = self.ends(x).chunk(2, -1)
        moves = source @ target.mT / self.rank**0.5 + 10 * self.offsets[offset]
        pieces = self.promote(x[:, 56:]).chunk(2, -1)
        promotions = [source[:, 48:56] @ piece.mT / self.rank**0.5 for piece in pieces]
        return torch.cat([part.flatten(1) for part in (moves, *promotions)], 1)


class Mind(nn.Module):
    """From the squares' contents, seen from the mover's side, to a logit for each choice."""

    offset: Tensor

    def __init__(self, width: int = 160, layers: int = 10, heads: int = 10) -> None:
        super().__init__()
        rank, file = torch.arange(64) // 8, torch.arange(64) % 8
        offset = (rank[:, None] - rank + 7) * 15 + file[:, None] - file + 7
        self.register_buffer("offset", offset, persistent=False)
        self.kinds = nn.Parameter(torch.randn(KINDS, width) * 0.5)
        self.places = nn.Parameter(torch.randn(64, width) * 0.1)
        self.layers = nn.ModuleList(_Layer(width, heads) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.mate = Choices(width, 96)
        self.no_mate = nn.Linear(width, 1)

    def features(self, squares: Tensor) -> Tensor:
        x = squares @ self.kinds + self.places
        for layer in self.layers:
            x = layer(x, self.offset)
        return self.norm(x)  # type: ignore[no-any-return]

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([self.mate(features, self.offset), self.no_mate(features.mean(1))], 1)


class MateNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.eyes = Eyes()
        self.mind = Mind()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the choices' probabilities, the squares as seen, and whether Black is to move."""
        logits, turn = self.eyes(pixels)
        seen = torch.cat([logits[..., :13].softmax(-1), logits[..., 13:].sigmoid()], -1)
        black = turn < 0
        turned = seen.unflatten(1, (8, 8)).flip(1).flatten(1, 2)
        turned = turned[..., [0, *range(7, 13), *range(1, 7), 13]]
        squares = torch.where(black[:, None, None], turned, seen)
        lit = squares[..., 13].clone()
        squares[..., 13] = 0
        squares[:, 32:40, 13] = squares[:, 32:40, 7] * lit[:, 32:40] * lit[:, 48:56]
        squares[..., 7] -= squares[..., 13]
        return self.mind(self.mind.features(squares)).softmax(-1), squares, black
