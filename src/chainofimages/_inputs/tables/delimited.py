"""CSV and the like, as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._inputs.tables.columns import check_cells
from chainofimages._inputs.tables.sheet import Row, Sheet
from chainofimages._replies.fences import as_one_fence
from chainofimages._runtime import scope

_SEPARATORS = "\t;|,"  # in order of preference, since commas also stand inside numbers
_SAMPLE_LINES, _SAMPLE_CHARS = 60, 10_000
_DECIMAL_COMMA = re.compile(r"-?\d+(?:,\d+)?")


def read_delimited(
    text: str, source: object, is_header: Callable[[Sequence[str]], bool] | None = None
) -> Sheet:
    """With `is_header`, the separator is the one that makes such a row."""
    if fence := as_one_fence(text):  # It was pasted from a chat.
        text = "\n" + fence.body
    text = re.sub(r"\Asep=.\n", "\n", text)  # Excel's hint
    lines = (line[:_SAMPLE_CHARS] for line in io.StringIO(text) if line.strip())
    separator = _separator(list(islice(lines, _SAMPLE_LINES)), is_header)
    check_cells(text.count(separator) + text.count("\n"), source)
    return Sheet(str(source), list(_rows(text, separator, source)), separator)


def _separator(lines: list[str], is_header: Callable[[Sequence[str]], bool] | None) -> str:
    if is_header:
        for line in lines:
            for separator in reversed(_SEPARATORS):
                if is_header(next(csv.reader([line], delimiter=separator, skipinitialspace=True))):
                    return separator
        return ","
    has_one_name = lines and "," not in lines[0] and not re.match(r"-?\d", lines[0])
    if has_one_name and all(_DECIMAL_COMMA.fullmatch(line.strip()) for line in lines[1:]):
        return ";"  # It is one column, of numbers such as 2,5.
    return max(_SEPARATORS, key=lambda separator: _regularity(lines, separator))


def _regularity(lines: list[str], separator: str) -> int:
    """How many of the rows have the commonest number of cells, if that is above one."""
    widths = Counter(len(cells) for cells in csv.reader(lines, delimiter=separator))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _rows(text: str, separator: str, source: object) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in scope.checked(reader):
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise ChainOfImagesError(
            f"{source}, line {line}: a cell is too long, or its quotes do not pair up ({error})."
        ) from error
