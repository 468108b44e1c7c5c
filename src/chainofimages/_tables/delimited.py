"""CSV and the like, as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.replies.fences import as_one_fence
from chainofimages._runtime import scope
from chainofimages._tables.columns import check_cells
from chainofimages._tables.sheet import Sheet, filled_rows

_SEPARATORS = "\t;|,"  # in order of preference, since commas also stand inside numbers
_SAMPLE_LINES = 60
_QUOTED = re.compile(r'(?<![^\n\t;|, ])"(?:[^"]++|"")*+"')
_DECIMAL_COMMA = re.compile(r"-?\d+(?:,\d+)?")


def read_delimited(text: str, source: object) -> Sheet:
    if fence := as_one_fence(text):  # It was pasted from a chat.
        text = "\n" + fence.body
    text = re.sub(r"\Asep=.\n", "\n", text)  # Excel's hint
    bare = _QUOTED.sub('""', text)
    separator = _separator(list(islice(filter(str.strip, io.StringIO(bare)), _SAMPLE_LINES)))
    check_cells(bare.count(separator), source)
    rows = list(filled_rows(_rows(text, separator, source)))
    check_cells(len(rows) * max((row.width for row in rows), default=0), source)
    return Sheet(str(source), rows, separator)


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
