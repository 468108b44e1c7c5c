"""The reader: one network sees what stands on each square, and a second finds the mate."""

import torch
from torch import Tensor, nn

from chainofimages._tasks.chess.encoding import SQUARE
from chainofimages._tasks.chess.move_net import (
    FIFTH_RANK,
    JUST_STEPPED,
    KINDS,
    SEVENTH_RANK,
    THEIR_PAWN,
    MoveNet,
    choose,
    from_the_other_side,
)

_LIT = KINDS - 1  # the output that says whether a square was part of the last move
_SIDES_SWAPPED = [0, *range(7, 13), *range(1, 7), _LIT]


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
            nn.Linear(64, KINDS),
        )
        self.margin = nn.Linear(3 * (SQUARE // 2) * 9 * SQUARE // 16, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        x = (pixels.float() / 64 - 2).permute(0, 3, 1, 2)
        edge = SQUARE // 2
        tiles = x[..., edge:-edge, edge:-edge].unflatten(3, (8, SQUARE)).unflatten(2, (8, SQUARE))
        tiles = tiles.permute(0, 2, 4, 1, 3, 5).flip(1).flatten(0, 2)  # a1 first
        margin = nn.functional.avg_pool2d(x[..., -edge:], 4).flatten(1)
        return self.square(tiles).unflatten(0, (-1, 64)), self.margin(margin)[:, 0]


class MateNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.eyes = SquareNet()  # These two names are those in the weights' files.
        self.mind = MoveNet()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the choices' probabilities, the squares as seen, and whether Black is to move."""
        squares, black = self.see(pixels)
        return self.chances(squares), squares, black

    def see(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """What stands on each square, from the mover's side, and whether that is Black."""
        logits, turn = self.eyes(pixels)
        seen = torch.cat([logits[..., :_LIT].softmax(-1), logits[..., _LIT:].sigmoid()], -1)
        black = turn < 0
        seen = torch.where(black[:, None, None], seen[..., _SIDES_SWAPPED], seen)
        squares = from_the_other_side(seen, black)
        lit = squares[..., _LIT].clone()
        stepped = squares[:, FIFTH_RANK, THEIR_PAWN] * lit[:, FIFTH_RANK] * lit[:, SEVENTH_RANK]
        squares[..., JUST_STEPPED] = 0
        squares[:, FIFTH_RANK, JUST_STEPPED] = stepped
        squares[..., THEIR_PAWN] -= squares[..., JUST_STEPPED]
        return squares, black

    def chances(self, squares: Tensor) -> Tensor:
        return choose(self.mind(squares)).softmax(-1)
