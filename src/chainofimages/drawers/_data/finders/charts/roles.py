"""What each column of a table is good for, and which of them a question names."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from chainofimages._core.values import Table
from chainofimages._inputs.tables.columns import kind, length

MOST_COLOURS = 10
_MOST_VALUES_SOUGHT = 5000  # different cells of a column, which the question may name
_SHORTEST_STEM = 4  # letters, as "temp" has of "temperature"
_TIME_NAME = re.compile(
    r"(?i)(?:\b|_)(?:years?|date|time|timestamp|ts|epoch|month|week|day|hour|minute|second|step|t)(?:\b|_)"
)
_EPOCH_FROM = 10**7  # Larger numbers in a column of times are 20230701, or seconds since 1970.
_SHORT_CODE = re.compile(r"[A-Z]{2,3}")  # "ARE" is named only in capitals, and not by "are".
_FILLERS = frozenset(("of", "the", "per", "in", "to", "a", "and", "by", "is", "no", "on", "for"))


def words_of(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    words = (word for word in re.findall(r"[^\W_]+", spaced) if word not in _FILLERS)
    return [re.sub(r"(?<=\w\w)(?:ies|y|s)$", "", word) for word in words]


class ColumnRoles:
    def __init__(self, table: Table, question: str) -> None:
        self.table = table
        self.question = question
        self.rows = length(table)
        self.kinds = {name: kind(cells) for name, cells in table.items()}
        self.labels = [name for name in table if self.kinds[name] == "text" and self.count(name)]

    def count(self, *names: str) -> int:
        """How many different values, or combinations of them, the columns have."""
        return len(set(zip(*(self.table[name] for name in names), strict=True)) - {(None,)})

    @cached_property
    def time(self) -> str | None:
        """The column along which the others were recorded. A named one comes first."""
        times = [name for name in self.table if self._is_time(name) and self.count(name) > 1]
        first, *others = self.table
        if not times and others and self.kinds[first] == "number" and _rises(self.table[first]):
            is_a_key = (
                re.search(r"(?i)(?:\b|_)(?:id|rank|no|number)\b|^column 1$", first) and self.labels
            )
            return None if is_a_key else first
        return min(
            times,
            key=lambda name: (self.kinds[name] != "date", name not in self.named),
            default=None,
        )

    def _is_time(self, name: str) -> bool:
        if self.kinds[name] != "number":
            return self.kinds[name] == "date"
        cells = self.table[name]
        if None in cells or len(self.table) == 1 or not _TIME_NAME.search(name):
            return False
        return all(a <= b for a, b in pairwise(cells)) or self.is_years(name)

    def is_years(self, name: str) -> bool:
        return all(type(cell) is int and 1000 < cell < 3000 for cell in self.table[name])

    def is_coded_dates(self, name: str) -> bool:
        return (
            self.kinds[name] == "number"
            and bool(_TIME_NAME.search(name))
            and min(self.table[name]) > _EPOCH_FROM
        )

    @cached_property
    def measures(self) -> list[str]:
        return [name for name in self.table if self.kinds[name] == "number" and name != self.time]

    @cached_property
    def named(self) -> list[str]:
        """In the question's order. A column is also named by one of its cells."""
        asked = words_of(self.question)
        places = {name: [_place_of(word, asked) for word in words_of(name)] for name in self.table}
        whole = {name: found for name, found in places.items() if found and None not in found}
        taken = {place for found in whole.values() for place in found}
        first_at = {}
        for name, found in places.items():
            own = [
                place
                for place in found
                if place is not None and (name in whole or place not in taken)
            ]
            if own and 2 * len(own) >= len(found) - 1:
                first_at[name] = min(own)
        named = sorted(first_at, key=first_at.__getitem__)
        return named + [
            name for name in self.labels if name not in named and self.named_cells(name)
        ]

    def named_cells(self, name: str) -> list[Any]:
        cells = dict.fromkeys(self.table[name])
        if len(cells) > _MOST_VALUES_SOUGHT:
            return []
        return [cell for cell in cells if isinstance(cell, str) and self._names(cell)]

    def _names(self, cell: str) -> bool:
        if len(cell) < 2 or not any(map(str.isalpha, cell)):
            return False
        if _SHORT_CODE.fullmatch(cell) and cell not in self.question:
            return False
        words = words_of(cell)
        return bool(words) and f" {' '.join(words)} " in self._spaced_question

    @cached_property
    def _spaced_question(self) -> str:
        return f" {' '.join(words_of(self.question))} "

    def says(self, pattern: str) -> bool:
        return bool(re.search(rf"(?i)\b(?:{pattern})", self.question))


def _place_of(word: str, asked: Sequence[str]) -> int | None:
    for place, other in enumerate(asked):
        shorter, longer = sorted((word, other), key=len)
        if word == other or (len(shorter) >= _SHORTEST_STEM and longer.startswith(shorter)):
            return place
    return None


def _rises(cells: Sequence[Any]) -> bool:
    """Whether it goes up in even steps, as an axis does. A sorted measure does not."""
    if None in cells or len(cells) < 3:
        return False
    steps = [after - before for before, after in pairwise(cells)]
    return bool(min(steps) > 0 and max(steps) <= 1.01 * min(steps))
