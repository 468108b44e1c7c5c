"""A column of text, as people and spreadsheets write it, read as numbers or dates if it is such."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._inputs.numbers import plain

_MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "nat", "-", "--", "?"))
_MISSING |= {"inf", "-inf", "infinity", "-infinity", "#div/0!", "#value!", "#ref!", "#num!"}
_UNIT = r"(?:[$€£¥₹%]|USD|EUR|GBP)"
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?{_UNIT}? ?(?P<inner>-)?(?P<digits>[\d.,][\d.,' ]*?)"
    rf"(?P<power>[eE][-+]?\d{{1,3}})? ?{_UNIT}?(?P<after>-)?(?(open)\))"
)
_STYLES = {
    point: re.compile(
        rf"(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{2,3}})*[{group}' ]\d{{3}})?"
        rf"(?:[{point}]\d*)?"
    )
    for point, group in (".,", ",.")
}
_SIMPLE = re.compile(r"-?(?:0|[1-9]\d{0,17})")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_NAMED = [f for m in ("%b", "%B") for f in (f"%d {m} %Y", f"{m} %d %Y", f"%d {m} %y", f"{m} %Y")]
_ORDERS = (("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"))


def read_column(name: str, texts: Sequence[str], point: str | None) -> list[Any]:
    """`point` is the decimal mark to assume where a number could have either, if one is known."""
    cells = [text if text.isascii() else plain(text).replace("\u202f", " ") for text in texts]
    cells = [cell.strip() for cell in cells]
    given = list(dict.fromkeys(cell for cell in cells if cell.lower() not in _MISSING))
    values = _numbers(name, given, point) or _dates(name, given)
    if not values:
        return [text.strip() or None for text in texts]
    return list(map(dict(zip(given, values, strict=True)).get, cells))


def decimal_mark(texts: Sequence[str]) -> str | None:
    """The mark that some of these numbers can only be read with, if they agree."""
    marks = [[p for p in _STYLES if number(text, p) is not None] for text in texts]
    only = {found[0] for found in marks if len(found) == 1}
    return only.pop() if len(only) == 1 else None


def number(text: str, point: str = ".") -> float | None:
    if _SIMPLE.fullmatch(text):
        return int(text)
    match = _AMOUNT.fullmatch(text) if len(text) < 60 else None
    if (
        not match
        or not re.search(r"\d", match["digits"])
        or not _STYLES[point].fullmatch(match["digits"])
    ):
        return None
    digits = re.sub(rf"[^\d{point}]", "", match["digits"]).replace(",", ".") + (
        match["power"] or ""
    )
    negative = match["open"] or match["sign"] == "-" or match["inner"] or match["after"]
    return (int(digits) if digits.isdigit() else float(digits)) * (-1 if negative else 1)


def _numbers(name: str, cells: list[str], point: str | None) -> list[Any]:
    if not cells or all(number(cells[0], mark) is None for mark in _STYLES):
        return []
    readings = {mark: [number(cell, mark) for cell in cells] for mark in _STYLES}
    whole = {mark: values for mark, values in readings.items() if None not in values}
    if len(whole) == 2 and whole["."] != whole[","]:
        if point:
            return whole[point]
        cell, one, other = next(
            row for row in zip(cells, *whole.values(), strict=True) if row[1] != row[2]
        )
        raise ChainOfImagesError(
            f"In the column {name!r}, {cell!r} is ambiguous: it could be {one} or {other}. "
            "Write the numbers with no thousands separator, and with commas between the columns."
        )
    return next(iter(whole.values()), [])


def _dates(name: str, cells: list[str]) -> list[Any]:
    readings = [found for order in _ORDERS if (found := _in_order(cells, order))]
    if len(readings) == 2 and readings[0] != readings[1]:
        cell = next(c for c, one, other in zip(cells, *readings, strict=True) if one != other)
        if not re.match(r"\d+\.", cell):  # With full stops, the day always comes first.
            raise ChainOfImagesError(
                f"In the column {name!r}, the date {cell!r} is ambiguous: the day or the month "
                "could come first. Write dates as 2024-01-31."
            )
    if not readings:
        return []
    timed = any(moment.time() != datetime.min.time() or moment.tzinfo for moment in readings[0])
    return [(moment if timed else moment.date()).isoformat() for moment in readings[0]]


def _in_order(cells: list[str], order: tuple[str, ...]) -> list[datetime]:
    formats = [day + time for time in _TIMES for day in ("%Y %m %d", *order, *_NAMED)]

    def read(cell: str) -> datetime:
        if ISO_DATE.fullmatch(cell):
            return datetime.fromisoformat(cell)
        if re.fullmatch(r"\d\d?\.\d\d?\.\d\d?", cell):  # as likely a version as a date
            raise ValueError(cell)
        words = re.sub(r"[-/., ]+", " ", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", cell[:60]))
        for index, form in enumerate(formats):
            with suppress(ValueError):
                moment = datetime.strptime(words, form)
                formats.insert(0, formats.pop(index))  # The next cell is likely the same.
                return moment
        raise ValueError(cell)

    try:
        return list(map(read, cells))
    except ValueError:
        return []


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING
