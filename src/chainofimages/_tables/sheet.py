"""A file's rows of text, before anything is known of what they mean: CSV, and workbooks."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import islice
from typing import Any, NamedTuple

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.text import as_one_fence
from chainofimages._runtime.extras import needs
from chainofimages._tables.columns import Stored, check_cells, is_number

_SEPARATORS = "\t;|,"  # in order of preference, since commas also stand inside numbers
_SAMPLE_LINES = 60
_QUOTED = re.compile(r'(?<![^\n\t;|, ])"(?:[^"]++|"")*+"')
_DECIMAL_COMMA = re.compile(r"-?\d+(?:,\d+)?")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_MAX_UNPACKED = 500 * 2**20
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_ROW_OR_COLUMN = re.compile(rb"<(?:\w+:)?(row|col)\b([^<>]*+)>")
_ATTRIBUTE = re.compile(rb"""(\w++)=["']([^"']*+)""")
# A program that cannot calculate stores 0 for each formula, and asks the next one to do it.
_TO_BE_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")
_LAST_COLUMN = 16_384
_SECTION_END = re.compile(r';(?=(?:[^"]*"[^"]*")*[^"]*$)')
_SCALING = re.compile(r"(?<=[0#?]),++(?![0#?])")  # Each such comma divides by a thousand.
_CONDITION = re.compile(r"\[[<>=]")  # Such a format names the unit of each size of number.
_YEAR = re.compile(r"(?:19|20)\d\d")
_LITERAL = re.compile(r'"[^"]*"|\\.')  # in a number's format, what is shown and changes nothing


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


def read_workbook(content: bytes, path: object, *, with_hidden: bool = False) -> list[Sheet]:
    """Its visible sheets that hold anything. No macro or formula is run."""
    with needs("xlsx"):
        import openpyxl
    try:
        with io.BytesIO(content) as file, zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED:
                raise ValueError(f"it unpacks to more than {_MAX_UNPACKED // 2**20} MiB")
            values = openpyxl.load_workbook(file, read_only=True, data_only=True)
            formulas = openpyxl.load_workbook(file, read_only=True)
            sheets = [
                _sheet(sheet, formulas[sheet.title], archive, path, with_hidden=with_hidden)
                for sheet in values.worksheets
                if sheet.sheet_state == "visible"
            ]
    except ChainOfImagesError:
        raise
    except Exception as error:  # Damage shows as any error of zlib, of XML or of openpyxl.
        raise ChainOfImagesError(f"Cannot read {path} as a workbook: {error}.") from error
    return [sheet for sheet in sheets if sheet.rows]


def _sheet(
    values: Any, formulas: Any, archive: zipfile.ZipFile, path: object, *, with_hidden: bool
) -> Sheet:
    source, xml = f"{path}, sheet {values.title}", archive.read(values._worksheet_path)
    no_values = (None, 0) if _TO_BE_CALCULATED.search(archive.read("xl/workbook.xml")) else (None,)
    values.reset_dimensions()  # Many writers state them wrongly.
    formulas.reset_dimensions()
    rows: dict[int, list[str]] = {}
    count, notes = 0, list[str]()
    for line, (cells, written) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        scope.check()
        count += len(cells)
        check_cells(count, source)
        for cell, formula in zip(cells, written, strict=True):
            if formula.data_type == "f" and cell.value in no_values and cell.data_type == "n":
                raise ChainOfImagesError(
                    f"{source}: the formula in {formula.coordinate} was never calculated. Open the "
                    "workbook in a spreadsheet, and save it again."
                )
        rows[line] = [_shown(cell) for cell in cells]
        if not notes and any(_duration(cell) is not None for cell in cells):
            notes.append("Its durations are in seconds.")
    notes += _fill_merged(rows, xml)
    lines = len(rows)
    if not with_hidden:
        notes += _remove_hidden(rows, xml)
    filled = list(filled_rows(rows.items()))
    width = max((row.width for row in filled), default=0)
    check_cells(width * len(filled), source)
    for row in filled:
        row.cells[:] = map(row.cell, range(width))
    pictures = list(_pictures(archive, values._worksheet_path))
    return Sheet(
        source,
        filled,
        pictures=pictures,
        name=values.title,
        notes=notes,
        hides_rows=len(rows) < lines,
    )


def _shown(cell: Any) -> str:
    value = cell.value
    number_format = _section(cell.number_format, value) if value is not None else ""
    if not number_format:
        return ""
    if (duration := _duration(cell)) is not None:
        return Stored(f"{duration.total_seconds():.15g}")
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, time):
        return value.isoformat("auto" if value.second or value.microsecond else "minutes")
    if type(value) not in (int, float):
        return str(value)
    bare = _LITERAL.sub("", number_format)
    if (commas := _SCALING.search(bare)) and not _CONDITION.search(cell.number_format):
        scaled = f"{value / 1000 ** len(commas[0]):.15g}"
        unit = "".join(filter(str.isalpha, "".join(_LITERAL.findall(number_format))))
        return f"{scaled} {unit}" if unit else Stored(scaled)
    if "%" in bare:
        return Stored(f"{100 * value:.12g}%")
    if re.fullmatch("00+", cell.number_format):  # a code with leading zeros
        return f"{round(value):0{len(cell.number_format)}d}"
    digits = str(int(value)) if value == int(value) and abs(value) < 1e21 else f"{value:.15g}"
    return Stored(f"{digits}%" if "%" in cell.number_format else digits)


def _section(number_format: str, value: object) -> str:
    """The part of a format that shows this value. An empty one hides it, unless it is zero."""
    sections = _SECTION_END.split(number_format)
    if isinstance(value, str):
        return sections[3] if len(sections) > 3 else "@"
    if isinstance(value, int | float) and value <= 0 and not _CONDITION.search(number_format):
        index = 1 if value else 2
        if index < len(sections):
            return sections[index] or ("0" if sections[0] and not value else "")
    return sections[0]


def _duration(cell: Any) -> timedelta | None:
    """A time that is shown with no hours, as mm:ss, is no time of day."""
    if isinstance(cell.value, time) and "h" not in cell.number_format.lower():
        return datetime.combine(datetime.min, cell.value) - datetime.min
    return cell.value if isinstance(cell.value, timedelta) else None


def _remove_hidden(rows: dict[int, list[str]], xml: bytes) -> list[str]:
    """Returns a note on how much is gone. openpyxl does not say it when it streams a sheet."""
    lines, columns, line = 0, set[int](), 0
    for tag in scope.checked(_ROW_OR_COLUMN.finditer(xml)):
        given = dict(_ATTRIBUTE.findall(tag[2]))
        size = float(given.get(b"ht") or given.get(b"width") or 1)
        is_hidden = given.get(b"hidden") in (b"1", b"true") or not size
        if tag[1] == b"row":
            line = int(given.get(b"r", line + 1))
            lines += is_hidden and any(rows.pop(line, ()))
        elif is_hidden:
            columns.update(range(int(given[b"min"]) - 1, min(int(given[b"max"]), _LAST_COLUMN)))
    filled = set[int]()
    for cells in scope.checked(rows.values()) if columns else ():
        filled.update(index for index, cell in enumerate(cells) if cell and index in columns)
        cells[:] = [cell for index, cell in enumerate(cells) if index not in columns]
    if not lines and not filled:
        return []
    return [f"Hidden in the workbook and left out: {lines:,} rows and {len(filled):,} columns."]


def _fill_merged(rows: dict[int, list[str]], xml: bytes) -> list[str]:
    """A merged label belongs to each of its rows, and an amount counts once. Returns a note."""
    from openpyxl.utils import range_boundaries

    last_line, notes = max(rows, default=0), []
    for reference in scope.checked(_MERGED.findall(xml)):
        left, top, _, bottom = range_boundaries(reference.decode())
        value = Row(top, rows.get(top, [])).cell(left - 1)
        if is_number(value) and not (left == 1 and _YEAR.fullmatch(value)):
            if bottom > top:
                notes = ["A number that is merged over several rows stands in the first of them."]
            continue
        for line in range(top + 1, min(bottom, last_line) + 1):
            if any(cells := rows.get(line, [])):
                cells += [""] * (left - len(cells))
                cells[left - 1] = value
    return notes


def _pictures(archive: zipfile.ZipFile, sheet_path: str) -> Iterator[tuple[int, int]]:
    from openpyxl.drawing.spreadsheet_drawing import SpreadsheetDrawing
    from openpyxl.packaging.relationship import get_dependents, get_rels_path
    from openpyxl.xml.functions import fromstring

    if get_rels_path(sheet_path) not in archive.namelist():
        return
    for link in get_dependents(archive, get_rels_path(sheet_path)).find(
        SpreadsheetDrawing._rel_type
    ):
        drawing = SpreadsheetDrawing.from_tree(fromstring(archive.read(link.target)))
        for anchor in (*drawing.oneCellAnchor, *drawing.twoCellAnchor):
            if anchor.pic:
                yield anchor._from.row + 1, anchor._from.col
