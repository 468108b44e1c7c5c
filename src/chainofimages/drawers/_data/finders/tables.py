"""Tables in Markdown or CSV."""

import csv
import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._tables.columns import is_number
from chainofimages._tables.layout import table_in
from chainofimages._tables.sheet import Row, Sheet
from chainofimages.drawers._data.charts.chart_choice import plan_for
from chainofimages.drawers._data.found import (
    TAKEN,
    FigurePlan,
    Found,
    is_ink,
    lines_of,
    masked,
)

_SEPARATORS = ("|", "\t", ";", ",")
_RULE = re.compile(r"[\s|+:]*+-[-\s|+:=]*+")
_NAME = re.compile(r"\d{4}|[^\W\d][\w ()\[\]%$€£°/.#'-]{0,40}")
_LEAST_ROWS, _MOST_WORDS_IN_A_NAME = 3, 5


class _TextRow(NamedTuple):
    start: int
    text: str
    cells: list[str]


def find(text: str) -> Iterator[Found]:
    for separator in _SEPARATORS:
        for rows in list(_tables(text, separator)) if separator in text else ():
            span = rows[0].start, rows[-1].start + len(rows[-1].text)
            text = masked(text, [span])
            numbered = [Row(number, row.cells) for number, row in enumerate(rows, 1)]
            sheet = Sheet("The table in the question", numbered, ";" if separator == ";" else ",")
            try:
                if len({len(row.cells) for row in rows}) > 1:
                    raise ChainOfImagesError("Its rows differ in length.")
                plan = plan_for(table_in(sheet), text)
            except ChainOfImagesError as error:
                plan = FigurePlan(refusal=str(error))
            yield Found([span], "a table", plan)


def _tables(text: str, separator: str) -> Iterator[list[_TextRow]]:
    """Lines in a row that have the separator, under a header of short names."""
    lines = (
        _TextRow(start, line, _cells(line, separator))
        for start, line in lines_of(text)
        if not _RULE.fullmatch(line)
    )
    for is_a_row, group in groupby(lines, _is_a_row):
        rows = list(group)
        is_headed = is_a_row and len(rows) >= _LEAST_ROWS and _is_header(rows[0].cells)
        if is_headed and _has_a_column_of_numbers(rows):
            yield rows


def _is_a_row(row: _TextRow) -> bool:
    """A sentence above or below may have the separator too."""
    is_a_sentence = row.text.rstrip().endswith((":", "?", "."))
    return len(row.cells) > 1 and (not is_a_sentence or any(map(is_number, row.cells)))


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip(" \r")
    if separator not in line or TAKEN in line:
        return []
    if separator == "|":
        return [
            cell.strip(" *`")
            for cell in re.split(r"(?<!\\)\|", line.removeprefix("|").removesuffix("|"))
        ]
    return next(
        csv.reader([line[:100_000].replace("\r", "")], delimiter=separator, skipinitialspace=True)
    )


def _has_a_column_of_numbers(rows: list[_TextRow]) -> bool:
    columns = zip(*(row.cells for row in rows[1:]), strict=False)
    is_numeric = any(2 * sum(map(is_number, column)) >= len(rows) for column in columns)
    return is_numeric and not is_ink("".join(row.text for row in rows))


def _is_header(cells: list[str]) -> bool:
    names = [cell.strip() for cell in cells if cell.strip()]
    are_names = all(
        _NAME.fullmatch(name) and len(name.split()) <= _MOST_WORDS_IN_A_NAME for name in names
    )
    return (
        are_names and len(names) >= max(len(cells) - 1, 1) and any(map(str.isalpha, "".join(names)))
    )
