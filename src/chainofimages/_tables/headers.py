"""Where a table starts, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise, zip_longest

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._tables.cells import is_date, is_missing, is_value, tidied
from chainofimages._tables.sheet import Row

SAMPLE = 60  # rows that are looked at, to learn what the table's rows are like
_MOST_HEADER_ROWS = 3
_YEAR = re.compile(r"(?:1[89]|20)\d\d")
_BRACKETED = re.compile(r"[(\[].*[)\]]")


def first_row(rows: Sequence[Row]) -> int:
    """The index of the table's own first row. Titles and notes above it are narrower."""
    sample = rows[:SAMPLE]
    widths = Counter(row.width for row in sample if row.width > 1 and not _is_comment(row))
    if not widths:
        return _first_of_one_column(rows)
    width = max(widths, key=lambda width: width * widths[width])
    index = next(n for n, row in enumerate(sample) if row.width >= width and not _is_comment(row))
    start, below = rows[index], rows[index + 1 : SAMPLE]
    if not index or is_set_apart(rows, index):
        return index
    above = rows[index - 1]
    if _surely_names(start, below):
        has_twins = len(set(start.filled)) < len(start.filled)
        return index - 1 if has_twins and len(above.filled) > 1 else index  # headings over those
    if _is_comment(above):  # It may be a header such as "# of items,price".
        return index - 1 if above.width == width else index
    # It may be data, so a narrower row above it is a header with too few names, or more data.
    while index and len(rows[index - 1].filled) > 1 and not is_set_apart(rows, index):
        index -= 1
    return index


def is_set_apart(rows: Sequence[Row], index: int) -> bool:
    """By an empty line above it, in a file that is not double spaced."""
    is_double_spaced = len(rows) > 3 and all(row.gap for row in rows[1:SAMPLE])
    usual_gap = 1 if is_double_spaced else 0
    return rows[index].gap > usual_gap


def second_header(rows: Sequence[Row]) -> Row | None:
    """Among the rows of one table, the first row of another, which an empty line sets apart."""
    gaps = (index for index in range(1, len(rows)) if rows[index].gap and is_set_apart(rows, index))
    for index in islice(gaps, SAMPLE):
        start = index + (len(rows[index].filled) == 1)  # It may have a title.
        if start < len(rows) and _surely_names(rows[start], rows[start + 1 : start + SAMPLE]):
            return rows[index]
    return None


def _surely_names(row: Row, below: Sequence[Row]) -> bool:
    """Whether it has only words or periods, and has them over the columns of numbers."""
    over_values = [row.cell(column) for column in value_columns(below)]
    return any(not is_missing(cell) for cell in over_values) and _names_periods(row, below)


def _is_comment(row: Row) -> bool:
    return bool(re.match(r"\s*#+ ?\w+\W+\w", row.cells[0]))


def _first_of_one_column(rows: Sequence[Row]) -> int:
    """A title shows only by an empty line between it and the column's name."""
    for index, row in enumerate(rows[1:SAMPLE], 1):
        if is_value(row.cells[0]):
            break
        if is_set_apart(rows, index) and _holds_values(0, rows[index + 1 :]):
            return index
    return 0


def names_of(rows: Sequence[Row], place: str) -> tuple[list[str], int]:
    """The columns' names, and how many of the first `rows` hold them."""
    if not _is_header(rows[0], rows[1:SAMPLE], place):
        return [""] * max(row.width for row in rows[:SAMPLE]), 0
    names = [" ".join(cell.split()) for cell in rows[0].cells]
    count = 1
    while count < min(_MOST_HEADER_ROWS, len(rows) - 1):
        if not _continues_header(names, rows[count], rows[count + 1 : SAMPLE]):
            break
        names = _joined(names, rows[count].cells)
        count += 1
    return names, count


def _holds_values(column: int, rows: Sequence[Row]) -> bool:
    """Whether the column is mostly numbers or dates."""
    cells = [cell for row in rows[:SAMPLE] if not is_missing(cell := row.cell(column))]
    return 2 * sum(map(is_value, cells)) > len(cells)


def value_columns(rows: Sequence[Row]) -> list[int]:
    width = max((row.width for row in rows[:SAMPLE]), default=0)
    return [column for column in range(width) if _holds_values(column, rows)]


def _is_period(cell: str) -> bool:
    return bool(_YEAR.fullmatch(tidied(cell))) or is_date(tidied(cell))


def _names_periods(row: Row, below: Sequence[Row]) -> bool:
    """Whether its values are years or dates, over columns that hold something else."""
    columns = [column for column, cell in enumerate(row.cells) if is_value(cell)]
    return all(
        _is_period(row.cells[column])
        and not all(_is_period(r.cell(column)) for r in below[:SAMPLE])
        for column in columns
    )


def _is_header(row: Row, below: Sequence[Row], place: str) -> bool:
    if _names_periods(row, below):  # as it does if it has no value at all
        return True
    if below and not _is_like(row, below):
        return True
    numbers = [int(cell) for cell in row.filled if cell.isdecimal() and cell.isascii()]
    counts_up = len(numbers) > 2 and all(b == a + 1 for a, b in pairwise(numbers))
    if counts_up and not row.cells[0].strip():
        return True
    if counts_up and (numbers[0] == 0 or len(numbers) < len(row.filled)):
        raise ChainOfImagesError(
            f"{place} could be a header or data. Start the table with a header of words."
        )
    return False


def _is_like(row: Row, below: Sequence[Row]) -> bool:
    """Whether it could be one of those rows, and not names such as the sizes 100, 200 and 400."""
    columns = value_columns(below)
    own = [column for column, cell in enumerate(row.cells) if is_value(cell)]
    if any(column not in own and not is_missing(row.cell(column)) for column in columns):
        return False
    alike = [column for column in own if column in columns]
    if len(alike) < 2 or 0 in own or not all(row.cells[n].strip().isdecimal() for n in alike):
        return bool(alike)
    is_a_scale = all(float(row.cells[a]) < float(row.cells[b]) for a, b in pairwise(alike))
    return not is_a_scale or _form(row.cells[0]) in {_form(other.cells[0]) for other in below}


def _form(label: str) -> tuple[bool, ...]:
    """How a label is written. "sensor" is unlike "A", and unlike "s1"."""
    label = label.strip()
    return label.islower(), len(label) == 1, any(map(str.isdigit, label))


def _continues_header(names: Sequence[str], row: Row, below: Sequence[Row]) -> bool:
    """Whether it holds units, or the names under a row of headings. In doubt, it is data."""
    if any(map(is_value, row.filled)):
        return False
    if all(map(_BRACKETED.fullmatch, row.filled)):
        return True
    columns = value_columns(below)
    words = [cell.strip() for column in columns if not is_missing(cell := row.cell(column))]
    if _names_an_index(row, below):
        return True
    if not words or any(word[0] in "<>~" or word[0].isdigit() for word in words):
        return False
    label = row.cells[0].strip()
    if _names_an_index(below[0], below[1:]):
        return True
    if len(words) > 1 and len(set(words)) == 1:  # the same word in place of each value, as ND is
        return False
    has_spans = any(a and b in (a, "") for a, b in pairwise(names))
    return (not label and bool(below[0].cells[0].strip())) or (len(words) > 1 and has_spans)


def _names_an_index(row: Row, below: Sequence[Row]) -> bool:
    """One word over a column of dates, as pandas writes it under a header of several rows."""
    has_dates = bool(below) and all(is_date(tidied(other.cells[0])) for other in below)
    return has_dates and row.width == 1 and row.cells[0].isalpha()


def _joined(headings: Sequence[str], cells: Sequence[str]) -> list[str]:
    """A heading also stands for the unnamed columns to its right."""
    names, heading = [], ""
    for above, cell in zip_longest(headings, cells, fillvalue=""):
        below = "" if is_missing(cell) else cell
        heading = above or (heading if below else "")
        names.append(" ".join((heading if heading == below else f"{heading} {below}").split()))
    return names
