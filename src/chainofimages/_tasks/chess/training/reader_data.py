"""The reader's training examples, as tensors: pictures for its eyes, positions for its mind."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import chess
import numpy as np
import torch

from chainofimages._tasks.chess.board import board_svg, last_move
from chainofimages._tasks.chess.encoding import PROMOTING_FROM, as_pixels
from chainofimages._tasks.chess.move_net import CONDITIONS, KINDS
from chainofimages._tasks.chess.notation import parse
from chainofimages._tasks.chess.training import lichess, positions
from chainofimages._tasks.chess.training.positions import CHECK, LEGAL
from chainofimages.rasterizers import CairoSVG, Resvg
from chainofimages.symllm._learning.pool import NamedTensors

MATES = (1 << CONDITIONS) - 1  # the bits of a move for which every condition holds
_MOST_MOVES = 96
_BOTH_FILES = 0o707  # Toggling these bits of a choice mirrors its source and its target.
_STAGINGS_A_BOARD = 3  # tries to turn a quiet board into one with a rare check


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
