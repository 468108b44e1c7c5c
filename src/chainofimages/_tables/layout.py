"""From a sheet's rows to its header and its data, and from those to a table."""

from collections import Counter
from collections.abc import Sequence

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import NotedTable
from chainofimages._runtime import scope
from chainofimages._tables import footers, headers
from chainofimages._tables.cells import Stored, decimal_mark, read_column
from chainofimages._tables.sheet import Row, Sheet

_ROWS_FOR_THE_MARK = 1000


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
    end = footers.end_of_data(below, len(names), point or ".", has_all=not sheet.hides_rows)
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
