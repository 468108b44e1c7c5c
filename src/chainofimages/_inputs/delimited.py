"""A table in CSV or the like, as people and spreadsheets save it."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, zip_longest

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import Table
from chainofimages._inputs.cells import ISO_DATE, decimal_mark, is_missing, number, read_column

_SEPARATORS = "\t;|,"  # in order of preference, since commas also stand inside numbers
_SAMPLE = 60

Row = tuple[int, list[str]]  # its line, and its cells


def rows_of(text: str, separator: str, source: object) -> list[Row]:
    """The rows that are not empty."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows += [(line, cells)] if any(map(str.strip, cells)) else []
            line = reader.line_num + 1
    except csv.Error as error:
        raise ChainOfImagesError(
            f"{source}, line {line}: a cell is too long, or its quotes do not pair up ({error})."
        ) from error
    return rows


def read_delimited(text: str, source: object) -> Table:
    text = re.sub(r"\Asep=.\n", "\n", text)
    separator = max(_SEPARATORS, key=lambda mark: _regularity(text, mark))
    rows = rows_of(text, separator, source)
    if not rows:
        raise ChainOfImagesError(f"{source} is empty.")
    start = _header_index(rows)
    if separator == "," and start and _is_data(rows[start][1]) and len(rows[start][1]) == 2:
        separator, rows, start = (
            ";",
            rows_of(text, ";", source),
            0,
        )  # one column of numbers like 2,5
    return table_of(
        rows[start:], source, point="." if separator == "," and len(rows[start][1]) > 1 else None
    )


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows have the commonest number of cells, if that is above one."""
    lines = (line[:10_000] for line in islice(io.StringIO(text), _SAMPLE))
    widths = Counter(len(cells) for cells in csv.reader(lines, delimiter=separator) if any(cells))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _header_index(rows: list[Row]) -> int:
    """Titles and notes above the header fill fewer cells than the table's rows do."""
    usual = Counter(_filled(cells) for _, cells in rows[:_SAMPLE]).most_common()
    width = max(filled for filled, count in usual if count == usual[0][1])
    for index, (_, cells) in enumerate(rows):
        unnamed_index = not cells[0].strip() and _filled(cells) == width - 1
        if _filled(cells) >= width or unnamed_index or 1 < _filled(cells) >= width - 1:
            return index
    return 0


def _is_data(cells: Sequence[str]) -> bool:
    given = [cell.strip() for cell in cells if cell.strip()]
    return all(
        ISO_DATE.match(c) or number(c) is not None or number(c, ",") is not None for c in given
    )


def table_of(rows: list[Row], source: object, point: str | None) -> Table:
    """From a header, if there is one, and the rows under it."""
    header = [" ".join(cell.split()) for cell in rows[0][1]]
    if _is_data(header):
        header = ["value"] if len(header) == 1 else [f"column {n + 1}" for n in range(len(header))]
    else:
        rows = [(line, cells) for line, cells in rows[1:] if cells != rows[0][1]]
        if rows and _is_more_header(rows[0][1], rows[1:_SAMPLE]):
            pairs = zip_longest(header, rows.pop(0)[1], fillvalue="")
            header = [" ".join(f"{upper} {lower}".split()) for upper, lower in pairs]
    while len(rows) > 1 and _filled(header) > 1 and _is_footnote(rows[-1][1], rows[-2][1]):
        rows = rows[:-1]
    for line, cells in rows:
        if _filled(cells[len(header) :]):
            raise ChainOfImagesError(
                f"{source}, line {line} has {len(cells)} cells, but there are {len(header)} "
                "columns. Put quotes round any cell that holds the separator."
            )
    texts = [[cells[n] if n < len(cells) else "" for _, cells in rows] for n in range(len(header))]
    named = [
        (name or f"column {n + 1}", texts[n])
        for n, name in enumerate(header)
        if name or _filled(texts[n])
    ]
    if twice := [name for name, count in Counter(name for name, _ in named).items() if count > 1]:
        raise ChainOfImagesError(f"{source}: two columns are named {twice[0]!r}.")
    point = point or decimal_mark([cell.strip() for column in texts for cell in column[:1000]])
    end = len(rows) - (len(rows) > 2 and _is_total(texts, point or "."))
    try:
        return {name: read_column(name, column[:end], point) for name, column in named}
    except ChainOfImagesError as error:
        raise ChainOfImagesError(f"{source}: {error}") from None


def _is_footnote(cells: list[str], above: list[str]) -> bool:
    alone = _filled(cells) == 1 == _filled(cells[:1]) and not _is_data(cells)
    wordy = len(cells) == 1 and len(cells[0].split()) > 3  # With separators, it may be a row.
    return alone and (_is_data(above[:1]) or wordy or ":" in cells[0] or cells[0][0] in "#*")


def _is_more_header(cells: list[str], below: Sequence[Row]) -> bool:
    """Whether these are units, or the names under a row of headings."""
    given = [(n, cell.strip()) for n, cell in enumerate(cells) if cell.strip()]
    if given and all(re.fullmatch(r"[(\[].*[)\]]", cell) for _, cell in given):
        return not _is_data([cell[1:-1] for _, cell in given])
    columns = [(cell, [row[n] for _, row in below if _filled(row[n : n + 1])]) for n, cell in given]
    tops = [cell for cell, column in columns if len(column) > 1 and _is_data(column)]
    return len(tops) > 1 and not any(re.search(r"^\W*\d", top) or is_missing(top) for top in tops)


def _is_total(columns: list[list[str]], point: str) -> bool:
    """Whether the last row only adds up the others, so that nothing is lost without it."""
    named = any(re.fullmatch(r"(?i)\s*(?:grand )?(?:total|sum)s?:?\s*", c[-1]) for c in columns)
    unnamed = (
        len(columns[0]) > 4
        and _filled(columns[0]) == _filled(columns[0][:-1]) == len(columns[0]) - 1
    )
    if not (named or unnamed):
        return False
    values = [[number(cell.strip(), point) for cell in column] for column in columns]
    sums = [(sum(filter(None, v[:-1])), v[-1]) for v in values if v[-1] is not None]
    return bool(sums or named) and all(
        math.isclose(added, stated, rel_tol=1e-3) for added, stated in sums
    )
