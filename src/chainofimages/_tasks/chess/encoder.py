"""The chess reader as SyMLLM's image encoder."""

import torch
from PIL.Image import Image
from torch import Tensor, nn

from chainofimages._tasks.chess.drawer import WEIGHTS
from chainofimages._tasks.chess.encoding import NO_MATE, PROMOTING_FROM, as_pixels
from chainofimages._tasks.chess.move_net import KINDS
from chainofimages._tasks.chess.network import MateNet
from chainofimages.symllm._learning.weights import load_weights

FILES_AND_RANKS = 16
END_OF_A_MOVE = FILES_AND_RANKS + KINDS  # features: where it is, and what stands there


class MateEncoder(nn.Module):
    """One continuous vector a picture: where the reader's attention falls, and on what."""

    tokens = 1
    width = 1 + 2 * END_OF_A_MOVE  # whose turn it is, and the move's source and target

    def __init__(self) -> None:
        super().__init__()
        self.network = load_weights(MateNet(), WEIGHTS).requires_grad_(False)

    def pixels(self, image: Image) -> Tensor:
        return torch.from_numpy(as_pixels([image])[0])

    def forward(self, pixels: Tensor) -> Tensor:
        return self.summary(*self.network(pixels))

    @staticmethod
    def summary(chances: Tensor, squares: Tensor, black: Tensor) -> Tensor:
        moves, to_knights = chances[:, :NO_MATE].unflatten(1, (-1, 64)).split(64, 1)
        moves = moves + nn.functional.pad(to_knights, (0, 0, PROMOTING_FROM, 8))
        parts = [black[:, None].float()]
        for focus in (moves.sum(2), moves.sum(1)):
            grid = focus.unflatten(1, (8, 8))
            ranks = torch.where(black[:, None], grid.sum(2).flip(1), grid.sum(2))
            parts += [grid.sum(1), ranks, (focus[..., None] * squares).sum(1)]
        return torch.cat(parts, 1)[:, None]
