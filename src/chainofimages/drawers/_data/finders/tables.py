"""Numbers in a question's text: tables in Markdown or CSV, and plain runs."""

import csv
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._tables.columns import is_number, kind, read_column
from chainofimages._tables.layout import table_in
from chainofimages._tables.sheet import Row, Sheet
from chainofimages.drawers._data.charts.chart_choice import plan_for, plan_for_series
from chainofimages.drawers._data.found import (
    TAKEN,
    FigurePlan,
    Found,
    is_ink,
    label_before,
    lines_of,
    masked,
)

_SEPARATORS = ("|", "\t", ";", ",")
_RULE = re.compile(r"[\s|+:]*+-[-\s|+:=]*+")
_NAME = re.compile(r"\d{4}|[^\W\d][\w ()\[\]%$€£°/.#'-]{0,40}")
_LEAST_ROWS, _MOST_WORDS_IN_A_NAME = 3, 5
_LEAST, _LEAST_IN_PROSE = 5, 8
_DIGITS = r"(?:\d++(?:[.,]\d++)*+|\.\d++)(?:[eE][-+]?\d++)?(?:\.(?=[\s,]++[-\d]|\]))?"
_NUMBER = rf"(?:[-+−–]?[$€£]?{_DIGITS}%?|(?i:nan|null|none|n/?a))(?![\w/:(-])"
_RUN = re.compile(
    rf"(?<![\w.,/:-]){_NUMBER}(?:(?:[ \t]*+[,;|]?[ \t]*+\r?\n?[ \t]*+|,? and ){_NUMBER})*+"
)
# An item that is no number, or an ellipsis, with more of the list beyond it.
_BROKEN_AFTER = re.compile(
    r"[ \t]*+[,;]?[ \t]*+(?:\.\.\.|…|(?:\S{1,12}?[ \t]?\S{0,12}?)[,;][ \t]*+[-+]?\d)"
)
_BROKEN_BEFORE = re.compile(
    r"(?:\.\.\.|…|\d[^\s,;]{0,12}[,;] ?[^\s,;]{0,12} ?[^\s,;]{0,12})[,;][ \t]*+\Z"
)
_MOST_SERIES = 24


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


def find_series(text: str) -> Iterator[Found]:
    if runs := [match for match in _RUN.finditer(text) if _is_series(text, match)]:
        counts = {len(_numbers_in(match[0])) for match in runs}
        what = f"{min(counts):,} numbers" if len(counts) == 1 else "numbers"
        try:
            plan = plan_for_series(_table(runs, text))
        except ChainOfImagesError as error:
            plan = FigurePlan(refusal=str(error))
        yield Found([match.span() for match in runs], what, plan)


def _table(runs: list[re.Match[str]], text: str) -> dict[str, list[Any]]:
    if len(runs) > _MOST_SERIES:
        raise ChainOfImagesError(f"There are more than {_MOST_SERIES} runs of them.")
    columns: dict[str, list[Any]] = {}
    for number, run in enumerate(runs, 1):
        before = text[max(run.start() - 50, 0) : run.start()]
        if _BROKEN_AFTER.match(text, run.end()) or _BROKEN_BEFORE.search(before):
            raise ChainOfImagesError("Their list holds something that is no number.")
        unnamed = "value" if len(runs) == 1 else f"series {number}"
        name = label_before(text, run.start()) or unnamed
        if name in columns or name == "index":
            name += f" ({number})"
        columns[name] = read_column(_numbers_in(run[0]), "," if ";" in run[0] else ".").cells
        if kind(columns[name]) != "number":
            raise ChainOfImagesError(f"The numbers of {name!r} are not all written the same way.")
    longest = max(map(len, columns.values()))
    return {name: cells + [None] * (longest - len(cells)) for name, cells in columns.items()}


def _is_series(text: str, run: re.Match[str]) -> bool:
    if len(run[0]) < 2 * _LEAST - 1 or is_ink(run[0]):
        return False
    cells = _numbers_in(run[0])
    set_apart = re.search(r"(?:^|[:=\[\n])\s*$", text[max(run.start() - 9, 0) : run.start()])
    counts_off = cells in ([str(n + first) for n in range(len(cells))] for first in (0, 1))
    return len(cells) >= (_LEAST if set_apart else _LEAST_IN_PROSE) and not counts_off


def _numbers_in(run: str) -> list[str]:
    """A comma parts numbers unless something else does, as in `1,200; 1,350` or `1,5 2,5`."""
    cells = [cell.strip(",") for cell in re.split(r"[\s;|]+", run.replace(" and ", " "))]
    cells = list(filter(None, cells))
    if len(cells) == 1 or any(map(_holds_several, cells)):
        return list(filter(None, ",".join(cells).split(",")))
    return cells


def _holds_several(cell: str) -> bool:
    """Whether it has a comma that can be neither a decimal mark nor one between thousands."""
    is_one_decimal = re.fullmatch(r"-?[\d.]+,\d+", cell)
    return bool(re.search(r"\.\d*,|,\d{1,2},|,\d{4}", cell)) and not is_one_decimal
