"""Rows of text, and CSV as people save it, before anything is known of what they mean."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.text import as_one_fence
from chainofimages._tables.columns import check_cells

_SEPARATORS = "\t;|,"  # in order of preference, since commas also stand inside numbers
_SAMPLE_LINES = 60
_QUOTED = re.compile(r'(?<![^\n\t;|, ])"(?:[^"]++|"")*+"')
_DECIMAL_COMMA = re.compile(r"-?\d+(?:,\d+)?")


class Row(NamedTuple):
    line: int
    cells: list[str]
    gap: int = 0  # empty lines above it

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def width(self) -> int:
        """How many cells it has, up to the last one that holds anything."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def filled_rows(numbered: Iterable[tuple[int, list[str]]]) -> Iterator[Row]:
    gap = 0
    for line, cells in numbered:
        if any(map(str.strip, cells)):
            yield Row(line, cells, gap)
            gap = 0
        else:
            gap += 1


class Sheet(NamedTuple):
    source: str  # for messages
    rows: list[Row]  # Empty rows are left out.
    separator: str = ""  # between the cells, if it was text
    pictures: Collection[tuple[int, int]] = ()  # the line and the column at which each one lies
    name: str = ""  # in its workbook
    notes: Sequence[str] = ()  # for a model, on how it was read
    hides_rows: bool = False

    def place(self, row: Row) -> str:
        return f"{self.source}, {'line' if self.separator else 'row'} {row.line}"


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
