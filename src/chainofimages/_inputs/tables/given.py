"""The user's `data`: whatever holds a table, as a `Table`."""

import math
import os
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from itertools import islice
from numbers import Integral, Number
from pathlib import Path
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import Table
from chainofimages._inputs.files import read_text
from chainofimages._inputs.tables import workbooks
from chainofimages._inputs.tables.arrow import read_parquet
from chainofimages._inputs.tables.columns import MAX_CELLS, NotedTable, check_cells
from chainofimages._inputs.tables.delimited import read_delimited
from chainofimages._inputs.tables.layout import numbered, table_in
from chainofimages._runtime import scope

SUFFIXES = (".csv", ".tsv", ".parquet", *workbooks.SUFFIXES)
MAX_FILE_BYTES = 200 * 2**20
_KINDS = (
    "a list of numbers or of dictionaries, a dictionary of columns, a pandas or polars frame, or "
    'a CSV, xlsx or Parquet file given as Path("name")'
)


def as_tables(data: Mapping[str, Any] | None) -> dict[str, Table]:
    if data is not None and not isinstance(data, Mapping):
        raise ChainOfImagesError('data must name each table, as in data={"sales": table}.')
    return {str(name): as_table(str(name), given) for name, given in (data or {}).items()}


def as_table(name: str, given: Any) -> NotedTable:
    source = f"The table {name!r}"
    if isinstance(given, os.PathLike):
        given = _file(Path(given))
    columns = given if isinstance(given, NotedTable) else _columns(given, source)
    lengths = set(map(len, columns.values()))
    if len(lengths) > 1:
        raise ChainOfImagesError(f"The columns of {name!r} differ in length: {sorted(lengths)}.")
    if not any(lengths):
        raise ChainOfImagesError(f"{source} has no rows.")
    if isinstance(columns, NotedTable):
        return columns
    check_cells(len(columns) * lengths.pop(), source)
    table = NotedTable()
    for key, column in zip(numbered(list(map(str, columns))), columns.values(), strict=True):
        table.add(key, [_cell(value) for value in scope.checked(column)])
        if any(isinstance(value, timedelta) for value in column):
            table.notes.append(f"The column {key} is in seconds.")
    return table


def _file(path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".json", ".jsonl"):
        raise ChainOfImagesError(
            f"Cannot read {path}. Save it as CSV or xlsx, or load it as a frame."
        )
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise ChainOfImagesError(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MiB.")
    if suffix == ".parquet":
        return read_parquet(path)
    if suffix not in workbooks.SUFFIXES:
        return table_in(read_delimited(read_text(path), path))
    sheets = workbooks.read_workbook(path)
    tables = [sheet for sheet in sheets if any(row.width > 1 for row in sheet.rows)] or sheets
    if not tables:
        raise ChainOfImagesError(f"{path} is empty.")
    if len(tables) > 1:
        raise ChainOfImagesError(
            f"{path} has tables on the sheets {', '.join(repr(sheet.name) for sheet in tables)}. "
            f"Pass one as a frame: pandas.read_excel(path, sheet_name={tables[0].name!r})."
        )
    return table_in(tables[0])


def _columns(given: Any, source: str) -> Mapping[Any, Any]:
    if hasattr(given, "reset_index"):
        return _of_pandas(given, source)
    if type(given).__module__.startswith("polars"):
        frame = given if hasattr(given, "columns") else given.to_frame(given.name or "value")
        return dict(frame.to_dict(as_series=False))
    if isinstance(given, Mapping) and all(map(_is_list, given.values())):
        return {key: list(column) for key, column in given.items()}
    if isinstance(given, Mapping) and all(isinstance(v, Number) for v in given.values()):
        return {"name": list(given), "value": list(given.values())}
    rows = list(islice(scope.checked(given), MAX_CELLS + 1)) if _is_list(given) else None
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in scope.checked(rows) for key in row)
        check_cells(len(keys) * len(rows), source)
        return {key: [row.get(key) for row in scope.checked(rows)] for key in keys}
    if rows is not None and all(row is None or isinstance(row, Number) for row in rows):
        return {"value": rows}
    raise ChainOfImagesError(f"{source} must be {_KINDS}, not {given!r:.60}.")


def _of_pandas(given: Any, source: str) -> Mapping[Any, Any]:
    """A row's label is data too, unless it only counts the rows."""
    frame = given.to_frame(given.name or "value") if given.ndim == 1 else given
    check_cells(frame.size, source)
    counts_rows = frame.index.names == [None] and frame.index.dtype.kind == "i"
    frame = frame.reset_index(drop=counts_rows or frame.index.name in frame.columns)
    frame.columns = numbered(list(map(str, frame.columns)))
    return dict(frame.astype(object).where(frame.notna(), None).to_dict("list"))


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | set)


def _cell(value: Any) -> Any:
    """Plain values only, so that a worker unpickles none of the user's classes."""
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is float:
        return value if math.isfinite(value) else _not_finite(value)
    if type(value).__module__ == "numpy":
        return _cell(
            (value.astype("datetime64[us]") if value.dtype.kind == "M" else value).tolist()
        )
    if isinstance(value, date | time):
        return value.isoformat() if value == value else None  # pandas' NaT is a date too
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Number) and not isinstance(value, complex):
        return _cell(float(value))  # type: ignore[arg-type]
    return f"{value}"


def _not_finite(value: float) -> float | None:
    return None if math.isnan(value) else math.inf
