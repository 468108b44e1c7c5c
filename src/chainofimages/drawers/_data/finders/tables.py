"""Tables in Markdown, CSV or JSON."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import NamedTuple

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import Table
from chainofimages._tables.cells import is_number
from chainofimages._tables.given import as_table
from chainofimages._tables.layout import table_in
from chainofimages._tables.sheet import Row, Sheet
from chainofimages.drawers._data.charts.chart_choice import plan_for
from chainofimages.drawers._data.found import (
    TAKEN,
    FigurePlan,
    Found,
    Span,
    is_ink,
    lines_of,
    masked,
)
from chainofimages.drawers._data.graphs.graph import names_edges

_SEPARATORS = ("|", "\t", ";", ",", "  ")
_RULE = re.compile(r"[\s|+:]*+-[-\s|+:=]*+")
_RECORDS = re.compile(r'\[\s*+\{\s*+"')
_NAME = re.compile(r"\d{4}|[^\W\d][\w ()\[\]%$€£°/.#'-]{0,40}")
_LEAST_ROWS, _MOST_WORDS_IN_A_NAME = 3, 5


class _Candidate(NamedTuple):
    span: Span
    read: Callable[[], Table]
    is_whole: bool = True


class _TextRow(NamedTuple):
    start: int
    text: str
    cells: list[str]


def find(text: str) -> Iterator[Found]:
    lines = lines_of(text)
    candidates = [
        *_in_json(text),
        *(each for mark in _SEPARATORS if mark in text for each in _delimited(lines, mark)),
    ]
    apart: list[_Candidate] = []
    for candidate in sorted(candidates, key=lambda each: each.span[0]):
        if not apart or candidate.span[0] >= apart[-1].span[1]:
            apart.append(candidate)
    question = masked(text, (candidate.span for candidate in apart))
    for span, read, is_whole in apart:
        try:
            if not is_whole:
                raise ChainOfImagesError("Its rows differ in length.")
            plan = plan_for(read(), question)
        except ChainOfImagesError as error:
            plan = FigurePlan(refusal=str(error))
        yield Found([span], "a table", plan)


def _in_json(text: str) -> Iterator[_Candidate]:
    end = 0
    for match in _RECORDS.finditer(text):
        with suppress(ValueError, RecursionError):
            if match.start() >= end:
                rows, end = json.JSONDecoder().raw_decode(text, match.start())
                has_numbers = any(type(value) in (int, float) for value in rows[0].values())
                if has_numbers and len(rows) >= _LEAST_ROWS:
                    yield _Candidate((match.start(), end), partial(as_table, "JSON", rows))


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip(" \r")
    if separator not in line or TAKEN in line:
        return []
    if separator == "|":
        return [
            cell.strip(" *`")
            for cell in re.split(r"(?<!\\)\|", line.removeprefix("|").removesuffix("|"))
        ]
    if separator == "  ":
        return re.split(" {2,}", line)
    return next(
        csv.reader([line[:100_000].replace("\r", "")], delimiter=separator, skipinitialspace=True)
    )


def _delimited(lines: list[tuple[int, str]], separator: str) -> Iterator[_Candidate]:
    """Lines in a row that have the separator, under a header of short names."""
    after_a_rule = {start + len(line) + 1 for start, line in lines if _RULE.fullmatch(line)}
    split = (
        _TextRow(start, line, _cells(line, separator))
        for start, line in lines
        if not _RULE.fullmatch(line)
    )
    for has_cells, group in groupby(split, lambda line: len(line.cells) > 1):
        rows = _without_prose(list(group)) if has_cells else []
        if len(rows) < _LEAST_ROWS or not _is_header(rows[0].cells):
            continue
        header, body = rows[0].cells, rows[1:]
        is_markdown = (
            separator == "|"
            and body[0].start in after_a_rule
            and any(len(cell) > 1 for cell in header)
        )
        if is_markdown or names_edges(header) or _has_a_column_of_numbers(rows):
            numbered = [Row(number, row.cells) for number, row in enumerate(rows, 1)]
            sheet = Sheet("The table in the question", numbered, ";" if separator == ";" else ",")
            span = rows[0].start, rows[-1].start + len(rows[-1].text)
            yield _Candidate(
                span, partial(table_in, sheet), all(len(row.cells) == len(header) for row in body)
            )


def _without_prose(rows: list[_TextRow]) -> list[_TextRow]:
    """A sentence above or below may have the separator too."""
    start = 0
    end = len(rows)
    while start < end and _is_above_a_table(rows[start]):
        start += 1
    while end > start and _is_below_a_table(rows[end - 1]):
        end -= 1
    return rows[start:end]


def _is_above_a_table(row: _TextRow) -> bool:
    if _is_a_sentence(row.text):
        return True
    return not _is_header(row.cells) and not any(map(is_number, row.cells))


def _is_below_a_table(row: _TextRow) -> bool:
    return _is_a_sentence(row.text) and not any(map(is_number, row.cells))


def _is_a_sentence(line: str) -> bool:
    return line.rstrip().endswith((":", "?", "."))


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
