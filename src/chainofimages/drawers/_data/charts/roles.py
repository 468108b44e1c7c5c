"""What each column of a table is good for, and which columns and values a question names."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from chainofimages._core.values import Table
from chainofimages._tables.columns import is_number, kind, length

MOST_COLOURS = 10
_FEW_LEVELS, _ROWS_A_LEVEL = 12, 3  # Such numbers are groups, as a count of cylinders is.
_MOSTLY_DIFFERENT = 0.7  # of its cells, in a column that names the rows
_CELLS_LOOKED_AT = 1000
_YEARS = range(1500, 2200)
_MOST_VALUES_SOUGHT = 5000  # different cells of a column
_SHORT_CODE = re.compile(r"[A-Z]{1,3}")  # "ARE" is named only in capitals, and not by "are".
_YEAR, _DAY = slice(4), slice(10)  # of an ISO date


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


class Key(NamedTuple):
    """A column by which rows are put in groups."""

    column: str
    title: str
    cells: Sequence[Any]  # For dates, these may be their years.
    named: Sequence[Any] = ()


def named_columns(columns: ColumnRoles, question: str) -> list[str]:
    """In the question's order. Half a name will do, unless those words are another's whole name."""
    asked = _words_of(question)
    words = {name: set(_words_of(name)) for name in columns.table}
    whole = {name for name, own in words.items() if own.issubset(asked)}
    taken = {word for name in whole for word in words[name]}
    first_at = {}
    for name, own in words.items():
        found = own if name in whole else own.intersection(asked) - taken
        if found and 2 * len(found) >= len(own):
            first_at[name] = min(map(asked.index, found))
    return sorted(first_at, key=first_at.__getitem__)


def key_of(columns: ColumnRoles, name: str, question: str) -> Key:
    cells = columns.table[name]
    if columns.kinds[name] == "date":
        return _key_of_dates(name, cells, question)
    different = dict.fromkeys(cell for cell in cells if cell is not None)
    if len(different) > _MOST_VALUES_SOUGHT:
        return Key(name, name, cells)
    spaced = _spaced(question)
    named = [
        cell
        for cell in different
        if _spaced(str(cell)) in spaced
        and (not _SHORT_CODE.fullmatch(str(cell)) or str(cell) in question)
    ]
    return Key(name, name, cells, named)


def _key_of_dates(name: str, cells: Sequence[str | None], question: str) -> Key:
    """By day if the question has one, and otherwise by year."""
    if days := re.findall(r"\d{4}-\d\d-\d\d", question):
        return Key(name, name, [cell and cell[_DAY] for cell in cells], days)
    years = [cell and cell[_YEAR] for cell in cells]
    named = sorted(set(re.findall(r"\d+", question)).intersection(years))
    return Key(name, name if name.lower() == "year" else f"year of {name}", years, named)


def _words_of(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return [re.sub(r"(?<=\w\w)(?:ies|y|s)$", "", word) for word in re.findall(r"[^\W_]+", spaced)]


def _spaced(text: str) -> str:
    return f" {' '.join(_words_of(text))} "
