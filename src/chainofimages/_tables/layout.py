"""From a sheet's rows to its data and its notes, and from those to a table."""

import re
from collections import Counter
from collections.abc import Sequence

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import NotedTable
from chainofimages._tables import headers
from chainofimages._tables.cells import Stored, decimal_mark, is_value, read_column, tidied
from chainofimages._tables.headers import SAMPLE, is_set_apart, value_columns
from chainofimages._tables.numbers import decimal
from chainofimages._tables.sheet import Row, Sheet

_NOTE = re.compile(r"(?i)[#*©]+ ?[^\W\d]+\W+\w|(?:notes?|sources?): ?\w")
_TOTAL = re.compile(r"(?i)(?:grand )?(?:total|sum)s?:?")
_SENTENCE_WORDS = 4  # the least that a note has, unless it says that it is one
_LEAST_ADDED, _LEAST_ADDED_UNNAMED = 2, 4  # rows, since a small sum may come about by chance
_ROWS_FOR_THE_MARK = 1000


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


def check_widths(header: Sequence[str], rows: Sequence[Row], sheet: Sheet) -> None:
    for row in scope.checked(rows):
        if len(row.cells) > len(header) and row.width > len(header):
            raise ChainOfImagesError(
                f"{sheet.place(row)} has {row.width} cells, but there are {len(header)} columns. "
                f"Name each column, and put quotes round any cell that holds a {sheet.separator!r}."
            )


def numbered(names: Sequence[str]) -> list[str]:
    """A second "height" becomes "height 2"."""
    taken, counts, found = set(names), Counter[str](), []
    for name in names:
        counts[name] += 1
        while name and counts[name] > 1 and f"{name} {counts[name]}" in taken:
            counts[name] += 1
        found.append(f"{name} {counts[name]}" if name and counts[name] > 1 else name)
    return found


def table_in(sheet: Sheet) -> NotedTable:
    """No row is lost: whatever is set aside becomes one of the table's notes."""
    if not sheet.rows:
        raise ChainOfImagesError(f"{sheet.source} is empty.")
    start = headers.first_row(sheet.rows)
    names, count = headers.names_of(sheet.rows[start:], sheet.place(sheet.rows[start]))
    below = sheet.rows[start + count :]
    point = _decimal_mark(sheet.separator, len(names), below)
    end = end_of_data(below, len(names), point or ".", has_all=not sheet.hides_rows)
    rows = below[:end]
    if second := headers.second_header(rows):
        raise ChainOfImagesError(
            f"{sheet.place(second)} seems to start a second table. Give each a file of its own."
        )
    check_widths(names, rows, sheet)
    if len(names) == 1 and headers.value_columns(rows):
        rows = _with_gaps(rows)

    table = NotedTable()
    table.notes += [f"Above it: {', '.join(row.filled)}" for row in sheet.rows[:start]]
    table.notes += [f"Under it: {', '.join(row.filled)}" for row in below[end:]]
    table.notes += sheet.notes
    if not count:
        table.notes.append("Its first line looks like the others, so it is a row and no header.")
    unnamed = ["value"] if len(names) == 1 else [f"column {n + 1}" for n in range(len(names))]
    called = numbered([name or other for name, other in zip(names, unnamed, strict=True)])
    for index, name in enumerate(names):
        texts = [row.cell(index) for row in scope.checked(rows)]
        if name or any(map(str.strip, texts)):
            _add_column(table, called[index], texts, point)
    return table


def _decimal_mark(separator: str, width: int, rows: Sequence[Row]) -> str | None:
    if separator == "," and width > 1:
        return "."
    cells = (cell for row in rows[:_ROWS_FOR_THE_MARK] for cell in row.cells)
    typed = (cell for cell in cells if not isinstance(cell, Stored))
    return decimal_mark(typed, usual=None if separator == ";" else ".")


def _with_gaps(rows: list[Row]) -> list[Row]:
    """In one column of values, an empty line is a missing one, unless all are double spaced."""
    if len({row.gap for row in rows[1:]}) < 2 and rows[-1].gap:
        return rows
    filled = rows[:1]
    for row in rows[1:]:
        filled += [*[Row(row.line, [""])] * row.gap, row]
    return filled


def _add_column(table: NotedTable, name: str, texts: list[str], point: str | None) -> None:
    cells, unit, doubt = read_column(texts, point)
    table.add(name, cells)
    if unit and unit not in name:
        table.notes.append(f"The column {name} is in {unit}.")
    if doubt:
        table.notes.append(f"The column {name} stays text, since {doubt}")
