"""A table as the library holds it, and what can be asked of its columns."""

import math
from collections.abc import Iterable
from typing import Any, Literal

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import Table
from chainofimages._tables.dates import ISO_DATE

MAX_CELLS = 10_000_000

Kind = Literal["number", "date", "text"]


class NotedTable(dict[str, list[Any]]):
    """A `Table`, with what a model should know of it that its cells do not say."""

    def __init__(self) -> None:
        super().__init__()
        self.notes: list[str] = []  # its title, its totals, the units of its columns
        self.infinite: dict[str, int] = {}  # of each column's empty cells, how many were infinite

    def add(self, name: str, cells: list[Any]) -> None:
        """No chart can show `math.inf`, so it is counted, and its cell is left empty."""
        if count := cells.count(math.inf):
            self.infinite[name] = count
            cells = [None if cell == math.inf else cell for cell in cells]
        self[name] = cells


def check_cells(count: int, source: object) -> None:
    if count > MAX_CELLS:
        raise ChainOfImagesError(f"{source} has more than {MAX_CELLS:,} cells, which is the limit.")


def length(table: Table) -> int:
    return len(next(iter(table.values()), ()))


def kind(column: Iterable[Any]) -> Kind:
    given = [cell for cell in column if cell is not None]
    types = set(map(type, given))
    if types and types <= {int, float}:
        return "number"
    return "date" if types == {str} and all(map(ISO_DATE.fullmatch, given)) else "text"
