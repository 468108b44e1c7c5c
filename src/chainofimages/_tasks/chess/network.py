"""The reader: one network sees what stands on each square, and another goes from that to a move.

The network is built round a board's geometry, such as lines of sight, and learns the rules.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad

from chainofimages._tasks.chess.encoding import SQUARE

# What may stand on a square. Each side has six kinds, from the pawn to the king.
EMPTY = 0
OWN = slice(1, 7)
THEIRS = slice(7, 13)
OWN_PAWN, THEIR_PAWN, _THEIR_KING = 1, 7, 12
JUST_STEPPED = 13  # their pawn, which has just made a double step
KINDS = 14
FIFTH_RANK, SEVENTH_RANK = slice(32, 40), slice(48, 56)
# Of each move: it is legal; it checks; and the king cannot flee, the king cannot take the piece,
# nothing else can take it, nothing can block.
CONDITIONS = 6
_RAYS, _LEAPS = 8, 4  # the directions of sight, and the patterns of offsets that are learned
_CHANNELS, _NEAR = 8, 12  # in a message along one of those, and from a square beside the king
_OFFSETS = 15 * 15  # from one square to another
_LIT = KINDS - 1  # the output that says whether a square was part of the last move
_SIDES_SWAPPED = [0, *range(7, 13), *range(1, 7), _LIT]


class _Layer(nn.Module):
    """Each square hears from its lines of sight, from learned offsets, and from round the king."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.send = nn.Linear(width, (_RAYS + _LEAPS) * _CHANNELS + _NEAR)
        self.leaps = nn.Parameter(torch.randn(_LEAPS, _OFFSETS) * 0.005)
        self.near = nn.Linear(9 * _NEAR, hidden)
        self.up = nn.Linear(width + (_RAYS + _LEAPS) * _CHANNELS, hidden, bias=False)
        self.down = nn.Linear(hidden, width)

    def forward(self, x: Tensor, rays: Tensor, ring: Tensor, offset: Tensor) -> Tensor:
        own = self.norm(x)
        along, across, near = (
            self.send(own).relu().split([_RAYS * _CHANNELS, _LEAPS * _CHANNELS, _NEAR], 2)
        )
        along = torch.einsum("bhij,bjhc->bihc", rays, along.unflatten(2, (_RAYS, -1)))
        leaps = 10 * self.leaps[:, offset]
        across = torch.einsum("hij,bjhc->bihc", leaps, across.unflatten(2, (_LEAPS, -1)))
        heard = torch.cat([own, along.flatten(2), across.flatten(2)], 2)
        hidden = self.up(heard) + self.near((ring @ near).flatten(1))[:, None]
        return x + self.down(hidden.relu())  # type: ignore[no-any-return]


class MoveNet(nn.Module):
    """From the squares' contents, seen from the mover's side, to each move's conditions."""

    offset: Tensor
    directions: Tensor
    between: Tensor
    around: Tensor

    def __init__(self, width: int = 80, hidden: int = 160, layers: int = 6, rank: int = 24) -> None:
        super().__init__()
        for name, value in _geometry().items():
            self.register_buffer(name, value, persistent=False)
        self.kinds = nn.Parameter(torch.randn(KINDS, width))
        self.places = nn.Parameter(torch.randn(64, width) * 0.1)
        self.from_king = nn.Parameter(torch.randn(_OFFSETS, width) * 0.05)
        self.layers = nn.ModuleList(_Layer(width, hidden) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.source, self.promoting, self.target = (
            nn.Linear(width, CONDITIONS * rank) for _ in range(3)
        )
        self.steps = nn.Parameter(torch.zeros(KINDS, _OFFSETS))
        self.obstructed = nn.Parameter(torch.zeros(KINDS))

    def forward(self, squares: Tensor) -> Tensor:
        """Logits of shape (boards, CONDITIONS, NO_MATE)."""
        king = squares[..., _THEIR_KING]
        blockers = ((1 - squares[..., EMPTY]) @ self.between).unflatten(1, (64, 64)).clamp(max=1)
        rays = (1 - blockers)[:, None] * self.directions
        ring = (king @ self.around).unflatten(1, (9, 64))
        from_king = king @ (10 * self.from_king)[self.offset].flatten(1)
        x = squares @ self.kinds + self.places + from_king.unflatten(1, (64, -1))
        for layer in self.layers:
            x = layer(x, rays, ring, self.offset)
        x = self.norm(x)

        ends = torch.cat([self.source(x), self.promoting(x[:, SEVENTH_RANK])], 1), self.target(x)
        source, target = (end.unflatten(2, (CONDITIONS, -1)).transpose(1, 2) for end in ends)
        logits = (source / source.shape[3] ** 0.5) @ target.transpose(2, 3)
        reach = torch.einsum("bik,kij->bij", squares, self.steps[:, self.offset])
        reach = 30 * (reach + blockers * (squares @ self.obstructed)[..., None]) - 5
        logits[:, 0] += torch.cat([reach, reach[:, SEVENTH_RANK]], 1)
        return logits.flatten(2).float()  # type: ignore[no-any-return]


def choose(conditions: Tensor) -> Tensor:
    """A logit for each choice: the odds that all of a move's conditions hold, against no mate."""
    mate = logsigmoid(conditions).sum(1).clamp(max=-1e-5)
    return pad(mate - (-_expm1(mate.clamp(min=-20))).log(), (0, 1))


def _expm1(x: Tensor) -> Tensor:
    """ONNX has no such operator, and this form is as exact near zero."""
    return torch.tanh(x / 2) * (x.exp() + 1)


def from_the_other_side(squares: Tensor, black: Tensor) -> Tensor:
    """Between White's view of the ranks and the mover's."""
    flipped = squares.unflatten(1, (8, 8)).flip(1).flatten(1, 2)
    return torch.where(black[:, None, None], flipped, squares)


def _geometry() -> dict[str, Tensor]:
    place = torch.cartesian_prod(torch.arange(8), torch.arange(8))
    step = place[:, None] - place
    distance = step.abs().amax(2)
    units = torch.cartesian_prod(torch.arange(-1, 2), torch.arange(-1, 2))[:, None, None]
    directions = (step == units * distance[..., None]).all(3) & (distance > 0)
    directions = directions[units.flatten(1).any(1)].float()
    return {
        "offset": (step[..., 0] + 7) * 15 + step[..., 1] + 7,
        "directions": directions,
        "between": torch.einsum("dik,dkj->kij", directions, directions).flatten(1),
        "around": (step == units).all(3).transpose(0, 1).flatten(1).float(),
    }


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
