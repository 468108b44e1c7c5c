"""CSV and the like, as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.replies.fences import as_one_fence
from chainofimages._runtime import scope
from chainofimages._tables.columns import check_cells
from chainofimages._tables.sheet import Sheet, filled_rows

_SEPARATORS = "\t;|,"  # in order of preference, since commas also stand inside numbers
_SAMPLE_LINES, _SAMPLE_CHARS = 60, 10_000
_QUOTED = re.compile(r'(?<![^\n\t;|, ])"(?:[^"]++|"")*+"')
_DECIMAL_COMMA = re.compile(r"-?\d+(?:,\d+)?")


def read_delimited(
    text: str, source: object, is_header: Callable[[Sequence[str]], bool] | None = None
) -> Sheet:
    """With `is_header`, the separator is the one that makes such a row."""
    if fence := as_one_fence(text):  # It was pasted from a chat.
        text = "\n" + fence.body
    text = re.sub(r"\Asep=.\n", "\n", text)  # Excel's hint
    bare = _QUOTED.sub('""', text)
    separator = _of_the_header(text, is_header) if is_header else _separator(_first_lines(bare))
    check_cells(bare.count(separator), source)
    rows = list(filled_rows(_rows(text, separator, source)))
    check_cells(len(rows) * max((row.width for row in rows), default=0), source)
    return Sheet(str(source), rows, separator)


def _first_lines(text: str) -> list[str]:
    return list(islice(filter(str.strip, io.StringIO(text)), _SAMPLE_LINES))


def _of_the_header(text: str, is_header: Callable[[Sequence[str]], bool]) -> str:
    for line in _first_lines(text):
        for separator in reversed(_SEPARATORS):
            rows = csv.reader([line[:_SAMPLE_CHARS]], delimiter=separator, skipinitialspace=True)
            if is_header(next(rows)):
                return separator
    return ","


def _separator(lines: list[str]) -> str:
    has_one_name = lines and "," not in lines[0] and not re.match(r"-?\d", lines[0])
    if has_one_name and all(_DECIMAL_COMMA.fullmatch(line.strip()) for line in lines[1:]):
        return ";"  # It is one column, of numbers such as 2,5.
    return max(_SEPARATORS, key=lambda separator: _regularity(lines, separator))


def _regularity(lines: list[str], separator: str) -> int:
    """How many of the lines have the commonest number of separators, if that is not none."""
    counts = Counter(line.count(separator) for line in lines if separator in line)
    return max(counts.values(), default=0)


def _rows(text: str, separator: str, source: object) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in scope.checked(reader):
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ChainOfImagesError(
            f"{source}, line {line}: a cell is too long, or its quotes do not pair up ({error})."
        ) from error
