"""Which of a table's columns, and which of their values, a question names."""

import calendar
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from chainofimages.drawers._data.charts.roles import ColumnRoles

_MOST_VALUES_SOUGHT = 5000  # different cells of a column
_SHORTEST_STEM = 4  # letters, as "temp" has of "temperature"
_SHORT_CODE = re.compile(r"[A-Z]{2,3}")  # "ARE" is named only in capitals, and not by "are".
_YEAR, _MONTH, _YEAR_MONTH, _DAY = slice(4), slice(5, 7), slice(7), slice(10)  # of an ISO date


class Key(NamedTuple):
    """A column by which rows are put in groups."""

    column: str
    title: str
    cells: Sequence[Any]  # For dates, these may be their years or their months.
    named: Sequence[Any] = ()


def named_columns(columns: ColumnRoles, question: str) -> list[str]:
    """In the question's order. Half a name will do, unless those words are another's whole name."""
    asked = _words_of(question)
    words = {name: _words_of(name) for name in columns.table}
    printed = {word for own in words.values() for word in own}
    places = {name: [_place_of(w, asked, printed) for w in own] for name, own in words.items()}
    whole = {name for name, found in places.items() if found and None not in found}
    taken = {place for name in whole for place in places[name]}
    first_at = {}
    for name, found in places.items():
        own = [
            place
            for place, word in zip(found, words[name], strict=True)
            if place is not None
            and (name in whole or place not in taken)
            and (name in whole or word == words[name][0] or len(word) >= _SHORTEST_STEM)
        ]
        if own and 2 * len(own) >= len(found) - 1:
            first_at[name] = min(own)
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
        if _spaced(str(cell)) in spaced and _is_telling(cell) and _has_its_case(cell, question)
    ]
    return Key(name, name, cells, named)


def _key_of_dates(name: str, cells: Sequence[str | None], question: str) -> Key:
    """By day, month or year, whichever is the finest that the question has."""
    if days := re.findall(r"\d{4}-\d\d-\d\d", question):
        return Key(name, name, [cell and cell[_DAY] for cell in cells], days)
    words = re.findall(r"\w+", question)
    years = sorted({cell[_YEAR] for cell in cells if cell} & set(words))
    months = [f"{n:02}" for n, month in enumerate(calendar.month_name) if month in words]
    if years and months:
        named = [f"{year}-{month}" for year in years for month in months]
        return Key(name, f"month of {name}", [cell and cell[_YEAR_MONTH] for cell in cells], named)
    if months:
        return Key(name, f"month of {name}", [cell and cell[_MONTH] for cell in cells], months)
    title = name if name.lower() == "year" else f"year of {name}"
    return Key(name, title, [cell and cell[_YEAR] for cell in cells], years)


def _is_telling(cell: object) -> bool:
    return not isinstance(cell, str) or (len(cell) > 1 and any(map(str.isalnum, cell)))


def _has_its_case(cell: object, question: str) -> bool:
    return not _SHORT_CODE.fullmatch(str(cell)) or str(cell) in question


def _words_of(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return [re.sub(r"(?<=\w\w)(?:ies|y|s)$", "", word) for word in re.findall(r"[^\W_]+", spaced)]


def _spaced(text: str) -> str:
    return f" {' '.join(_words_of(text))} "


def _place_of(word: str, asked: Sequence[str], printed: set[str]) -> int | None:
    """A word that some column has exactly is no other's stem, as "count" would be of "country"."""
    if word in asked:
        return asked.index(word)
    for place, other in enumerate(asked):
        shorter, longer = sorted((word, other), key=len)
        if other not in printed and len(shorter) >= _SHORTEST_STEM and longer.startswith(shorter):
            return place
    return None
