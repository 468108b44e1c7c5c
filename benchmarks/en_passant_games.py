"""Games from the usual start whose only mate is a capture en passant. Real games have almost none.

After some random moves, both sides help: a pair of moves is kept if, after a pawn's double step and
its capture, the king is in check and has fewer replies than before.
"""

import math
import random
from itertools import count

import chess

from chainofimages._tasks.chess.training import positions

OPENING_PLIES, MOST_PLIES, TRIES = (8, 30), 60, 400


def games():
    for seed in count():
        if game := _helped(random.Random(f"benchmark {seed}")):
            yield game


def _helped(rng):
    board = chess.Board()
    if not _play_at_random(board, rng, rng.randint(*OPENING_PLIES)):
        return None
    replies, double_step = _nearest_to_mate(board)
    for _ in range(TRIES):
        trial = board.copy()
        if not replies or len(trial.move_stack) > MOST_PLIES or not _play_at_random(trial, rng, 2):
            break
        found, move = _nearest_to_mate(trial)
        if found < replies:
            board, replies, double_step = trial, found, move
    if replies:
        return None
    board.push(double_step)
    return board if all(map(board.is_en_passant, positions.mates(board))) else None


def _play_at_random(board, rng, plies):
    """Says whether the game goes on."""
    for _ in range(plies):
        if not (moves := list(board.legal_moves)):
            return False
        board.push(rng.choice(moves))
    return True


def _nearest_to_mate(board):
    """The fewest replies that a check en passant can leave, and the double step before it."""
    middle = chess.BB_RANK_4 if board.turn else chess.BB_RANK_5
    takers = board.pieces_mask(chess.PAWN, not board.turn) & middle
    beside_them = chess.shift_left(takers) | chess.shift_right(takers)
    best = math.inf, None
    for move in list(board.generate_legal_moves(board.pawns, beside_them)):
        board.push(move)
        for capture in list(board.generate_legal_ep()):
            board.push(capture)
            if board.is_check() and board.legal_moves.count() < best[0]:
                best = board.legal_moves.count(), move
            board.pop()
        board.pop()
    return best
