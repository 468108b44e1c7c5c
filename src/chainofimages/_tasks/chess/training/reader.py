"""Train the reader: first on rendered boards, and then on the squares that it sees."""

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
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot, softplus

from chainofimages import ChainOfImagesError
from chainofimages._tasks.chess.board import board_svg, last_move
from chainofimages._tasks.chess.drawer import NO_MATE, PROMOTING_FROM, as_pixels
from chainofimages._tasks.chess.network import (
    CONDITIONS,
    KINDS,
    MateNet,
    MoveNet,
    SquareNet,
    choose,
)
from chainofimages._tasks.chess.notation import parse
from chainofimages._tasks.chess.training import positions
from chainofimages._tasks.chess.training.positions import CHECK, LEGAL
from chainofimages.rasterizers import CairoSVG, Resvg
from chainofimages.symllm._learning.ahead import NamedTensors, generated_batches
from chainofimages.symllm._learning.fit import Plan, fit, make_accelerator
from chainofimages.symllm._learning.weights import check_is_free, load_weights, save_weights

MATES = (1 << CONDITIONS) - 1  # the bits of a move for which every condition holds
_MOST_MOVES = 96
_BOTH_FILES = 0o707  # Toggling these bits of a choice mirrors its source and its target.
_STAGINGS_A_BOARD = 3  # tries to turn a quiet board into one with a rare check
_RATE = 7e-3
_RATE_FROM_A_START = 3e-3  # The higher rate would undo what given weights have learned.


def _squares(board: chess.Board) -> list[int]:
    squares = [0] * 64
    for side, offset in ((chess.WHITE, 0), (chess.BLACK, 6)):
        for kind in chess.PIECE_TYPES:
            for square in chess.scan_forward(board.pieces_mask(kind, side)):
                squares[square] = kind + offset
    return squares


def pictures(seed: int) -> NamedTensors:
    """Boards strewn at random, so that the eyes cannot guess a piece from where it stands."""
    rng = random.Random(f"boards {seed}")
    images, squares, lit, turns = [], [], [], []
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
    return {"pixels": torch.from_numpy(as_pixels(images))} | {
        name: torch.tensor(v) for name, v in labels.items()
    }


def _conditions(board: chess.Board, move: chess.Move, outcome: int) -> int:
    """A bit for each that holds: it is legal, it checks, and then each defence is missing."""
    if outcome == LEGAL:
        return 0b1
    if outcome == CHECK:
        defences = positions.defences(board, move)
        return MATES - sum(1 << bit for bit, exists in enumerate(defences, 2) if exists)
    return MATES


def encode(boards: Iterable[chess.Board]) -> NamedTensors:
    """Each board's squares, its legal moves, and for each a bit for every condition that holds."""
    squares, choices, bits, castles = [], [], [], []
    for board in boards:
        squares.append(_squares(board))
        if board.ep_square is not None:
            squares[-1][board.ep_square - 8] = KINDS - 1
        moves = []
        for move, outcome in positions.outcomes(board).items():
            if move.promotion in (chess.ROOK, chess.BISHOP):
                continue
            source = move.from_square
            if move.promotion == chess.KNIGHT:
                source += len(chess.SQUARES) - PROMOTING_FROM
            moves.append((_conditions(board, move, outcome), 64 * source + move.to_square))
        moves = [*sorted(moves, reverse=True), *[(0, 0)] * _MOST_MOVES][:_MOST_MOVES]
        bits.append([holds for holds, _ in moves])
        choices.append([choice for _, choice in moves])
        castles.append(board.has_castling_rights(chess.WHITE))
    return {
        "squares": torch.from_numpy(np.array(squares, np.uint8)),
        "choices": torch.from_numpy(np.array(choices, np.int16)),
        "bits": torch.from_numpy(np.array(bits, np.uint8)),
        "castles": torch.tensor(castles),
    }


@dataclass(frozen=True)
class BoardSupply:
    games: list[str]
    puzzles: list[tuple[str, str]]

    def __call__(self, seed: int) -> NamedTensors:
        return encode(islice(self.boards(random.Random(f"positions {seed}")), 1024))

    def boards(self, rng: random.Random) -> Iterator[chess.Board]:
        while True:
            game = parse(rng.choice(self.games))
            game.pop()
            mates = [game, *map(positions.puzzle_board, rng.choices(self.puzzles, k=7))]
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
        starts += filter(None, (positions.staged(rng, board) for _ in range(_STAGINGS_A_BOARD)))
        for start, check in starts:
            for tight in positions.tightened(rng, start, check):
                yield tight
                if variant := positions.varied(rng, tight):
                    yield variant


def mirrored(batch: NamedTensors) -> NamedTensors:
    """Swap left and right on half of the boards. Castling is all that this would change."""
    squares = batch["squares"]
    flip = (~batch["castles"] & (torch.rand(len(squares), device=squares.device) < 0.5))[:, None]
    squares = torch.where(flip, squares.unflatten(1, (8, 8)).flip(2).flatten(1), squares)
    choices = torch.where(flip, batch["choices"] ^ _BOTH_FILES, batch["choices"])
    return batch | {"squares": squares, "choices": choices}


class _Seeing(nn.Module):
    def __init__(self, eyes: SquareNet) -> None:
        super().__init__()
        self.eyes = eyes

    def forward(self, batch: NamedTensors) -> Tensor:
        pixels = batch["pixels"].float()
        logits, turn = self.eyes(pixels + 6 * torch.randn_like(pixels))
        loss = cross_entropy(logits[..., :13].flatten(0, 1), batch["squares"].flatten())
        loss = loss + 4 * binary_cross_entropy_with_logits(logits[..., 13], batch["lit"])
        return loss + binary_cross_entropy_with_logits(turn, batch["turn"])


class _Solving(nn.Module):
    """The mate, and each of its conditions wherever that has a meaning."""

    def __init__(self, mind: MoveNet) -> None:
        super().__init__()
        self.mind = mind

    def forward(self, batch: NamedTensors) -> Tensor:
        choices = batch["choices"].long()
        bits = batch["bits"]
        logits = self.mind(one_hot(batch["squares"].long(), KINDS).float())
        shifts = torch.arange(CONDITIONS, device=bits.device)
        holds = (bits[:, None] >> shifts[:, None] & 1).float()
        listed = logits.gather(2, choices[:, None].expand(-1, CONDITIONS, -1))
        errors = binary_cross_entropy_with_logits(listed, holds, reduction="none")
        # Whatever is not listed is illegal. Only legal moves check, and only checks are defended.
        legal = softplus(logits[:, 0]).sum() - (listed[:, 0] * holds[:, 0]).sum()
        rules = 0.2 * legal + (errors[:, 1] * holds[:, 0]).sum()
        rules = rules + (errors[:, 2:] * holds[:, 1:2]).sum()

        chances = choose(logits).log_softmax(1)
        mates = bits == MATES
        found = (chances.gather(1, choices) * mates).sum(1) / mates.sum(1).clamp(min=1)
        mate = -torch.where(mates.any(1), found, chances[:, NO_MATE]).mean()
        return torch.add(mate, rules, alpha=0.4 / len(bits))


def _accuracy(mind: MoveNet, batch: NamedTensors) -> float:
    chances = choose(mind(one_hot(batch["squares"].long(), KINDS).float())).softmax(1)
    mates = batch["bits"] == MATES
    found = (mates & (batch["choices"] == chances[:, :NO_MATE].argmax(1, keepdim=True))).any(1)
    return torch.where(chances[:, NO_MATE] > 0.5, ~mates.any(1), found).float().mean().item()


def train(out: Path, minutes: float, data: Path | None, start: Path | None) -> None:
    """Write the reader's weights to `out`. `data` is the folder of games and puzzles."""
    if data is None:
        raise ValueError("chess-reader needs --data.")
    check_is_free(out)
    source, held = (
        BoardSupply(positions.games(data, s), positions.puzzles(data, s))
        for s in ("train", "validation")
    )
    if not (source.games and source.puzzles and held.games and held.puzzles):
        raise ChainOfImagesError(f"{data} has too few games or puzzles to hold some out.")
    accelerator = make_accelerator()
    network = load_weights(MateNet(), start) if start else MateNet()
    device = accelerator.device
    plan = Plan(learning_rate=2e-3, minutes=minutes * 0.04)
    with closing(generated_batches(pictures, 4, device)) as batches:
        fit(_Seeing(network.eyes), lambda _: next(batches), plan, accelerator)
    boards = map(positions.white_to_move, map(positions.puzzle_board, held.puzzles[:1024]))
    sets = {"puzzles right": encode(boards), "generated right": held(-1)}
    sets = {name: {k: v.to(device) for k, v in batch.items()} for name, batch in sets.items()}

    def validate() -> dict[str, float]:
        return {name: _accuracy(network.mind, batch) for name, batch in sets.items()}

    state = out.with_name(f"{out.name}.training")
    rate = _RATE_FROM_A_START if start else _RATE
    plan = Plan(learning_rate=rate, minutes=minutes * 0.96, weight_decay=0.02, state=state)
    with closing(generated_batches(source, 64, device)) as batches:
        fit(_Solving(network.mind), lambda _: mirrored(next(batches)), plan, accelerator, validate)
    save_weights(network, out)
    state.unlink(missing_ok=True)
