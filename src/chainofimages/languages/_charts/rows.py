"""A table as a chart's data: a long line is thinned, and filters compare its dates as ISO text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from chainofimages._core.values import Table
from chainofimages._tables.cells import ISO_DATE
from chainofimages._tables.columns import kind, length
from chainofimages.languages._charts.fields import escaped

_COMPARED = re.compile(
    rf"""(datum(?:\.\w++|\[["'][^"']++["']\]))\s*+([<>]=?|[=!]==?)\s*+["']({ISO_DATE.pattern})["']"""
)
_SIGNS = {"equal": "==", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_BUCKETS = 600  # along a thinned line
_MOST_AS_OBJECTS = 20_000  # rows; more go as CSV, which takes a tenth of the memory
_OFFSET = re.compile(r"(?:Z|[-+]\d\d:\d\d)$")


def with_dates(test: Any) -> Any:
    """Vega-Lite would compare a parsed date with that text, and keep no row."""
    if isinstance(test, list):
        return list(map(with_dates, test))
    if isinstance(test, str):
        return _COMPARED.sub(lambda match: _compared(*match.groups()[:3]), test)
    if not isinstance(test, dict) or "timeUnit" in test:
        return test
    bounds = [(sign, test[key]) for key, sign in _SIGNS.items() if key in test]
    bounds += [pair for pair in zip((">=", "<="), test.get("range", ()), strict=False) if pair[1]]
    if bounds and all(isinstance(v, str) and ISO_DATE.fullmatch(v) for _, v in bounds):
        cell = f"datum[{json.dumps(test.get('field'))}]"
        return " && ".join(_compared(cell, *bound) for bound in bounds)
    return {k: with_dates(v) if k in ("and", "or", "not") else v for k, v in test.items()}


def _compared(cell: str, sign: str, date: str) -> str:
    moment = date if len(date) > 10 else f"{date}T00:00:00"  # in local time, as the rows are
    return f"toNumber(toDate({cell})) {sign} toNumber(toDate('{moment}'))"


def table_of(rows: Sequence[Any]) -> dict[str, Sequence[Any]]:
    rows = [row if isinstance(row, dict) else {"data": row} for row in rows]
    names = dict.fromkeys(name for row in rows for name in row) or {"index": None}
    return {name: [row.get(name) for row in rows] for name in names}


def as_data(
    table: Table, names: Iterable[str], kept: Sequence[int] | None = None
) -> dict[str, Any]:
    """The columns of these `names`, in all rows or in those that are `kept`."""
    columns = {
        name: table[name] if kept is None else [table[name][row] for row in kept] for name in names
    }
    kinds = {name: kind(cells) for name, cells in columns.items()}
    for name, cells in columns.items():
        if kinds[name] == "date":  # Times are shown as they were written, and not as UTC.
            columns[name] = [cell and _OFFSET.sub("", cell) for cell in cells]
    rows = zip(*columns.values(), strict=True)
    if length(columns) <= _MOST_AS_OBJECTS:
        return {"values": [dict(zip(columns, row, strict=True)) for row in rows]}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(rows)
    types = {escaped(name): "number" for name in columns if kinds[name] == "number"}
    return {"values": text.getvalue(), "format": {"type": "csv", "parse": types}}


def thinned(table: Table, x: str, y: str, groups: Sequence[str]) -> list[int]:
    xs = table[x]
    lines = dict[str, list[int]]()
    for row in range(len(xs)):
        if xs[row] is not None:
            line = repr([table[name][row] for name in groups]) if groups else ""
            lines.setdefault(line, []).append(row)
    return [
        row
        for rows in lines.values()
        for row in _extremes(sorted(rows, key=xs.__getitem__), table[y])
    ]


def _extremes(rows: list[int], values: Sequence[Any]) -> Iterator[int]:
    """Of each stretch: its lowest and highest, and the first and last of its missing values."""
    size = len(rows) // _BUCKETS + 1
    for start in range(0, len(rows), size):
        bucket = rows[start : start + size]
        given = [row for row in bucket if values[row] is not None]
        missing = [row for row in bucket if values[row] is None]
        kept = {rows[0], rows[-1], *missing[:1], *missing[-1:]}
        if given:
            kept |= {min(given, key=values.__getitem__), max(given, key=values.__getitem__)}
        if given and missing:  # so that the gap is no wider than it really is
            kept |= {given[0], given[-1]}
        yield from (row for row in bucket if row in kept)
