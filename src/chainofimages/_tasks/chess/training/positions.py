"""Positions to train on: from Lichess, varied from those, from random play, and staged.

The move generator labels them. No answer comes from this file.
"""

import csv
import random
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import chess

from chainofimages import ChainOfImagesError
from chainofimages._runtime.user_files import read_text
from chainofimages._tasks.chess.notation import split_games

Split = Literal["train", "validation", "test"]
_BUCKETS = 50
_HELD_OUT: dict[int, Split] = {0: "test", 1: "test", 2: "validation"}
LEGAL, CHECK, MATE = 1, 2, 3
_SPARES = [chess.PAWN] * 4 + [chess.KNIGHT, chess.BISHOP, chess.ROOK] * 2 + [chess.QUEEN]
_SLIDERS = [chess.BISHOP, chess.ROOK, chess.QUEEN]
_FILLED_SHARE = 0.35  # of the king's flight squares, which get a piece of his own and no guard
_AIMED_SHARE = 0.5  # of the squares that en passant clears, which get a slider aimed through them
_DOUBLE_CHECK_ODDS = 5  # against a single check, when a square is chosen for the king
_FAULTS = chess.STATUS_OPPOSITE_CHECK | chess.STATUS_PAWNS_ON_BACKRANK
Setup = dict[chess.Square, str | None]  # the symbol of the piece to put on each square, if any


def _split(key: str) -> Split:
    bucket = zlib.crc32(key.encode()) % _BUCKETS
    return _HELD_OUT.get(bucket, "train")


def games(folder: Path, split: Split) -> list[str]:
    """The text of each game in `games.pgn`."""
    return [
        game for _, game in split_games(read_text(folder / "games.pgn")) if _split(game) == split
    ]


def puzzles(folder: Path, split: Split) -> list[tuple[str, str]]:
    """Each puzzle in `mate_in_one_puzzles.csv`: a FEN, and the move that sets the puzzle."""
    path = folder / "mate_in_one_puzzles.csv"
    rows: Iterator[dict[str, str]] = csv.DictReader(read_text(path).splitlines())
    try:
        return [(r["FEN"], r["Moves"].split()[0]) for r in rows if _split(r["PuzzleId"]) == split]
    except (KeyError, IndexError, AttributeError) as error:
        raise ChainOfImagesError(f"{path} needs PuzzleId, FEN and Moves in every row.") from error


def puzzle_board(puzzle: tuple[str, str]) -> chess.Board:
    board = chess.Board(puzzle[0])
    board.push_uci(puzzle[1])
    return board


def outcomes(board: chess.Board) -> dict[chess.Move, int]:
    """Every legal move, as LEGAL, CHECK or MATE."""
    found = dict.fromkeys(board.legal_moves, LEGAL)
    for move in found:
        board.push(move)
        if board.is_check():
            found[move] = MATE if board.is_checkmate() else CHECK
        board.pop()
    return found


def mates(board: chess.Board) -> list[chess.Move]:
    return [move for move, outcome in outcomes(board).items() if outcome == MATE]


def defences(board: chess.Board, check: chess.Move) -> list[bool]:
    """Whether after `check` the king can flee, it can take, another piece can take, or block."""
    board.push(check)
    king_flees = king_takes = another_takes = another_blocks = False
    for reply in board.generate_legal_moves():
        is_the_kings = board.piece_type_at(reply.from_square) == chess.KING
        if is_the_kings and reply.to_square == check.to_square:
            king_takes = True
        elif is_the_kings:
            king_flees = True
        elif board.is_capture(reply):
            another_takes = True
        else:
            another_blocks = True
    board.pop()
    return [king_flees, king_takes, another_takes, another_blocks]


def discovers(board: chess.Board, move: chess.Move) -> bool:
    """Whether `move` uncovers a check by another piece."""
    board.push(move)
    others = board.checkers_mask() & ~(1 << move.to_square)
    board.pop()
    return bool(others)


def random_game(rng: random.Random, plies: int = 120) -> Iterator[chess.Board]:
    """One board, yielded before each move of a game of uniformly random moves."""
    board = chess.Board()
    while len(board.move_stack) < plies and (moves := list(board.legal_moves)):
        yield board
        board.push(rng.choice(moves))


def white_to_move(board: chess.Board) -> chess.Board:
    """A copy as the mover sees it. What follows takes and gives only such boards."""
    board = board.copy(stack=False)
    return board if board.turn else board.mirror()


def settled(board: chess.Board) -> chess.Board | None:
    """The board with the rights that its picture suggests, or `None` if it cannot be played."""
    board.castling_rights = chess.BB_CORNERS
    board.castling_rights = board.clean_castling_rights()
    status = board.status()
    if status & chess.STATUS_INVALID_EP_SQUARE:
        board.ep_square = None
    return None if status & _FAULTS or board.kings.bit_count() != 2 else board


def _empty(rng: random.Random, board: chess.Board, near: int | None = None) -> int:
    while True:
        square = rng.randrange(64)
        close = near is None or chess.square_distance(square, near) <= 2 or rng.random() < 0.1
        if close and not board.occupied >> square & 1:
            return square


def varied(rng: random.Random, board: chess.Board) -> chess.Board | None:
    """Add, remove or move a few pieces. A mate may survive, move elsewhere, or just fail."""
    board = board.copy(stack=False)
    if rng.random() < 0.3:
        shift = rng.choice([chess.shift_left, chess.shift_right, chess.shift_up, chess.shift_down])
        board.apply_transform(shift)
        for square in chess.SquareSet(board.pawns & chess.BB_BACKRANKS):
            board.remove_piece_at(square)
    for _ in range(rng.randint(1, 4)):
        king = board.king(chess.BLACK) if rng.random() < 0.5 else None
        piece: chess.Piece | None = chess.Piece(rng.choice(_SPARES), rng.random() < 0.4)
        action = rng.random()
        if action < 0.65 and board.occupied:
            piece = board.remove_piece_at(rng.choice(list(chess.SquareSet(board.occupied))))
        if piece and (action > 0.25 or piece.piece_type == chess.KING):
            square = _empty(rng, board, king)
            if piece.piece_type != chess.PAWN or 8 <= square < 56:
                board.set_piece_at(square, piece)
    return settled(board)


def tightened(rng: random.Random, board: chess.Board, check: chess.Move) -> Iterator[chess.Board]:
    """Take away the replies to `check` one by one. Yields the last near miss, and the mate."""
    previous = None
    for _ in range(7):
        if not board.is_legal(check):
            return
        board.push(check)
        replies = list(board.generate_legal_moves()) if board.is_check() else None
        board.pop()
        if not replies:
            yield from [previous, board] if previous and replies is not None else [board]
            return
        previous = board
        board = board.copy(stack=False)
        reply = rng.choice(replies)
        can_be_filled = reply.to_square != check.to_square and not board.piece_at(reply.to_square)
        if reply.from_square != board.king(chess.BLACK):
            board.remove_piece_at(reply.from_square)
        elif can_be_filled and rng.random() < _FILLED_SHARE:
            kinds = _SPARES if 8 <= reply.to_square < 56 else _SPARES[4:]
            board.set_piece_at(reply.to_square, chess.Piece(rng.choice(kinds), chess.BLACK))
        else:
            _attack(rng, board, reply.to_square, rng.choice(_SPARES))
        if not settled(board):
            return


def _attack(rng: random.Random, board: chess.Board, square: int, kind: chess.PieceType) -> None:
    """Add a white piece that attacks `square` but not the king."""
    kept = board.piece_at(square)
    board.set_piece_at(square, chess.Piece(kind, chess.BLACK))
    posts = board.attacks_mask(square) & ~board.occupied
    board.set_piece_at(square, kept)
    choices = list(chess.SquareSet(posts & ~chess.BB_BACKRANKS if kind == chess.PAWN else posts))
    for post in rng.sample(choices, min(len(choices), 3)):
        board.set_piece_at(post, chess.Piece(kind, chess.WHITE))
        if not board.was_into_check():
            return
        board.remove_piece_at(post)


def _castling(rng: random.Random) -> tuple[Setup, chess.Move]:
    if rng.random() < 0.5:
        setup = {chess.E1: "K", chess.H1: "R", chess.F1: None, chess.G1: None}
        return setup, chess.Move(chess.E1, chess.G1)
    setup = {chess.E1: "K", chess.A1: "R", chess.B1: None, chess.C1: None, chess.D1: None}
    return setup, chess.Move(chess.E1, chess.C1)


def _en_passant(rng: random.Random) -> tuple[Setup, chess.Move]:
    file, beside = _neighbouring_files(rng)
    source, target = chess.square(file, 4), chess.square(beside, 5)
    setup = {source: "P", chess.square(beside, 4): "p", target: None, chess.square(beside, 6): None}
    return setup, chess.Move(source, target)


def _promotion(rng: random.Random) -> tuple[Setup, chess.Move]:
    file, beside = _neighbouring_files(rng)
    target_file, taken = rng.choice([(file, None), (beside, rng.choice("rnbq"))])
    source = chess.square(file, 6)
    target = chess.square(target_file, 7)
    piece = rng.choice([chess.QUEEN, chess.KNIGHT])
    return {source: "P", target: taken}, chess.Move(source, target, piece)


def _neighbouring_files(rng: random.Random) -> list[int]:
    left = rng.randrange(7)
    return rng.sample([left, left + 1], 2)


# Real games have almost no mates by en passant, so those are staged most often.
_STAGINGS = {_castling: 1, _en_passant: 3, _promotion: 1}


def staged(rng: random.Random, board: chess.Board) -> tuple[chess.Board, chess.Move] | None:
    """Rearrange the board so that castling, en passant or a promotion gives check."""
    (staging,) = rng.choices(list(_STAGINGS), list(_STAGINGS.values()))
    pieces, move = staging(rng)
    board = board.copy(stack=False)
    board.ep_square = move.to_square if staging is _en_passant else None
    if staging is _castling:
        board.remove_piece_at(board.king(chess.WHITE) or 0)
    board.remove_piece_at(board.king(chess.BLACK) or 0)
    for square, symbol in pieces.items():
        board.set_piece_at(square, chess.Piece.from_symbol(symbol) if symbol else None)
    board.castling_rights = chess.BB_CORNERS
    if staging is _en_passant:
        for cleared in (move.from_square, move.to_square - 8):
            if rng.random() < _AIMED_SHARE:
                _attack(rng, board, cleared, rng.choice(_SLIDERS))
    if not board.is_pseudo_legal(move):
        return None
    checkers = _new_attacks(board, move)
    squares = [square for square in checkers if square not in pieces]
    if not squares:
        return None
    odds = [_DOUBLE_CHECK_ODDS if checkers[square] > 1 else 1 for square in squares]
    board.set_piece_at(rng.choices(squares, odds)[0], chess.Piece(chess.KING, chess.BLACK))
    return (board, move) if settled(board) else None


def _new_attacks(board: chess.Board, move: chess.Move) -> dict[chess.Square, int]:
    """The empty squares that White attacks only after `move`, and with how many pieces."""
    safe = [
        square
        for square in chess.SquareSet(~board.occupied & chess.BB_ALL)
        if not board.is_attacked_by(chess.WHITE, square)
    ]
    board.push(move)
    counts = {square: len(board.attackers(chess.WHITE, square)) for square in safe}
    board.pop()
    return {square: count for square, count in counts.items() if count}
