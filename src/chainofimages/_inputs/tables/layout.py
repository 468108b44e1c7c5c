"""From a sheet's rows to its header and its data, and from those to a table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._inputs.tables import footers, headers
from chainofimages._inputs.tables.cells import decimal_mark, read_column
from chainofimages._inputs.tables.columns import NotedTable
from chainofimages._inputs.tables.sheet import Row, Sheet
from chainofimages._runtime import scope

_ROWS_FOR_THE_MARK = 1000


def rows_under(header: Sequence[str], rows: Sequence[Row], sheet: Sheet) -> Iterator[Row]:
    """The rows, less any that repeat the header. One with too many cells is an error."""
    names = [name.strip().lower() for name in header]
    for row in scope.checked(rows):
        if len(row.cells) > len(header) and row.width > len(header):
            message = (
                f"{sheet.place(row)} has {row.width} cells, but there are {len(header)} columns."
            )
            if sheet.separator:
                message += f" Put quotes round any cell that holds a {sheet.separator!r}."
            raise ChainOfImagesError(message)
        may_repeat = row.cells[0].strip().lower() == names[0]
        if not (may_repeat and [cell.strip().lower() for cell in row.cells] == names):
            yield row


def check_names(names: Sequence[str], source: object) -> None:
    if twice := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise ChainOfImagesError(f"{source}: two columns are named {twice[0]!r}.")


def table_in(sheet: Sheet) -> NotedTable:
    """No row is lost: whatever is set aside becomes one of the table's notes."""
    if not sheet.rows:
        raise ChainOfImagesError(f"{sheet.source} is empty.")
    start = headers.first_row(sheet.rows)
    names, count = headers.names_of(sheet.rows[start:], sheet.place(sheet.rows[start]))
    check_names(names, sheet.source)
    below = sheet.rows[start + count :]
    point = _decimal_mark(sheet.separator, len(names), below)
    end = footers.end_of_data(below, len(names), point or ".")
    rows = list(rows_under(names, below[:end], sheet))
    if len(names) == 1 and headers.value_columns(rows):
        rows = _with_gaps(rows)

    table = NotedTable()
    table.notes += [f"Above it: {', '.join(row.filled)}" for row in sheet.rows[:start]]
    table.notes += [f"Under it: {', '.join(row.filled)}" for row in below[end:]]
    for index, name in enumerate(names):
        texts = [row.cell(index) for row in scope.checked(rows)]
        if name or any(map(str.strip, texts)):
            unnamed = "value" if len(names) == 1 else f"column {index + 1}"
            _add_column(table, name or unnamed, texts, point, sheet.source)
    return table


def _decimal_mark(separator: str, width: int, rows: Sequence[Row]) -> str | None:
    if not separator or (separator == "," and width > 1):
        return "."
    return decimal_mark(cell for row in rows[:_ROWS_FOR_THE_MARK] for cell in row.cells)


def _with_gaps(rows: list[Row]) -> list[Row]:
    """In one column of values, an empty line is a missing one, unless all are double spaced."""
    steps = {below.line - above.line for above, below in pairwise(rows)}
    if 1 not in steps and len(steps) < 2:
        return rows
    by_line = {row.line: row for row in rows}
    return [by_line.get(line, Row(line, [""])) for line in range(rows[0].line, rows[-1].line + 1)]


def _add_column(
    table: NotedTable, name: str, texts: list[str], point: str | None, source: str
) -> None:
    try:
        cells, unit = read_column(name, texts, point)
    except ChainOfImagesError as error:
        error.args = (f"{source}: {error}",)
        raise
    table.add(name, cells)
    if unit and unit not in name:
        table.notes.append(f"The column {name} is in {unit}.")
