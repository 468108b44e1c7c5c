"""Train the reader: its eyes on rendered boards, then its mind on the squares' contents."""

import random
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import chess
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from chainofimages._errors import ChainOfImagesError
from chainofimages.learning.fit import Plan, fit, make_accelerator
from chainofimages.learning.pool import Batch, Pool
from chainofimages.learning.weights import save_weights
from chainofimages.rasterizers import CairoSVG, Resvg
from chainofimages.tasks.chess import lichess, positions
from chainofimages.tasks.chess.board import board_svg, last_move
from chainofimages.tasks.chess.network import (
    KINDS,
    NO_MATE,
    PROMOTIONS,
    Choices,
    Eyes,
    MateNet,
    Mind,
    as_pixels,
)
from chainofimages.tasks.chess.notation import parse
from chainofimages.tasks.chess.positions import CHECK, LEGAL, MATE

_MOST_MOVES = 96


def _squares(board: chess.Board) -> list[int]:
    squares = [0] * 64
    for side, offset in ((chess.WHITE, 0), (chess.BLACK, 6)):
        for kind in chess.PIECE_TYPES:
            for square in chess.scan_forward(board.pieces_mask(kind, side)):
                squares[square] = kind + offset
    return squares


def _pictures(seed: int) -> Batch:
    """Boards strewn at random, so that the eyes cannot guess a piece from where it stands."""
    rng, images, squares, lit, turns = random.Random(f"boards {seed}"), [], [], [], []
    for _ in range(4):
        board = chess.Board(None)
        board.turn = rng.random() < 0.5
        for square in rng.sample(range(64), rng.randint(20, 56)):
            board.set_piece_at(square, chess.Piece.from_symbol(rng.choice("PNBRQKpnbrqk")))
        board.move_stack = [chess.Move(*rng.sample(range(64), 2))]
        size = rng.choice([224, 448, rng.randint(200, 330), rng.randint(200, 900)])
        rasterizer = CairoSVG() if rng.random() < 0.5 else Resvg()
        images.append(rasterizer.rasterize(board_svg(board), size=size))
        squares.append(_squares(board))
        lit.append([float(square in last_move(board)) for square in range(64)])
        turns.append(float(board.turn))
    labels = {"squares": squares, "lit": lit, "turn": turns}
    return {"pixels": as_pixels(images)} | {name: torch.tensor(v) for name, v in labels.items()}


class _Seeing(nn.Module):
    def __init__(self, eyes: Eyes) -> None:
        super().__init__()
        self.eyes = eyes

    def forward(self, batch: Batch) -> Tensor:
        pixels = batch["pixels"].float()
        logits, turn = self.eyes(pixels + 6 * torch.randn_like(pixels))
        loss = cross_entropy(logits[..., :13].flatten(0, 1), batch["squares"].flatten())
        loss = loss + 4 * binary_cross_entropy_with_logits(logits[..., 13], batch["lit"])
        return loss + binary_cross_entropy_with_logits(turn, batch["turn"])


def _choice(move: chess.Move) -> int:
    if not move.promotion:
        return move.from_square * 64 + move.to_square
    knight = move.promotion == chess.KNIGHT
    return PROMOTIONS + 64 * knight + move.from_square % 8 * 8 + move.to_square % 8


def encode(boards: Iterable[chess.Board]) -> Batch:
    """Each board's squares, and its moves as `4 * choice + outcome`, padded with no outcome."""
    squares, moves, castles = [], [], []
    for board in boards:
        squares.append(_squares(board))
        if board.ep_square is not None:
            squares[-1][board.ep_square - 8] = KINDS - 1
        coded = [
            4 * _choice(move) + outcome
            for move, outcome in positions.outcomes(board).items()
            if move.promotion not in (chess.ROOK, chess.BISHOP)
        ]
        coded = sorted(coded, key=lambda code: -(code % 4))[:_MOST_MOVES]
        moves.append(coded + [4 * NO_MATE] * (_MOST_MOVES - len(coded)))
        castles.append(board.has_castling_rights(chess.WHITE))
    return {
        "squares": torch.from_numpy(np.array(squares, np.uint8)),
        "moves": torch.from_numpy(np.array(moves, np.int16)),
        "castles": torch.tensor(castles),
    }


@dataclass(frozen=True)
class _Source:
    games: list[str]
    puzzles: list[tuple[str, str]]

    def __call__(self, seed: int) -> Batch:
        return encode(islice(self.boards(random.Random(f"positions {seed}")), 1024))

    def boards(self, rng: random.Random) -> Iterator[chess.Board]:
        while True:
            game = parse(rng.choice(self.games))
            game.pop()
            mates = [game, *map(lichess.puzzle_board, rng.choices(self.puzzles, k=7))]
            for mate in map(positions.white_to_move, mates):
                yield mate
                yield from filter(None, (positions.varied(rng, mate) for _ in range(4)))
            played = [game.copy(stack=False) for _ in game.move_stack[2:] if game.pop()]
            wild = [b.copy(stack=False) for b in positions.random_game(rng) if rng.random() < 0.25]
            for board in map(positions.white_to_move, chain(played[:2], played[2::7], wild)):
                yield from self._from_quiet(rng, board)

    @staticmethod
    def _from_quiet(rng: random.Random, board: chess.Board) -> Iterator[chess.Board]:
        if rng.random() < 0.4:
            yield board
        checks = [move for move, outcome in positions.outcomes(board).items() if outcome >= CHECK]
        odds = [8 if positions.discovers(board, check) else 1 for check in checks]
        starts = [(board, rng.choices(checks, odds)[0])] if checks else []
        if rng.random() < 0.35 and (rare := positions.staged(rng, board)):
            starts.append(rare)
        for start, check in starts:
            for tight in positions.tightened(rng, start, check):
                yield tight
                if variant := positions.varied(rng, tight):
                    yield variant


class _Solving(nn.Module):
    """The mate, and two side tasks that teach the rules: which moves are legal, and check."""

    def __init__(self, mind: Mind) -> None:
        super().__init__()
        self.mind = mind
        self.rules = nn.ModuleList(Choices(mind.places.shape[1], 48) for _ in (LEGAL, CHECK))

    def forward(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        squares, outcomes = batch
        features = self.mind.features(squares)
        mates = outcomes == MATE
        right = torch.cat([mates, ~mates.any(1, keepdim=True)], 1).float()
        loss = cross_entropy(self.mind(features).float(), right / right.sum(1, keepdim=True))
        for head, least in zip(self.rules, (LEGAL, CHECK), strict=True):
            logits = head(features, self.mind.offset).float() - 6
            truth = (outcomes >= least).float()
            loss = loss + binary_cross_entropy_with_logits(logits, truth) * NO_MATE * 0.02 * least
        return loss


def _expand(batch: Batch, *, mirror: bool = False) -> tuple[Tensor, Tensor]:
    """One-hot squares, and each choice's outcome. Castling is all that a mirror would change."""
    squares, codes = batch["squares"].long(), batch["moves"].long()
    choices = codes // 4
    if mirror:
        flip = (~batch["castles"] & (torch.rand(len(codes), device=codes.device) < 0.5))[:, None]
        squares = torch.where(flip, squares.unflatten(1, (8, 8)).flip(2).flatten(1), squares)
        files = torch.where(choices < PROMOTIONS, 0o707, 0o77) * (choices < NO_MATE)
        choices = choices ^ (files * flip)
    outcomes = torch.zeros(len(codes), NO_MATE + 1, dtype=torch.uint8, device=codes.device)
    outcomes.scatter_(1, choices, (codes % 4).byte())
    return one_hot(squares, KINDS).float(), outcomes[:, :NO_MATE]


def _accuracy(mind: Mind, batch: Batch) -> float:
    squares, outcomes = _expand(batch)
    chances, mates = mind(mind.features(squares)).softmax(-1), outcomes == MATE
    found = mates.gather(1, chances[:, :NO_MATE].argmax(1, keepdim=True))[:, 0]
    return torch.where(chances[:, NO_MATE] > 0.5, ~mates.any(1), found).float().mean().item()


def train(out: Path, minutes: float, data: Path) -> None:
    """Write the reader's weights to `out`. `data` is the folder that `lichess` reads."""
    source, held = (
        _Source(lichess.games(data, s), lichess.puzzles(data, s)) for s in ("train", "validation")
    )
    if not (source.games and source.puzzles and held.games and held.puzzles):
        raise ChainOfImagesError(f"{data} has too few games or puzzles to hold some out.")
    accelerator, network = make_accelerator(), MateNet()
    device, gpu = accelerator.device, accelerator.device.type == "cuda"

    with closing(Pool(_pictures, 4000, device)) as pool:
        plan = Plan(learning_rate=2e-3, minutes=minutes * 0.04)
        fit(_Seeing(network.eyes), lambda _: pool.sample(32 if gpu else 4), plan, accelerator)

    boards = map(positions.white_to_move, map(lichess.puzzle_board, held.puzzles[:1024]))
    sets = {"puzzles right": encode(boards), "generated right": held(-1)}
    sets = {name: {k: v.to(device) for k, v in batch.items()} for name, batch in sets.items()}
    solving = _Solving(network.mind)
    if gpu:
        solving.compile()
    with closing(Pool(source, 20_000_000 if gpu else 2_000_000, device)) as pool:

        def validate() -> dict[str, float]:
            scores = {name: _accuracy(network.mind, batch) for name, batch in sets.items()}
            return scores | {"positions made": pool.made}

        def batch_at(_: int) -> tuple[Tensor, Tensor]:
            return _expand(pool.sample(1024 if gpu else 64), mirror=True)

        plan = Plan(learning_rate=2e-3, minutes=minutes * 0.96, weight_decay=0.05, every=1000)
        fit(solving, batch_at, plan, accelerator, validate)
    save_weights(network, out)
