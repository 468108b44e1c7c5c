"""Rows of print as text, where a table's cell that runs over several lines stays in one piece."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from chainofimages._core.documents import Line
from chainofimages._inputs.documents.reading_order import LineRow

_LEAST_CELLS = 3  # in a table's row
_TIGHTER = 0.9  # The lines of a cell lie at most this share of the rows' distance apart.


def row_texts(rows: Sequence[LineRow], rotate: int) -> Iterator[tuple[str, list[Line]]]:
    """Each row's text, with the lines that it is made of."""
    upright = [[line._replace(region=line.region.turned(rotate)) for line in row] for row in rows]
    start = 0
    while start < len(rows):
        end = _end_of_row(upright, start)
        head, *others = upright[start:end]
        cells = [[line.text.strip()] for line in head]
        for line in (line for row in others for line in row):
            cells[_cells_above(line, head)[0]].append(line.text.strip())
        text = (" | " if others else " ").join(" ".join(cell) for cell in cells)
        yield text, [line for row in rows[start:end] for line in row]
        start = end


def _end_of_row(rows: Sequence[LineRow], start: int) -> int:
    """Further lines belong to it if they are under its cells, and closer than other rows."""
    head, end = rows[start], start + 1
    if len(head) < _LEAST_CELLS:
        return end
    while end < len(rows) and len(rows[end]) < len(head):
        steps = [_step(*rows[n - 1 : n + 1]) for n in (start + 1, end)]
        if _TIGHTER * steps[1] > steps[0] or not all(_goes_on(line, head) for line in rows[end]):
            break
        end += 1
    # A lone line under the first cell may be a heading, or the start of the next row's label.
    if end == start + 1 or [_cells_above(line, head)[0] for line in rows[start + 1]] == [0]:
        return start + 1
    within = max(_step(*pair) for pair in pairwise(rows[start:end]))
    around = [_step(*rows[n - 1 : n + 1]) for n in (start, end) if 0 < n < len(rows)]
    return end if around and 0 < within < _TIGHTER * min(around) else start + 1


def _goes_on(line: Line, head: LineRow) -> bool:
    """It is under one cell only. A number under a number is another row's."""
    above = _cells_above(line, head)
    return len(above) == 1 and not (_has_digits(line) and _has_digits(head[above[0]]))


def _has_digits(line: Line) -> bool:
    return any(map(str.isdigit, line.text))


def _step(row: LineRow, below: LineRow) -> float:
    return min(line.region.bottom for line in below) - min(line.region.bottom for line in row)


def _cells_above(line: Line, head: LineRow) -> list[int]:
    own, cells = line.region, [cell.region for cell in head]
    return [n for n, cell in enumerate(cells) if cell.left < own.right and own.left < cell.right]
