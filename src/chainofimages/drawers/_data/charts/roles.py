"""What each column of a table is good for, by its cells."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from chainofimages._core.values import Table
from chainofimages._tables.cells import is_number
from chainofimages._tables.columns import kind, length

MOST_COLOURS = 10
_FEW_LEVELS, _ROWS_A_LEVEL = 12, 3  # Such numbers are groups, as a count of cylinders is.
_MOSTLY_DIFFERENT = 0.7  # of its cells, in a column that names the rows
_CELLS_LOOKED_AT = 1000
_YEARS = range(1500, 2200)


class ColumnRoles:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.rows = length(table)
        self.kinds = {name: kind(cells) for name, cells in table.items()}
        texts = [name for name in table if self.kinds[name] == "text" and self.count(name)]
        # Numbers with a few odd cells are no names. Numbers that are all text may be: postcodes.
        self.strays = {name: odd for name in texts if (odd := _stray_in(table[name]))}
        self.labels = [name for name in texts if name not in self.strays]

    def count(self, *names: str) -> int:
        """How many different values, or combinations of them, the columns have."""
        return len(set(zip(*(self.table[name] for name in names), strict=True)) - {(None,)})

    @cached_property
    def times(self) -> list[str]:
        """The columns along which the others may have been recorded, dates first."""
        dates = [name for name in self.table if self.kinds[name] == "date"]
        numbers = [name for name in self.table if self.is_years(name)]
        if len(self.table) == 1:
            return dates
        first = next(iter(self.table))
        if not dates + numbers and not self.row_names and self._is_an_axis(first):
            return [first]
        return [name for name in dates + numbers if self.count(name) > 1]

    @cached_property
    def measures(self) -> list[str]:
        """One that only counts the rows comes last."""
        names = [name for name in self.table if self.kinds[name] == "number"]
        return sorted((name for name in names if name not in self.times), key=self._is_an_axis)

    @cached_property
    def row_names(self) -> str | None:
        named = (name for name in self.labels if self.count(name) > _MOSTLY_DIFFERENT * self.rows)
        return next(named, None)

    def is_years(self, name: str) -> bool:
        return all(type(cell) is int and cell in _YEARS for cell in self.table[name])

    def has_few_levels(self, name: str) -> bool:
        return self.count(name) <= min(_FEW_LEVELS, self.rows / _ROWS_A_LEVEL)

    def _is_an_axis(self, name: str) -> bool:
        """Whether it goes up in even steps, perhaps with several rows at each. No measure does."""
        cells = self.table[name]
        if self.kinds[name] != "number" or None in cells:
            return False
        steps = [after - before for before, after in pairwise(cells) if after != before]
        return len(steps) > 1 and min(steps) > 0 and max(steps) <= 1.01 * min(steps)


def _stray_in(column: Sequence[Any]) -> str | None:
    """A cell that is no number, in a column that is mostly numbers."""
    cells = [str(cell) for cell in column[:_CELLS_LOOKED_AT] if cell is not None]
    odd = [cell for cell in cells if not is_number(cell)]
    return odd[0] if 0 < 2 * len(odd) < len(cells) else None
