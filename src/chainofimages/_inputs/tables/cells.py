"""A column of text, as people and spreadsheets write it, read as numbers or dates if it is such."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._inputs.dates import is_date, read_dates
from chainofimages._inputs.numbers import DECIMAL_MARKS, UNIT, decimal, plain
from chainofimages._runtime import scope

SPREADSHEET_ERRORS = frozenset(("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"))
_MISSING = {"", "na", "n/a", "nan", "null", "none", "nat", "-", "--", "?", ".", ".."}
_MISSING |= {error.lower() for error in SPREADSHEET_ERRORS}
_INFINITE = {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}


class Column(NamedTuple):
    cells: list[Any]
    unit: str = ""  # a sign or a currency that was written beside each number


def tidied(text: str) -> str:
    return (text if text.isascii() else plain(text).replace("\u202f", " ")).strip()


def is_missing(text: str) -> bool:
    return tidied(text).lower() in _MISSING


def is_number(text: str) -> bool:
    return any(decimal(tidied(text), mark) is not None for mark in DECIMAL_MARKS)


def is_value(text: str) -> bool:
    """Whether it is a number or a date, as no name of a column usually is."""
    return is_number(text) or is_date(tidied(text))


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that some of these numbers can only be read with, if they agree."""
    needed = set()
    for text in texts:
        marks = [mark for mark in DECIMAL_MARKS if decimal(tidied(text), mark) is not None]
        if len(marks) == 1:
            needed.update(marks)
    return needed.pop() if len(needed) == 1 else None


def read_column(name: str, texts: Sequence[str], point: str | None) -> Column:
    """`point` is the decimal mark to assume where a number could have either, if one is known."""
    cells = [tidied(text) for text in scope.checked(texts)]
    distinct = [cell for cell in dict.fromkeys(cells) if cell.lower() not in _MISSING]
    infinite = {cell: math.inf for cell in distinct if cell.lower() in _INFINITE}
    given = [cell for cell in distinct if cell not in infinite]
    try:
        numbers, unit = _numbers(given, point)
        values = numbers or read_dates(given)
    except ChainOfImagesError as error:
        if error.retryable:  # The run's time is up.
            raise
        raise ChainOfImagesError(f"In the column {name!r}, {error}") from None
    if not values:
        return Column([text.strip() or None for text in texts])
    value_of = dict(zip(given, values, strict=True)) | infinite
    return Column([value_of.get(cell) for cell in cells], unit)


def _numbers(cells: list[str], point: str | None) -> Column:
    """No cells, unless all are numbers in one unit."""
    readings = {mark: values for mark in DECIMAL_MARKS if (values := _all_decimals(cells, mark))}
    units = {unit[0] for cell in cells if (unit := UNIT.search(cell))} if readings else set()
    if not readings or len(units) > 1:
        return Column([])
    if point is None and len(readings) > 1:
        for cell, one, other in zip(cells, *readings.values(), strict=True):
            if one != other:
                raise ChainOfImagesError(
                    f"{cell!r} is ambiguous: it could be {one} or {other}. Write the numbers with "
                    "no thousands separator, and with commas between the columns."
                )
    values = readings.get(point or ".") or next(iter(readings.values()))
    return Column(values, "".join(units))


def _all_decimals(cells: list[str], point: str) -> list[int | float]:
    values = []
    for cell in scope.checked(cells):
        if (value := decimal(cell, point)) is None:
            return []
        values.append(value)
    return values
