"""From a sheet's rows to a table: where it starts, its columns' names, its data and its notes."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise, zip_longest

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import NotedTable
from chainofimages._tables.columns import (
    Stored,
    decimal_mark,
    is_date,
    is_missing,
    is_value,
    read_column,
    tidied,
)
from chainofimages._tables.numbers import decimal
from chainofimages._tables.sheet import Row, Sheet

SAMPLE = 60  # rows that are looked at, to learn what the table's rows are like
_MOST_HEADER_ROWS = 3
_YEAR = re.compile(r"(?:1[89]|20)\d\d")
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_NOTE = re.compile(r"(?i)[#*©]+ ?[^\W\d]+\W+\w|(?:notes?|sources?): ?\w")
_TOTAL = re.compile(r"(?i)(?:grand )?(?:total|sum)s?:?")
_SENTENCE_WORDS = 4  # the least that a note has, unless it says that it is one
_LEAST_ADDED, _LEAST_ADDED_UNNAMED = 2, 4  # rows, since a small sum may come about by chance
_ROWS_FOR_THE_MARK = 1000
_FAR_LARGER = 10  # times the largest number under it, for a name such as the model 410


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
    largest = {n: max(decimal(tidied(other.cell(n))) or 0 for other in below) for n in alike}
    if all(float(row.cells[n]) > _FAR_LARGER * largest[n] for n in alike):
        return False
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


def end_of_data(rows: Sequence[Row], width: int, point: str, *, has_all: bool) -> int:
    """The index from which `rows` are notes, or a total of the others.

    Unless the table `has_all` its rows, a total cannot be checked, and its name must do.
    """
    columns = value_columns(rows)
    end = len(rows)
    while end > 1 and _is_note(rows[end - 1], columns, width):
        end -= 1
    for index in range(max(end - SAMPLE, 1), end):
        if is_set_apart(rows, index) and all(_is_prose(row, columns) for row in rows[index:end]):
            end = index
            break
    if end and not has_all and any(map(_TOTAL.fullmatch, rows[end - 1].filled)):
        return end - 1
    if end and _is_total(rows[end - 1], rows[: end - 1], point):
        return end - 1
    return end


def _is_prose(row: Row, value_columns: Sequence[int]) -> bool:
    has_values = any(is_value(row.cell(column)) for column in value_columns)
    is_wordy = len(" ".join(row.filled).split()) >= _SENTENCE_WORDS or _NOTE.match(row.filled[0])
    return bool(value_columns and is_wordy and not has_values)


def _is_note(row: Row, value_columns: Sequence[int], width: int) -> bool:
    text = row.cells[0].strip()
    if row.width > 1:  # Its separators may be its own punctuation.
        return bool(_NOTE.match(text)) and _is_prose(row, value_columns)
    if is_value(text) or (width == 1 and not value_columns):
        return False
    # With its separators and a name in front, it is a row whose values are missing.
    is_no_row = len(row.cells) < width or 0 in value_columns
    return bool(_NOTE.match(text)) or (is_no_row and len(text.split()) >= _SENTENCE_WORDS)


def _is_total(last: Row, others: Sequence[Row], point: str) -> bool:
    is_named = any(map(_TOTAL.fullmatch, last.filled))
    is_unnamed = not last.cells[0].strip() and all(row.cells[0].strip() for row in others)
    if is_named and len(others) >= _LEAST_ADDED:
        return any(_sums(last, others, point))
    if is_unnamed and len(others) >= _LEAST_ADDED_UNNAMED:
        sums = _sums(last, others, point)
        return bool(sums) and all(sums)
    return False


def _sums(last: Row, others: Sequence[Row], point: str) -> list[bool]:
    """For each of its numbers, whether that is the sum of those above, within rounding."""
    found = []
    for column, cell in enumerate(last.cells):
        if stated := decimal(tidied(cell), point):
            added = sum(decimal(tidied(row.cell(column)), point) or 0 for row in others)
            places = len(re.sub(r"\D", "", cell.partition(point)[2]))
            rounding = len(others) * 10**-places / 2 if places else 0
            found.append(abs(added - stated) <= rounding + 1e-9 * abs(stated))
    return found


def check_widths(header: Sequence[str], rows: Sequence[Row], sheet: Sheet) -> None:
    for row in scope.checked(rows):
        if len(row.cells) > len(header) and row.width > len(header):
            raise ChainOfImagesError(
                f"{sheet.place(row)} has {row.width} cells, but there are {len(header)} columns. "
                f"Name each column, and put quotes round any cell that holds a {sheet.separator!r}."
            )


def numbered(names: Sequence[str]) -> list[str]:
    """A second "height" becomes "height 2"."""
    taken, counts, found = set(names), Counter[str](), []
    for name in names:
        counts[name] += 1
        while name and counts[name] > 1 and f"{name} {counts[name]}" in taken:
            counts[name] += 1
        found.append(f"{name} {counts[name]}" if name and counts[name] > 1 else name)
    return found


def table_in(sheet: Sheet) -> NotedTable:
    """No row is lost: whatever is set aside becomes one of the table's notes."""
    if not sheet.rows:
        raise ChainOfImagesError(f"{sheet.source} is empty.")
    start = first_row(sheet.rows)
    names, count = names_of(sheet.rows[start:], sheet.place(sheet.rows[start]))
    below = sheet.rows[start + count :]
    point = _decimal_mark(sheet.separator, len(names), below)
    end = end_of_data(below, len(names), point or ".", has_all=not sheet.hides_rows)
    rows = below[:end]
    if second := second_header(rows):
        raise ChainOfImagesError(
            f"{sheet.place(second)} seems to start a second table. Give each a file of its own."
        )
    check_widths(names, rows, sheet)
    if len(names) == 1 and value_columns(rows):
        rows = _with_gaps(rows)

    table = NotedTable()
    table.notes += [f"Above it: {', '.join(row.filled)}" for row in sheet.rows[:start]]
    table.notes += [f"Under it: {', '.join(row.filled)}" for row in below[end:]]
    table.notes += sheet.notes
    if not count:
        table.notes.append("Its first line looks like the others, so it is a row and no header.")
    unnamed = ["value"] if len(names) == 1 else [f"column {n + 1}" for n in range(len(names))]
    called = numbered([name or other for name, other in zip(names, unnamed, strict=True)])
    for index, name in enumerate(names):
        texts = [row.cell(index) for row in scope.checked(rows)]
        if name or any(map(str.strip, texts)):
            _add_column(table, called[index], texts, point)
    return table


def _decimal_mark(separator: str, width: int, rows: Sequence[Row]) -> str | None:
    if separator == "," and width > 1:
        return "."
    cells = (cell for row in rows[:_ROWS_FOR_THE_MARK] for cell in row.cells)
    typed = (cell for cell in cells if not isinstance(cell, Stored))
    return decimal_mark(typed, usual=None if separator == ";" else ".")


def _with_gaps(rows: list[Row]) -> list[Row]:
    """In one column of values, an empty line is a missing one, unless all are double spaced."""
    if len({row.gap for row in rows[1:]}) < 2 and rows[-1].gap:
        return rows
    filled = rows[:1]
    for row in rows[1:]:
        filled += [*[Row(row.line, [""])] * row.gap, row]
    return filled


def _add_column(table: NotedTable, name: str, texts: list[str], point: str | None) -> None:
    cells, unit, doubt = read_column(texts, point)
    table.add(name, cells)
    if unit and unit not in name:
        table.notes.append(f"The column {name} is in {unit}.")
    if doubt:
        table.notes.append(f"The column {name} stays text, since {doubt}")
