"""What stands under a table and is no row of it. That takes clear evidence."""

import re
from collections.abc import Sequence

from chainofimages._tables.cells import is_value, tidied
from chainofimages._tables.headers import SAMPLE, is_set_apart, value_columns
from chainofimages._tables.numbers import decimal
from chainofimages._tables.sheet import Row

_NOTE = re.compile(r"(?i)[#*©]+ ?[^\W\d]+\W+\w|(?:notes?|sources?): ?\w")
_TOTAL = re.compile(r"(?i)(?:grand )?(?:total|sum)s?:?")
_SENTENCE_WORDS = 4  # the least that a note has, unless it says that it is one
_LEAST_ADDED, _LEAST_ADDED_UNNAMED = 2, 4  # rows, since a small sum may come about by chance


def end_of_data(rows: Sequence[Row], width: int, point: str, *, has_all: bool) -> int:
    """The index from which `rows` are notes, or a total of the others.

    Unless the table `has_all` its rows, a total cannot be checked, and its name must do.
    """
    columns = value_columns(rows)
    end = len(rows)
    while end > 1 and _is_note(rows[end - 1], columns, width):
        end -= 1
    for index in range(max(end - SAMPLE, 1), end):
        if is_set_apart(rows, index) and all(_is_prose(row, columns) for row in rows[index:end]):
            end = index
            break
    if end and not has_all and any(map(_TOTAL.fullmatch, rows[end - 1].filled)):
        return end - 1
    if end and _is_total(rows[end - 1], rows[: end - 1], point):
        return end - 1
    return end


def _is_prose(row: Row, value_columns: Sequence[int]) -> bool:
    has_values = any(is_value(row.cell(column)) for column in value_columns)
    is_wordy = len(" ".join(row.filled).split()) >= _SENTENCE_WORDS or _NOTE.match(row.filled[0])
    return bool(value_columns and is_wordy and not has_values)


def _is_note(row: Row, value_columns: Sequence[int], width: int) -> bool:
    text = row.cells[0].strip()
    if row.width > 1:  # Its separators may be its own punctuation.
        return bool(_NOTE.match(text)) and _is_prose(row, value_columns)
    if is_value(text) or (width == 1 and not value_columns):
        return False
    # With its separators and a name in front, it is a row whose values are missing.
    is_no_row = len(row.cells) < width or 0 in value_columns
    return bool(_NOTE.match(text)) or (is_no_row and len(text.split()) >= _SENTENCE_WORDS)


def _is_total(last: Row, others: Sequence[Row], point: str) -> bool:
    is_named = any(map(_TOTAL.fullmatch, last.filled))
    is_unnamed = not last.cells[0].strip() and all(row.cells[0].strip() for row in others)
    if is_named and len(others) >= _LEAST_ADDED:
        return any(_sums(last, others, point))
    if is_unnamed and len(others) >= _LEAST_ADDED_UNNAMED:
        sums = _sums(last, others, point)
        return bool(sums) and all(sums)
    return False


def _sums(last: Row, others: Sequence[Row], point: str) -> list[bool]:
    """For each of its numbers, whether that is the sum of those above, within rounding."""
    found = []
    for column, cell in enumerate(last.cells):
        if stated := decimal(tidied(cell), point):
            added = sum(decimal(tidied(row.cell(column)), point) or 0 for row in others)
            places = len(re.sub(r"\D", "", cell.partition(point)[2]))
            rounding = len(others) * 10**-places / 2 if places else 0
            found.append(abs(added - stated) <= rounding + 1e-9 * abs(stated))
    return found
