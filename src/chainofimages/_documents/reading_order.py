"""Put lines in reading order from their places: columns of prose down, and all else across."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from chainofimages._core.documents import Line, Region

LineRow = list[Line]

_LEAST_BYTES, _LEAST_WORDS = 22, 4  # of a line of prose; a table's cells are shorter
_LEAST_LINES = 3  # of prose, on each side of a gutter
_FULL = 0.6  # of its column's width, which a line of prose fills
_MOSTLY, _PARTLY = 0.6, 0.25  # of the lines on a gutter's two sides, that are prose
_EDGE = 0.005  # of the page's width, within which two lines start at the same place
_MOST_TALLER = 4  # times, that a line may be than another in its row
_MOST_GUTTERS, _DEEPEST = 12, 12


def in_reading_order(lines: Sequence[Line], rotate: int) -> list[Line]:
    """`rotate` is the turn that sets the page upright."""
    upright = [line._replace(region=line.region.turned(rotate)) for line in lines]
    return [line._replace(region=line.region.turned(-rotate)) for line in _ordered(upright)]


def rows_of(lines: Sequence[Line], rotate: int = 0) -> list[LineRow]:
    """Group lines that follow each other side by side, such as a label and its value."""
    rows: list[LineRow] = []
    for line in lines:
        if rows and are_level(rows[-1][-1].region.turned(rotate), line.region.turned(rotate)):
            rows[-1].append(line)
        else:
            rows.append([line])
    return rows


def are_level(one: Region, other: Region) -> bool:
    """Whether two pieces of print are in one row. A far larger one, as a watermark is, is not."""
    overlap = min(one.bottom, other.bottom) - max(one.top, other.top)
    lesser, greater = sorted((one.height, other.height))
    return overlap > lesser / 2 and greater < _MOST_TALLER * lesser


def _rows_across(lines: Sequence[Line]) -> list[LineRow]:
    rows: list[LineRow] = []
    for line in sorted(lines, key=lambda line: line.region.top + line.region.bottom):
        # The shortest stands for its row, or one tall line would join two rows.
        if rows and are_level(min(rows[-1], key=lambda x: x.region.height).region, line.region):
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.region.left) for row in rows]


def _ordered(lines: Sequence[Line], depth: int = 0) -> list[Line]:
    rows = _rows_across(lines)
    columns = max(_columns_in(rows), default=None) if depth < _DEEPEST else None
    if columns is None:
        return [line for row in rows for line in row]
    _, gutter, start, stop = columns
    above, beside, below = (
        [line for row in part for line in row]
        for part in (rows[:start], rows[start:stop], rows[stop:])
    )
    left = [line for line in beside if line.region.left < gutter]
    right = [line for line in beside if line.region.left >= gutter]
    return [line for part in (above, left, right, below) for line in _ordered(part, depth + 1)]


def _columns_in(rows: Sequence[LineRow]) -> Iterator[tuple[int, float, int, int]]:
    """Each run of rows with prose on both sides of a gutter: how much, where, and which rows."""
    starts = Counter(
        round(line.region.left / _EDGE) for row in rows for line in row if _is_long(line)
    )
    for start, _ in starts.most_common(_MOST_GUTTERS):
        gutter = (start - 1.5) * _EDGE
        is_crossed = [
            any(each.region.left < gutter < each.region.right for each in row) for row in rows
        ]
        for crossed, run in groupby(range(len(rows)), is_crossed.__getitem__):
            numbers = list(run)
            if not crossed and (prose := _prose_beside(gutter, [rows[n] for n in numbers])):
                yield prose, gutter, numbers[0], numbers[-1] + 1


def _prose_beside(gutter: float, rows: Sequence[LineRow]) -> int:
    """How many lines of prose adjoin the gutter, or 0 if it rather parts the cells of a table."""
    left, right = list[Line](), list[Line]()
    for row in rows:
        left += [line for line in row if line.region.left < gutter][-1:]
        right += [line for line in row if line.region.left >= gutter][:1]
    counts = [_count_prose(side) for side in (left, right)]
    if min(counts) < _LEAST_LINES:
        return 0
    lesser, greater = sorted((counts[0] / len(left), counts[1] / len(right)))
    return sum(counts) if lesser >= _PARTLY and greater >= _MOSTLY else 0


def _count_prose(lines: Sequence[Line]) -> int:
    widest = max((line.region.width for line in lines), default=0)
    return sum(_is_long(line) and line.region.width >= _FULL * widest for line in lines)


def _is_long(line: Line) -> bool:
    """A script without spaces takes three bytes a letter."""
    size = len(line.text.encode(errors="replace"))
    has_words = len(line.text.split()) >= _LEAST_WORDS or size > 2 * len(line.text)
    return size >= _LEAST_BYTES and has_words
