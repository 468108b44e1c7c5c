"""Dates as people and spreadsheets write them. A month stands for its first day."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._runtime import scope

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
_LIKE_A_VERSION = re.compile(r"\d\d?\.\d\d?\.\d\d?")
_LONGEST = 60  # characters


def is_date(text: str) -> bool:
    return any(_in_order([text], order) for order in (_DAY_FIRST, _MONTH_FIRST))


def read_dates(cells: Sequence[str]) -> list[str]:
    """In ISO form, if all of them are dates. Two readings are an error."""
    if _are_seasons(cells):
        return []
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
    has_times = any(moment.time() != time() or moment.tzinfo for moment in moments)
    return [(moment if has_times else moment.date()).isoformat() for moment in moments]


def _are_seasons(cells: Sequence[str]) -> bool:
    """As in 2001-02, 2002-03, where each is a pair of years."""
    return len(cells) > 1 and all(
        re.fullmatch(r"\d{4}[-/]\d\d", cell) and int(cell[5:]) == (int(cell[:4]) + 1) % 100
        for cell in cells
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
    if _THREE_PARTS.match(cell) and not _LIKE_A_VERSION.fullmatch(cell):
        for index, form in enumerate(formats):
            with suppress(ValueError):
                moment = datetime.strptime(words, form)
                formats.insert(0, formats.pop(index))
                return moment
    raise ValueError(cell)
