"""A table's columns. Text, as people and spreadsheets write it, becomes numbers or dates."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, time
from itertools import pairwise
from statistics import median
from typing import Any, Literal, NamedTuple

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import Table
from chainofimages._tables.numbers import DECIMAL_MARKS, UNIT, decimal, plain

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?")
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_NAMED_DAYS = [f for m in ("%b", "%B") for f in (f"%d {m} %Y", f"{m} %d %Y", f"%d {m} %y")]
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
# Each spelling of a month, and its format once the separators are spaces.
_MONTHS = {
    re.compile(r"[12]\d{3}[-/]\d\d"): "%Y %m",
    re.compile(r"\d\d/[12]\d{3}"): "%m %Y",
    re.compile(r"[A-Za-z]{3}[- /.]+\d{4}"): "%b %Y",
    re.compile(r"[A-Za-z]{4,9}[- ,]+\d{4}"): "%B %Y",
    re.compile(r"[A-Za-z]{3}-\d\d"): "%b %y",
    re.compile(r"\d{4}[- ][A-Za-z]{3}"): "%Y %b",
}
_THREE_PARTS = re.compile(r"\w{1,9}[-/., ]+\w{1,9}[-/., ]+\d")
_VERSION_OR_SCORE = re.compile(r"\d\d?[-.]\d\d?[-.]\d\d?")
_LAST_SHORT_YEAR = 2035  # A later year in two digits may well be of the last century.
_QUARTER = 92  # days
_LONGEST = 60  # characters
SPREADSHEET_ERRORS = frozenset(("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"))
_MISSING = {"", "na", "n/a", "nan", "null", "none", "nat", "-", "--", "?", ".", ".."}
_MISSING |= {error.lower() for error in SPREADSHEET_ERRORS}
_INFINITE = {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
_RANGE = re.compile(r"\d{4}–\d\d")  # of years. A date has a hyphen.
_MARKED_NEGATIVE = re.compile(r"\(.*\)|.*-")  # as accounts write it
_LARGEST_EXACT = 2**53  # A longer whole number is an id, which a chart would round.
_SLIPS = 20  # One cell in so many may be mistyped.
MAX_CELLS = 10_000_000
Kind = Literal["number", "date", "text"]


def is_date(text: str) -> bool:
    return any(_in_order([text], order) for order in (_DAY_FIRST, _MONTH_FIRST))


def read_dates(cells: Sequence[str]) -> list[str]:
    """In ISO form, if all of these different cells are surely dates. Two readings are an error."""
    day_first = _in_order(cells, _DAY_FIRST)
    could_differ = not day_first or any(re.match(r"\d\d?[-/ ]\d", cell) for cell in cells)
    month_first = _in_order(cells, _MONTH_FIRST) if could_differ else day_first
    for cell, one, other in zip(cells, day_first, month_first, strict=False):
        if one != other:
            raise ChainOfImagesError(
                f"the date {cell!r} is ambiguous: the day or the month could come first. "
                "Write dates as 2024-01-31."
            )
    moments = day_first or month_first
    if not moments or _may_be_something_else(cells, moments):
        return []
    has_times = any(moment.time() != time() or moment.tzinfo for moment in moments)
    return [(moment if has_times else moment.date()).isoformat() for moment in moments]


def _may_be_something_else(cells: Sequence[str], moments: Sequence[datetime]) -> bool:
    if all(re.fullmatch(r"\d{4}[-/]\d\d", cell) for cell in cells):
        # Seasons, such as 2001-02 and 2002-03, share neither a year nor a month.
        years, months = {m.year for m in moments}, {m.month for m in moments}
        return len(years) == len(moments) and (len(months) > 1 or len(moments) == 1)
    if all(re.fullmatch(r"[A-Za-z]{3}-(?:0[1-9]|[12]\d|3[01])", cell) for cell in cells):
        # Jan-18 may be a day, unless the column goes month by month.
        steps = [abs((later - earlier).days) for earlier, later in pairwise(moments)]
        return not steps or median(steps) > _QUARTER
    return any(
        moment.year > _LAST_SHORT_YEAR and str(moment.year) not in cell
        for cell, moment in zip(cells, moments, strict=True)
    )


def _in_order(cells: Sequence[str], order: Sequence[str]) -> list[datetime]:
    formats = [day + hour for hour in _TIMES for day in ("%Y %m %d", *order, *_NAMED_DAYS)]
    try:
        return [_moment(cell, formats) for cell in scope.checked(cells)]
    except ValueError:
        return []


def _moment(cell: str, formats: list[str]) -> datetime:
    """The format that fits moves to the front, since the next cell is likely to have it too."""
    if ISO_DATE.fullmatch(cell):
        return datetime.fromisoformat(cell)
    words = re.sub(r"[-/., ]+", " ", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", cell[:_LONGEST]))
    for spelling, form in _MONTHS.items():
        if spelling.fullmatch(cell):
            return datetime.strptime(words, form)
    if _THREE_PARTS.match(cell) and not _VERSION_OR_SCORE.fullmatch(cell):
        for index, form in enumerate(formats):
            with suppress(ValueError):
                moment = datetime.strptime(words, form)
                formats.insert(0, formats.pop(index))
                return moment
    raise ValueError(cell)


class Stored(str):
    """A number that a workbook holds as one. Its decimal mark is a point, whatever the text's."""

    __slots__ = ()


class Column(NamedTuple):
    cells: list[Any]
    unit: str = ""  # a sign or a currency that was written beside each number
    doubt: str = ""  # why it stays text, though it looks like numbers or dates


def tidied(text: str) -> str:
    return (text if text.isascii() else plain(text).replace("\u202f", " ")).strip()


def is_missing(text: str) -> bool:
    return tidied(text).lower() in _MISSING


def is_number(text: str) -> bool:
    return any(decimal(tidied(text), mark) is not None for mark in DECIMAL_MARKS)


def is_value(text: str) -> bool:
    """Whether it is a number or a date, as no name of a column usually is."""
    return is_number(text) or is_date(tidied(text))


def decimal_mark(texts: Iterable[str], usual: str | None = None) -> str | None:
    """The mark that some of these numbers can only be read with, if they agree.

    Among several that have two readings, one odd cell may be a slip. It proves only the `usual`.
    """
    needing, either = Counter[str](), 0
    for text in texts:
        readings = {mark: decimal(tidied(text), mark) for mark in DECIMAL_MARKS}
        marks = [mark for mark, value in readings.items() if value is not None]
        if len(marks) == 1:
            needing.update(marks)
        else:
            either += len(set(readings.values())) > 1
    if len(needing) != 1:
        return None
    mark, count = needing.popitem()
    may_be_a_slip = either > 1 and count <= max(1, either / _SLIPS)
    return None if may_be_a_slip and mark != usual else mark


def read_column(texts: Sequence[str], point: str | None) -> Column:
    """`point` is the decimal mark to assume where a number could have either, if one is known."""
    stored = {text: decimal(text) for text in texts if isinstance(text, Stored)}
    typed = dict.fromkeys(text for text in scope.checked(texts) if not isinstance(text, Stored))
    cells = {text: tidied(text) for text in typed if not is_missing(text)}
    infinite = {cell: math.inf for cell in cells.values() if cell.lower() in _INFINITE}
    given = [cell for cell in dict.fromkeys(cells.values()) if cell not in infinite]
    values: Sequence[Any]
    try:
        values = _numbers(given, point)
        numbers = [*stored.items(), *zip(given, values, strict=False)]
        if not numbers and not any(map(_RANGE.fullmatch, cells)):
            values = read_dates(given)
    except ChainOfImagesError as error:
        if error.retryable:  # The run's time is up.
            raise
        return Column([text.strip() or None for text in texts], doubt=str(error))
    units = {unit[0] for cell, _ in numbers if (unit := UNIT.search(cell))}
    if len(values) < len(given) or not (values or stored) or not _are_amounts(numbers, units):
        return Column([text.strip() or None for text in texts])
    value_of = dict(zip(given, values, strict=True)) | infinite
    return Column(
        [stored[t] if isinstance(t, Stored) else value_of.get(cells.get(t, "")) for t in texts],
        "".join(units),
    )


def _numbers(cells: list[str], point: str | None) -> list[int | float]:
    """None, unless all are numbers."""
    readings = {mark: values for mark in DECIMAL_MARKS if (values := _all_decimals(cells, mark))}
    if not readings:
        return []
    if (mark := point if point in readings else decimal_mark(cells)) in readings:
        return readings[mark]
    for cell in cells:
        one, other = (decimal(cell, mark) for mark in DECIMAL_MARKS)
        if one != other and None not in (one, other):
            raise ChainOfImagesError(
                f"{cell!r} is ambiguous: it could be {one} or {other}. Check the column for a "
                "misplaced mark, or write it with no thousands separator."
            )
    return next(iter(readings.values()))


def _are_amounts(numbers: Sequence[tuple[str, Any]], units: set[str]) -> bool:
    """Whether these cells, each with its value, lose nothing by becoming numbers."""
    if len(units) > 1 or any(type(n) is int and abs(n) > _LARGEST_EXACT for _, n in numbers):
        return False
    if units:  # A bare 0.25 among percentages may be a share.
        return units != {"%"} or all("%" in cell or not value for cell, value in numbers)
    marked = [cell for cell, _ in numbers if _MARKED_NEGATIVE.fullmatch(cell)]
    is_an_account = len(marked) < len(numbers) and any(set(cell) & set(".,") for cell, _ in numbers)
    if marked and not is_an_account:  # They may be ranks such as (7), or years such as 2013-.
        return False
    # Sections and versions, such as 1.1 and 1.10, differ only in their last zeros.
    endings = {(value, re.split("[.,]", cell)[-1]) for cell, value in numbers if value % 1}
    return len(endings) == len({value for value, _ in endings})


def _all_decimals(cells: list[str], point: str) -> list[int | float]:
    values = []
    for cell in scope.checked(cells):
        if (value := decimal(cell, point)) is None:
            return []
        values.append(value)
    return values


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
