"""The user's `data`: whatever holds a table, as a `Table`, and that in words for a model."""

import csv
import io
import math
import os
from collections.abc import Iterable, Mapping
from datetime import date, time
from itertools import islice
from numbers import Integral, Number
from pathlib import Path
from typing import Any, Literal

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import Table
from chainofimages._inputs.cells import ISO_DATE
from chainofimages._inputs.delimited import read_delimited
from chainofimages._inputs.files import read_text

MAX_CELLS = 10_000_000
MAX_FILE_BYTES = 200 * 2**20
_SHORT_ROWS, _SHORT_CELLS, _FIRST_ROWS = 50, 400, 5
_KINDS = (
    "a list of numbers or of dictionaries, a dictionary of columns, a pandas or polars frame, or "
    "a CSV file's Path"
)


def as_tables(data: Mapping[str, Any] | None) -> dict[str, Table]:
    if data is not None and not isinstance(data, Mapping):
        raise ChainOfImagesError('data must name each table, as in data={"sales": table}.')
    return {str(name): as_table(str(name), given) for name, given in (data or {}).items()}


def as_table(name: str, given: Any) -> Table:
    columns = _columns(name, given)
    if len(lengths := set(map(len, columns.values()))) > 1:
        raise ChainOfImagesError(f"The columns of {name!r} differ in length: {sorted(lengths)}.")
    if not any(lengths):
        raise ChainOfImagesError(f"The table {name!r} has no rows.")
    if len(columns) * lengths.pop() > MAX_CELLS:
        raise ChainOfImagesError(f"The table {name!r} has more than {MAX_CELLS:,} cells.")
    table = {str(key): list(map(_cell, column)) for key, column in columns.items()}
    if len(table) < len(columns):
        raise ChainOfImagesError(f"Two columns of {name!r} have the same name.")
    return table


def _columns(name: str, given: Any) -> Mapping[Any, Any]:
    library = type(given).__module__.partition(".")[0]
    if isinstance(given, os.PathLike):
        return _file(Path(given))
    if hasattr(given, "reset_index"):  # pandas, where a row's label may be data too
        frame = given.to_frame(given.name or "value") if given.ndim == 1 else given
        counts_rows = frame.index.names == [None] and frame.index.dtype.kind == "i"
        frame = frame.reset_index(drop=counts_rows or frame.index.name in frame.columns)
        if not frame.columns.is_unique:
            raise ChainOfImagesError(f"Two columns of {name!r} have the same name.")
        return dict(frame.astype(object).where(frame.notna(), None).to_dict("list"))
    if library == "polars":
        frame = given if hasattr(given, "columns") else given.to_frame(given.name or "value")
        return dict(frame.to_dict(as_series=False))
    if isinstance(given, Mapping) and all(map(_is_list, given.values())):
        return {key: list(column) for key, column in given.items()}
    if isinstance(given, Mapping) and all(isinstance(v, Number) for v in given.values()):
        return {"name": list(given), "value": list(given.values())}
    rows = list(islice(given, MAX_CELLS + 1)) if _is_list(given) else None
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        if len(keys) * len(rows) > MAX_CELLS:
            raise ChainOfImagesError(f"The table {name!r} has more than {MAX_CELLS:,} cells.")
        return {key: [row.get(key) for row in rows] for key in keys}
    if rows is not None and all(row is None or isinstance(row, Number) for row in rows):
        return {"value": rows}
    raise ChainOfImagesError(f"The table {name!r} must be {_KINDS}, not {given!r:.60}.")


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | set)


def _file(path: Path) -> Table:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl"):
        raise ChainOfImagesError(f"{path} is not CSV. Export it as CSV, or load it as a frame.")
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise ChainOfImagesError(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MiB.")
    return read_delimited(read_text(path), path)


def _cell(value: Any) -> Any:
    """Plain values only, so that a worker unpickles none of the user's classes."""
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value).__module__ == "numpy":
        value = (value.astype("datetime64[us]") if value.dtype.kind == "M" else value).tolist()
        return _cell(value)
    if isinstance(value, date | time):
        return value.isoformat() if value == value else None  # pandas' NaT is a date too
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Number) and not isinstance(value, complex):
        return number if math.isfinite(number := float(value)) else None  # type: ignore[arg-type]
    return f"{value}"


def length(table: Table) -> int:
    return len(next(iter(table.values()), ()))


def kind(column: Iterable[Any]) -> Literal["number", "date", "text"]:
    given = [cell for cell in column if cell is not None]
    if given and all(type(cell) in (int, float) for cell in given):
        return "number"
    dates = given and all(isinstance(cell, str) and ISO_DATE.fullmatch(cell) for cell in given)
    return "date" if dates else "text"


def is_long(table: Table) -> bool:
    return length(table) > _SHORT_ROWS or length(table) * len(table) > _SHORT_CELLS


def in_words(data: Mapping[str, Table], *, whole: bool, brief: bool = False) -> str:
    """Each table's name, length, columns and rows.

    Unless `whole`, a long table shows only its first rows. With `brief`, any table does.
    """
    text = io.StringIO()
    for name, table in data.items():
        columns = ", ".join(f"{key} ({kind(column)})" for key, column in table.items())
        rows: Iterable[Iterable[Any]] = zip(*table.values(), strict=True)
        if cut := (brief and length(table) > _FIRST_ROWS) or (is_long(table) and not whole):
            rows = (
                [c[:80] if isinstance(c, str) else c for c in r] for r in islice(rows, _FIRST_ROWS)
            )
        text.write(f'The table "{name}" has {length(table):,} rows, and the columns {columns}.')
        text.write(" It starts:\n" if cut else "\n")
        csv.writer(text, lineterminator="\n").writerows([table, *rows])
        text.write("\n")
    return text.getvalue()
