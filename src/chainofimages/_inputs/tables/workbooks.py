"""Excel's workbooks, with each cell as its owner sees it."""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._inputs.tables.columns import check_cells
from chainofimages._inputs.tables.sheet import Row, Sheet
from chainofimages._runtime import scope
from chainofimages._runtime.extras import needs

SUFFIXES = (".xlsx", ".xlsm")
_MAX_UNPACKED = 500 * 2**20
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_LITERAL = re.compile(r'"[^"]*"|\\.')  # in a number's format, what is shown and changes nothing


def read_workbook(path: Path) -> list[Sheet]:
    """Its visible sheets that hold anything. No macro or formula is run."""
    with needs("xlsx"):
        import openpyxl
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED:
                raise ValueError(f"it unpacks to more than {_MAX_UNPACKED // 2**20} MiB")
            values = openpyxl.load_workbook(file, read_only=True, data_only=True)
            formulas = openpyxl.load_workbook(file, read_only=True)
            sheets = [
                _sheet(sheet, formulas[sheet.title], archive, f"{path}, sheet {sheet.title}")
                for sheet in values.worksheets
                if sheet.sheet_state == "visible"
            ]
    except (OSError, ValueError, KeyError, SyntaxError, zipfile.BadZipFile) as error:
        raise ChainOfImagesError(f"Cannot read {path} as a workbook: {error}.") from error
    return [sheet for sheet in sheets if sheet.rows]


def _sheet(values: Any, formulas: Any, archive: zipfile.ZipFile, source: str) -> Sheet:
    values.reset_dimensions()  # Many writers state them wrongly.
    formulas.reset_dimensions()
    rows: dict[int, list[str]] = {}
    count = 0
    for line, (cells, written) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        scope.check()
        count += len(cells)
        check_cells(count, source)
        for cell, formula in zip(cells, written, strict=True):
            if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                raise ChainOfImagesError(
                    f"{source}: the formula in {formula.coordinate} has no stored value. Open the "
                    "workbook in a spreadsheet, and save it again."
                )
        if cells:
            rows[line] = [_shown(cell) for cell in cells]
    _fill_merged(rows, archive.read(values._worksheet_path))
    filled = [Row(line, cells) for line, cells in sorted(rows.items()) if any(cells)]
    return Sheet(source, filled, pictures=list(_pictures(archive, values._worksheet_path)))


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, time):
        return value.isoformat("seconds" if value.second else "minutes")
    if type(value) not in (int, float):
        return str(value)
    if "%" in _LITERAL.sub("", cell.number_format):
        return f"{100 * value:.12g}%"
    if re.fullmatch("00+", cell.number_format):  # a code with leading zeros
        return f"{value:0{len(cell.number_format)}.0f}"
    return f"{value:.15g}%" if "%" in cell.number_format else f"{value:.15g}"


def _fill_merged(rows: dict[int, list[str]], xml: bytes) -> None:
    """A merged cell belongs to each of its rows. openpyxl lists none when it streams a sheet."""
    from openpyxl.utils import range_boundaries

    last_line = max(rows, default=0)
    for reference in scope.checked(_MERGED.findall(xml)):
        left, top, _, bottom = range_boundaries(reference.decode())
        value = Row(top, rows.get(top, [])).cell(left - 1)
        for line in range(top + 1, min(bottom, last_line) + 1):
            if any(cells := rows.get(line, [])):
                cells += [""] * (left - len(cells))
                cells[left - 1] = value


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
