"""The reader's networks, also as SyMLLM's encoder. One sees the squares, and one finds a move.

The network is built round a board's geometry, such as lines of sight, and learns the rules.
"""

from collections.abc import Sequence

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, one_hot, pad

from chainofimages._tasks.chess.drawer import NO_MATE, PROMOTING_FROM, SQUARE, WEIGHTS, as_pixels
from chainofimages.symllm._learning.weights import load_weights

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
FILES_AND_RANKS = 16
END_OF_A_MOVE = FILES_AND_RANKS + KINDS  # features: where it is, and what stands there
_PIECES, _TYPES, _SQUARES = 16, 6, 64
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
