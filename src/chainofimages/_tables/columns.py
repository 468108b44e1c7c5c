"""A table as the library holds it, and what can be asked of its columns."""

from collections.abc import Iterable
from typing import Any, Literal

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import Table
from chainofimages._tables.cells import ISO_DATE

MAX_CELLS = 10_000_000

Kind = Literal["number", "date", "text"]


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
