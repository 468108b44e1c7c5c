"""Lichess games and puzzles, split by a hash so that every run holds out the same ones."""

import csv
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import chess

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._runtime.user_files import read_text
from chainofimages._tasks.chess.notation import split_games

Split = Literal["train", "validation", "test"]

_BUCKETS = 50
_HELD_OUT: dict[int, Split] = {0: "test", 1: "test", 2: "validation"}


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
