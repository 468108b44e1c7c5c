"""The chess reader as an encoder for a model that moves the pieces itself."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from chainofimages._tasks.chess import encoder
from chainofimages._tasks.chess.encoding import NO_MATE
from chainofimages._tasks.chess.move_net import KINDS

_PIECES, _RAYS = 16, 8


class Encoder(encoder.Encoder):
    """A token for each of the mover's pieces, and one for where the reader sees a mate.

    A piece's token tells its kind, its square, and what lies in its eight lines of sight. That is
    the same for every kind: how pieces move is for the language model to learn.
    """

    tokens = _PIECES + 1
    width = (6 + 64 + 16 + 64 + _RAYS * 13 + 1 + 6 * 64 + 64) + (encoder.Encoder.width + 2 * 64)

    def forward(self, pixels: Tensor) -> Tensor:
        chances, squares, black = self.network(pixels)
        # Several mates would blur into none, so the likeliest stands alone.
        choices = chances[:, :NO_MATE].argmax(1).masked_fill(chances[:, NO_MATE] > 0.5, NO_MATE)
        return self._tokens(squares, black, choices)

    @torch.no_grad()
    def described(self, captions: Sequence[str]) -> Tensor:
        """The features of boards that are seen without fault, from `moves.py`'s captions.

        A caption may end in the move that the reader is to have chosen. Other boards get no mate
        or a random one, which teaches the model to pass that token over.
        """
        masks = np.frombuffer(bytes.fromhex("".join(c[:128] for c in captions)), np.uint8)
        bits = np.unpackbits(masks.reshape(-1, 8, 8)[..., ::-1], 2, bitorder="little")
        planes = torch.from_numpy(bits).to(self.network.mind.between.device).float().transpose(1, 2)
        kinds, own, black = planes[..., :6], planes[..., 6:7], planes[:, 0, 7] == 0
        squares = torch.cat([1 - kinds.sum(2, True), kinds * own, kinds * (1 - own)], 2)
        squares = _turned(pad(squares, (0, 1)), black)
        strays = torch.randint(5 * NO_MATE, black.shape).clamp(max=NO_MATE).tolist()
        choices = [int(c[128:] or stray) for c, stray in zip(captions, strays, strict=True)]
        return self._tokens(squares, black, torch.tensor(choices, device=black.device))

    def _tokens(self, squares: Tensor, black: Tensor, choices: Tensor) -> Tensor:
        mates = self.summary(one_hot(choices, NO_MATE + 1).float(), squares, black)
        mind, squares = self.network.mind, _turned(squares, black)
        theirs = torch.cat([squares[..., 7:8] + squares[..., 13:], squares[..., 8:13]], 2)
        held = torch.cat([squares[..., 1:7], theirs], 2)
        order = (held[..., :6].sum(2) > 0.5).int().argsort(dim=1, descending=True, stable=True)
        at = order[:, :_PIECES]
        kinds = held[..., :6].gather(1, at[..., None].expand(-1, -1, 6))
        blockers = (held.sum(2) @ mind.between).unflatten(1, (64, 64))
        clear = (1 - blockers.gather(1, at[..., None].expand(-1, -1, 64))).clamp(min=0)
        rays = mind.directions.transpose(0, 1)[at] * clear[:, :, None]
        parts = [
            kinds,
            *(one_hot(place, count) for place, count in ((at, 64), (at % 8, 8), (at // 8, 8))),
            rays.sum(2),
            (rays.flatten(1, 2) @ held).unflatten(1, (_PIECES, _RAYS)).flatten(2),
            (2 - rays.sum(3)).clamp(0, 1),  # which lines end at the next square
            black[:, None, None].expand(-1, _PIECES, 1),
            (kinds[..., None] * one_hot(at, 64)[:, :, None]).flatten(2),
            rays.sum(2) * held.sum(2)[:, None],  # which of the squares in sight are taken
        ]
        ends = (mates[..., start : start + 16] for start in (1, 17 + KINDS))  # files, then ranks
        mates = torch.cat(
            [mates, *((e[..., 8:, None] * e[..., None, :8]).flatten(2) for e in ends)], 2
        )
        pieces = torch.cat(parts, 2) * kinds.sum(2, True)
        return torch.cat([pad(pieces, (0, mates.shape[2])), pad(mates, (pieces.shape[2], 0))], 1)


def _turned(squares: Tensor, black: Tensor) -> Tensor:
    """Between White's view of the ranks and the mover's."""
    flipped = squares.unflatten(1, (8, 8)).flip(1).flatten(1, 2)
    return torch.where(black[:, None, None], flipped, squares)
