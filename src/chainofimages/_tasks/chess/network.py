"""The reader: eyes that see what stands on each square, ahead of a mind that finds the mate."""

import torch
from torch import Tensor, nn

from chainofimages._tasks.chess.encoding import SQUARE
from chainofimages._tasks.chess.move_net import MoveNet, choose


class SquareNet(nn.Module):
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


class MateNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.eyes = SquareNet()
        self.mind = MoveNet()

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
        return choose(self.mind(squares)).softmax(-1), squares, black
