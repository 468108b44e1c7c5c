"""The examples of "symllm-chess-general": whole games, each with lessons on single boards.

A lesson shows one board. It asks for the mate, if there is one, and for the edits that a few moves
would make. Boards are mirrored and have their colours swapped, and rare moves are asked more often.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import chess

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._tasks.chess import moves, small_board
from chainofimages._tasks.chess.training import positions
from chainofimages._tasks.chess.training.examples import mating_games, rarity
from chainofimages.symllm._task import Example, Lesson, Turn

# How often a lesson is on a board before the game's last, on its last, on that with a few pieces
# added, moved or taken away, or on a puzzle.
_ODDS = {"earlier": 12, "last": 24, "varied": 24, "puzzle": 40}
_TRIES = 4  # to vary a board so that it still has a mate
_MOVES_BESIDE_A_MATE, _MOVES_ALONE = 3, 5  # so that all lessons are about equally long
_CASTLING = 4  # how often it is taught, on the scale of `rarity`
_CANDIDATES = 12  # of a board's legal moves, among which the rare ones are preferred


def games_with_lessons(data: Path | None, seed: int) -> Iterator[Example]:
    if data is None or not data.is_dir():
        raise ChainOfImagesError(
            "chess-general needs data: a folder with games.pgn and mate_in_one_puzzles.csv."
        )
    games = list(mating_games(data / "games.pgn"))
    puzzles = positions.puzzles(data, "train")
    for number, (place, game) in enumerate(games):
        mate = game.pop()
        board = chess.Board()
        transcript = small_board.board_svg(board)
        cues = []
        for move in game.move_stack:
            cues.append(moves.cue(board, move))
            transcript += moves.play(board, move)
        yield Example(
            " ".join(cues),
            transcript + small_board.conclusion(game, mate),
            place,
            new_lesson=partial(_lesson, game, puzzles[number :: len(games)]),
        )


def _lesson(game: chess.Board, puzzles: Sequence[tuple[str, str]], rng: random.Random) -> Lesson:
    (kind,) = rng.choices(list(_ODDS), list(_ODDS.values()))
    if kind == "earlier":
        return _earlier_lesson(game, rng)
    boards: Iterable[chess.Board | None] = []
    if kind == "puzzle" and puzzles:
        boards = [positions.puzzle_board(rng.choice(puzzles))]
    elif kind == "varied":
        boards = (positions.varied(rng, positions.white_to_move(game)) for _ in range(_TRIES))
    for board in filter(None, chain(boards, [game.copy(stack=False)])):
        if mates := positions.mates(board):
            break
    return _mate_lesson(*_mirrored(board, rng.choice(mates), rng.randrange(4)), rng)


def _mirrored(board: chess.Board, move: chess.Move, view: int) -> tuple[chess.Board, chess.Move]:
    """One of four views: with the colours swapped or not, and from left to right or not."""
    swaps_colours, flips_files = divmod(view, 2)
    flips_files &= not board.is_castling(move)
    board = board.mirror() if swaps_colours else board.copy(stack=False)
    if flips_files:
        board.apply_transform(chess.flip_horizontal)
        board.castling_rights = chess.BB_EMPTY
    flip = chess.A8 * swaps_colours + chess.H1 * flips_files
    return board, chess.Move(move.from_square ^ flip, move.to_square ^ flip, move.promotion)


def _mate_lesson(board: chess.Board, mate: chess.Move, rng: random.Random) -> Lesson:
    turns = [Turn(moves.ASKED, small_board.conclusion(board, mate))]
    turns += [_move_turn(board, move) for move in _some_moves(board, _MOVES_BESIDE_A_MATE, rng)]
    return Lesson(turns, drawing=small_board.board_svg(board))


def _earlier_lesson(game: chess.Board, rng: random.Random) -> Lesson:
    """Only here are there openings, castling and en passant, so the move played is always asked."""
    board = chess.Board()
    odds = []
    for move in game.move_stack:
        odds.append(_CASTLING if board.is_castling(move) else 1 + rarity(board, move))
        board.push(move)
    (ply,) = rng.choices(range(len(odds)), odds)
    while len(board.move_stack) > ply:
        played = board.pop()
    board, played = _mirrored(board, played, 2 * rng.randrange(2))
    asked = [played, *_some_moves(board, _MOVES_ALONE - 1, rng)]
    turns = [_move_turn(board, move) for move in asked]
    return Lesson(turns, drawing=small_board.board_svg(board))


def _some_moves(board: chess.Board, count: int, rng: random.Random) -> list[chess.Move]:
    legal = list(board.legal_moves)
    candidates = rng.sample(legal, min(len(legal), _CANDIDATES))
    # Sorting by this key draws without replacement, in proportion to the rarity.
    candidates.sort(key=lambda move: rng.expovariate(rarity(board, move)))
    return candidates[:count]


def _move_turn(board: chess.Board, move: chess.Move) -> Turn:
    turn = Turn(moves.cue(board, move), moves.play(board, move))
    board.pop()
    return turn
