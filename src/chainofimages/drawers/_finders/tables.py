"""Tables in Markdown, CSV or JSON."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby

from chainofimages._core.values import Table
from chainofimages._inputs.cells import number
from chainofimages._inputs.delimited import table_of
from chainofimages._inputs.tables import as_table
from chainofimages.drawers._finders import graphs
from chainofimages.drawers._finders.charts import charts
from chainofimages.drawers._finders.found import TAKEN, Found, Plan, is_ink, lines_of

_RULE = re.compile(r"[\s|+:]*+-[-\s|+:=]*+")
_RECORDS = re.compile(r'\[\s*+\{\s*+"')
_SOURCE = "The table in the question"


def find(text: str) -> Iterator[Found]:
    lines, end = lines_of(text), 0
    found = [each for mark in ("|", "\t", ";", ",", "  ") for each in _blocks(lines, mark)]
    for match in _RECORDS.finditer(text):
        with suppress(ValueError, RecursionError):
            if match.start() >= end:
                rows, end = json.JSONDecoder().raw_decode(text, match.start())
                if len(rows) > 2 and any(type(v) in (int, float) for v in rows[0].values()):
                    found.append(
                        _found(match.start(), end, len(rows), partial(as_table, "JSON", rows))
                    )
    end = 0
    for each in sorted(found, key=lambda each: each.spans[0][0]):
        if each.spans[0][0] >= end:
            end = each.spans[0][1]
            yield each


def _found(start: int, end: int, rows: int, read: Callable[[], Table]) -> Found:
    def plan() -> Plan:
        table = read()
        return graphs.from_table(table) or charts(table)

    return Found([(start, end)], f"a table of {rows:,} rows", plan)


def _cells(line: str, mark: str) -> list[str]:
    line = line.strip(" \r")
    if mark == "|":
        return [
            cell.strip(" *`")
            for cell in re.split(r"(?<!\\)\|", line.removeprefix("|").removesuffix("|"))
        ]
    if mark == "  ":
        return re.split(" {2,}", line)
    return next(
        csv.reader([line[:100_000].replace("\r", "")], delimiter=mark, skipinitialspace=True), []
    )


def _blocks(lines: list[tuple[int, str]], mark: str) -> Iterator[Found]:
    """Lines in a row that have as many cells, under a header of short names."""
    split = [
        (at, line, _cells(line, mark) if mark in line and TAKEN not in line else [])
        for at, line in lines
    ]
    ruled = {at + len(line) + 1 for at, line in lines if _RULE.fullmatch(line)}
    for width, group in groupby(
        (row for row in split if not _RULE.fullmatch(row[1])), lambda row: len(row[2])
    ):
        rows = list(group)
        while (
            rows
            and (rows[0][1].rstrip().endswith((":", "?", ".")) or not _is_header(rows[0][2]))
            and not _has_number(rows[0][2])
        ):
            rows.pop(0)
        while rows and rows[-1][1].rstrip().endswith("?"):
            rows.pop()
        if width < 2 or len(rows) < 3 or not _is_header(rows[0][2]):
            continue
        numeric = any(
            sum(_has_number(row[2][n : n + 1]) for row in rows[1:]) * 2 >= len(rows)
            for n in range(width)
        )
        markdown = mark == "|" and rows[1][0] in ruled and any(len(cell) > 1 for cell in rows[0][2])
        numeric = numeric and not is_ink("".join(row[1] for row in rows))
        if numeric or markdown or graphs.names_edges(rows[0][2]):
            numbered = list(enumerate((cells for _, _, cells in rows), 1))
            read = partial(table_of, numbered, _SOURCE, None if mark == ";" else ".")
            yield _found(rows[0][0], rows[-1][0] + len(rows[-1][1]), len(rows) - 1, read)


def _has_number(cells: list[str]) -> bool:
    return any(
        number(cell.strip().replace("−", "-"), mark) is not None for cell in cells for mark in ".,"
    )


def _is_header(cells: list[str]) -> bool:
    names = [cell.strip() for cell in cells if cell.strip()]
    named = [
        name
        for name in names
        if re.fullmatch(r"\d{4}|[^\W\d][\w ()\[\]%$€£°/.#'-]{0,40}|Q\d", name)
        and len(name.split()) < 6
    ]
    return len(named) == len(names) >= max(len(cells) - 1, 1) and any(
        map(str.isalpha, "".join(names))
    )
