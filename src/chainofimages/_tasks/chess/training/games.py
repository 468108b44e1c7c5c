"""The games that SyMLLM learns from."""

from collections.abc import Iterator
from pathlib import Path

import chess

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._runtime.user_files import read_text
from chainofimages._tasks.chess.notation import NoGameError, parse, split_games


def mating_games(data: Path | None) -> Iterator[tuple[str, chess.Board]]:
    """Each after its place. Those that do not go from the usual start to a mate are passed over."""
    if data is None:
        raise ChainOfImagesError("The chess task needs data: a PGN file of games that end in mate.")
    for line, game in split_games(read_text(data)):
        place = f"{data}, line {line}"
        try:
            board = parse(game)
        except NoGameError:
            continue
        except ChainOfImagesError as error:
            raise ChainOfImagesError(f"{place}: {error}") from error
        if board.is_checkmate() and board.root() == chess.Board():
            yield place, board
