"""The chess reader as SyMLLM's image encoder: for the mate, and for a model that moves pieces."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from chainofimages._tasks.chess.drawer import WEIGHTS
from chainofimages._tasks.chess.encoding import NO_MATE, PROMOTING_FROM, as_pixels
from chainofimages._tasks.chess.network import (
    EMPTY,
    FIFTH_RANK,
    JUST_STEPPED,
    KINDS,
    OWN,
    OWN_PAWN,
    THEIR_PAWN,
    THEIRS,
    MateNet,
    from_the_other_side,
)
from chainofimages.symllm._learning.weights import load_weights

FILES_AND_RANKS = 16
END_OF_A_MOVE = FILES_AND_RANKS + KINDS  # features: where it is, and what stands there
_PIECES, _TYPES, _RAYS, _SQUARES = 16, 6, 8, 64
_BOARD_DIGITS = 128  # of a caption: eight masks of 64 bits, in hexadecimal
_STRAY_SHARE = 0.2  # of the boards with no choice in their caption, which get a random one
# The features of a piece's token, in order, and the width of each.
_PIECE_FEATURES = {
    "type": _TYPES,
    "square": _SQUARES,
    "file": 8,
    "rank": 8,
    "squares in sight": _SQUARES,
    "what ends each line of sight": _RAYS * 2 * _TYPES,
    "which lines end at the next square": _RAYS,
    "black": 1,
    "type on square": _TYPES * _SQUARES,
    "pieces in sight": _SQUARES,
}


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


_MATE_WIDTH = MateEncoder.width + 2 * _SQUARES


class PieceEncoder(MateEncoder):
    """A token for each of the mover's pieces, and one for where the reader sees a mate.

    A piece's token tells its type, its square, and what lies in its eight lines of sight. That is
    the same for every type: how pieces move is for the language model to learn.
    """

    tokens = _PIECES + 1
    width = sum(_PIECE_FEATURES.values()) + _MATE_WIDTH

    def forward(self, pixels: Tensor) -> Tensor:
        squares, black = self.network.see(pixels)
        choices = torch.cat([self._choice(board) for board in squares])
        return self._tokens(squares, black, choices)

    def _choice(self, squares: Tensor) -> Tensor:
        """The likeliest mate stands alone, since several would blur into none.

        These boards do not show the last move. So where the reader sees no mate, it also looks
        at each pawn that may just have made a double step, as if it had.
        """
        chances = self.network.chances(torch.stack([squares, *_after_double_steps(squares)]))
        mating = chances[chances[:, NO_MATE] <= 0.5, :NO_MATE]
        if not len(mating):
            return torch.tensor([NO_MATE], device=squares.device)
        return mating[:1].argmax(1)

    @torch.no_grad()
    def described(self, captions: Sequence[str]) -> Tensor:
        """The features of boards that are seen without fault, from training's captions.

        A caption may end in the move that the reader is to have chosen. Other boards get no mate
        or a random one, which teaches the model to pass that token over.
        """
        masks = np.frombuffer(bytes.fromhex("".join(c[:_BOARD_DIGITS] for c in captions)), np.uint8)
        bits = np.unpackbits(masks.reshape(-1, 8, 8)[..., ::-1], 2, bitorder="little")
        planes = torch.from_numpy(bits).to(self.network.mind.between.device).float().transpose(1, 2)
        types, own, turn = planes.split([_TYPES, 1, 1], 2)
        black = turn[:, 0, 0] == 0
        squares = torch.cat([1 - types.sum(2, True), types * own, types * (1 - own)], 2)
        squares = from_the_other_side(pad(squares, (0, 1)), black)
        strays = (
            torch.randint(round(NO_MATE / _STRAY_SHARE), black.shape).clamp(max=NO_MATE).tolist()
        )
        choices = [
            int(c[_BOARD_DIGITS:] or stray) for c, stray in zip(captions, strays, strict=True)
        ]
        return self._tokens(squares, black, torch.tensor(choices, device=black.device))

    def _tokens(self, squares: Tensor, black: Tensor, choices: Tensor) -> Tensor:
        pieces = self._piece_tokens(from_the_other_side(squares, black), black)
        mate = self._mate_token(squares, black, choices)
        return torch.cat([pad(pieces, (0, mate.shape[2])), pad(mate, (pieces.shape[2], 0))], 1)

    def _mate_token(self, squares: Tensor, black: Tensor, choices: Tensor) -> Tensor:
        summary = self.summary(one_hot(choices, NO_MATE + 1).float(), squares, black)
        parts = [summary]
        for start in (1, 1 + END_OF_A_MOVE):
            files, ranks = summary[..., start : start + FILES_AND_RANKS].chunk(2, dim=2)
            parts.append((ranks[..., None] * files[..., None, :]).flatten(2))
        return torch.cat(parts, 2)

    def _piece_tokens(self, squares: Tensor, black: Tensor) -> Tensor:
        theirs = squares[..., THEIRS].clone()
        theirs[..., 0] += squares[..., JUST_STEPPED]
        own = squares[..., OWN]
        held = torch.cat([own, theirs], 2)
        own_first = (own.sum(2) > 0.5).int().argsort(dim=1, descending=True, stable=True)
        places = own_first[:, :_PIECES]
        types = own.gather(1, places[..., None].expand(-1, -1, _TYPES))
        rays = self._lines_of_sight(held.sum(2), places)
        features = {
            "type": types,
            "square": one_hot(places, _SQUARES),
            "file": one_hot(places % 8, 8),
            "rank": one_hot(places // 8, 8),
            "squares in sight": rays.sum(2),
            "what ends each line of sight": (rays.flatten(1, 2) @ held)
            .unflatten(1, (_PIECES, _RAYS))
            .flatten(2),
            "which lines end at the next square": (2 - rays.sum(3)).clamp(0, 1),
            "black": black[:, None, None].expand(-1, _PIECES, 1),
            "type on square": (types[..., None] * one_hot(places, _SQUARES)[:, :, None]).flatten(2),
            "pieces in sight": rays.sum(2) * held.sum(2)[:, None],
        }
        is_there = types.sum(2, True)
        return torch.cat([features[name] for name in _PIECE_FEATURES], 2) * is_there

    def _lines_of_sight(self, occupied: Tensor, places: Tensor) -> Tensor:
        """Of shape (boards, pieces, directions, squares)."""
        geometry = self.network.mind
        blockers = (occupied @ geometry.between).unflatten(1, (_SQUARES, _SQUARES))
        clear = (1 - blockers.gather(1, places[..., None].expand(-1, -1, _SQUARES))).clamp(min=0)
        return torch.mul(geometry.directions.transpose(0, 1)[places], clear[:, :, None])


def _after_double_steps(squares: Tensor) -> list[Tensor]:
    """The board once for each pawn that could be taken en passant, marked as such."""
    kinds = squares.argmax(1).tolist()
    boards = []
    rank = range(FIFTH_RANK.start, FIFTH_RANK.stop)
    for at in rank:
        has_a_taker = any(
            kinds[beside] == OWN_PAWN for beside in (at - 1, at + 1) if beside in rank
        )
        if kinds[at] == THEIR_PAWN and has_a_taker and kinds[at + 8] == kinds[at + 16] == EMPTY:
            boards.append(squares.clone())
            boards[-1][at, [THEIR_PAWN, JUST_STEPPED]] = squares[at, [JUST_STEPPED, THEIR_PAWN]]
    return boards
