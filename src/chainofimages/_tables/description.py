"""Tables in words, for a model."""

import csv
import io
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from chainofimages._core import scope
from chainofimages._core.errors import LimitError
from chainofimages._core.values import NotedTable, Table
from chainofimages._tables.columns import kind, length

MAX_CHARS = 1_000_000  # of one table that is sent whole
_SHORT_ROWS, _SHORT_CELLS = 50, 400  # A table within both is always sent whole.
_FIRST_ROWS, _MOST_COLUMNS, _MOST_NOTES = 5, 100, 40
_MOST_LISTED = 12  # different values of a column
_LONGEST_CELL, _LONGEST_NOTE = 80, 500


def in_words(
    data: Mapping[str, Table], *, whole: bool, brief: bool = False, or_start: bool = False
) -> str:
    """Each table's name, length, columns, notes and rows.

    Unless `whole`, a long table shows only its first rows. With `brief`, any table does. One that
    is too long to be sent whole is an error, unless `or_start`.
    """
    paragraphs = []
    for name, table in data.items():
        is_short = length(table) <= _SHORT_ROWS and length(table) * len(table) <= _SHORT_CELLS
        is_tiny = is_short and length(table) <= _FIRST_ROWS
        rows = _all_rows(table) if is_tiny or (not brief and (whole or is_short)) else None
        if rows is None and whole and not brief and not or_start:
            raise LimitError(
                f"The table {name!r} is more than {MAX_CHARS:,} characters as text, which is too "
                "long to send. Chart it with DataDrawer, or give the system languages=[VegaLite()]."
            )
        shown = f" It starts:\n{_first_rows(table)}" if rows is None else f"\n{rows}"
        paragraphs.append(f"{_summary(name, table)}{shown}\n")
    return "".join(paragraphs)


def _summary(name: str, table: Table) -> str:
    noted = table if isinstance(table, NotedTable) else NotedTable()
    columns = [
        f"{_cut(column)} ({_about(cells, noted.infinite.get(column, 0))})"
        for column, cells in islice(table.items(), _MOST_COLUMNS)
    ]
    if len(table) > _MOST_COLUMNS:
        columns.append(f"and {len(table) - _MOST_COLUMNS:,} more")
    notes = "".join(f"\n{note:.{_LONGEST_NOTE}}" for note in noted.notes[:_MOST_NOTES])
    return (
        f'The table "{name}" has {length(table):,} rows, and the columns '
        f"{', '.join(columns)}.{notes}"
    )


def _about(cells: Sequence[Any], infinite: int) -> str:
    scope.check()
    given = [cell for cell in cells if cell is not None]
    column_kind = kind(given)
    if column_kind == "text":
        values = dict.fromkeys(given)
        facts = [f"text, {len(values):,} different"]
        if 0 < len(values) <= _MOST_LISTED and len(cells) > _FIRST_ROWS:
            facts[0] += f": {', '.join(repr(_cut(value)) for value in values)}"
    else:
        facts = [f"{column_kind}, from {min(given)} to {max(given)}"]
    if missing := len(cells) - len(given) - infinite:
        facts.append(f"{missing:,} missing")
    if infinite:
        facts.append(f"{infinite:,} infinite")
    return ", ".join(facts)


def _all_rows(table: Table) -> str | None:
    """`None` if they are too long."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(table)
    for row in scope.checked(zip(*table.values(), strict=True)):
        writer.writerow(row)
        if text.tell() > MAX_CHARS:
            return None
    return text.getvalue()


def _first_rows(table: Table) -> str:
    columns = islice(table.items(), _MOST_COLUMNS)
    start = {name: [_cut(cell) for cell in cells[:_FIRST_ROWS]] for name, cells in columns}
    return _all_rows(start) or ""


def _cut(cell: Any) -> Any:
    return cell[:_LONGEST_CELL] if isinstance(cell, str) else cell
