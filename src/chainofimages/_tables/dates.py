"""Dates as people and spreadsheets write them. A month stands for its first day."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time
from itertools import pairwise
from statistics import median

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
_VERSION_OR_SCORE = re.compile(r"\d\d?[-.]\d\d?[-.]\d\d?")
_LAST_SHORT_YEAR = 2035  # A later year in two digits may well be of the last century.
_QUARTER = 92  # days
_LONGEST = 60  # characters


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
