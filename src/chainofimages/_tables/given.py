"""The user's `data`: whatever holds a table as a `Table`, and that in words for a model."""

import csv
import io
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from itertools import islice
from numbers import Integral, Number
from pathlib import Path
from typing import IO, Any

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError, LimitError
from chainofimages._core.values import NotedTable, Table
from chainofimages._runtime.extras import needs
from chainofimages._runtime.user_files import content_of, decoded
from chainofimages._tables.columns import MAX_CELLS, check_cells, kind, length
from chainofimages._tables.layout import numbered, table_in, value_columns
from chainofimages._tables.sheet import WORKBOOK_SUFFIXES, Sheet, read_delimited, read_workbook

_BATCH = 64  # rows in memory at a time, each of which may hold pictures
ArrowRow = dict[str, Any]
SUFFIXES = (".csv", ".tsv", ".parquet", *WORKBOOK_SUFFIXES)
MAX_FILE_BYTES = 200 * 2**20
_PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how each starts
_OTHER_SUFFIXES = (".xls", ".json", ".jsonl")
_KINDS = (
    "a list of numbers or of dictionaries, a dictionary of columns, a pandas or polars frame, or "
    'a CSV, xlsx or Parquet file given as Path("name"), as bytes or as a file object'
)
MAX_CHARS = 1_000_000  # of one table that is sent whole
_SHORT_ROWS, _SHORT_CELLS = 50, 400  # A table within both is always sent whole.
_FIRST_ROWS, _MOST_COLUMNS, _MOST_NOTES = 5, 100, 40
_MOST_LISTED = 12  # different values of a column
_LONGEST_CELL, _LONGEST_NOTE = 80, 500


def read_parquet(path: Path | IO[bytes]) -> Iterator[ArrowRow]:
    with needs("parquet"):
        import pyarrow
        import pyarrow.parquet
    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            check_cells(file.metadata.num_rows * len(file.schema_arrow), path)
            notes = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
            features = notes.get("info", {}).get("features", {})
            yield from _records(file.iter_batches(_BATCH, use_threads=False), features)
    except (OSError, ValueError, pyarrow.ArrowException) as error:
        raise ChainOfImagesError(f"Cannot read {path} as Parquet: {error}") from error


def read_dataset(given: Any) -> Iterator[ArrowRow]:
    """Through Arrow, which gives each picture's bytes without decoding them."""
    features = given.features.to_dict() if given.features else {}
    return _records(given.with_format("arrow").iter(_BATCH), features)


def _records(batches: Iterable[Any], features: Mapping[str, Any]) -> Iterator[ArrowRow]:
    """A `ClassLabel` is stored as a number, which stands for a name."""
    labels = {k: v["names"] for k, v in features.items() if isinstance(v, dict) and "names" in v}
    for batch in batches:
        scope.check()
        names = batch.schema.names
        for cells in zip(*map(_values, batch.columns), strict=True):
            record = dict(zip(names, cells, strict=True))
            for column, named in labels.items():
                number = record[column]
                record[column] = named[number] if number in range(len(named)) else None
            yield record


def _values(column: Any) -> list[Any]:
    """A float32 goes through its shortest spelling. Otherwise 0.1 would be 0.10000000149."""
    import pyarrow

    text = pyarrow.string()
    number = pyarrow.float64()
    if column.type == pyarrow.float32():
        column = column.cast(text).cast(number)
    elif getattr(column.type, "value_type", None) == pyarrow.float32():
        column = column.cast(pyarrow.list_(text)).cast(pyarrow.list_(number))
    values: list[Any] = column.to_pylist()
    return values


def as_tables(data: Mapping[str, Any] | None) -> dict[str, Table]:
    """Each further sheet of a workbook is a table too, as "sales 2024" is beside "sales"."""
    if data is not None and not isinstance(data, Mapping):
        raise ChainOfImagesError('data must name each table, as in data={"sales": table}.')
    tables: dict[str, Table] = {}
    for name, given in (data or {}).items():
        sheets = _in_file(given, str(name)) if _is_file(given) else {"": given}
        for number, (sheet, table) in enumerate(sheets.items()):
            called = f"{name} {sheet}" if number else str(name)
            if called in tables:
                raise ChainOfImagesError(f"Two tables are called {called!r}. Rename one.")
            tables[called] = as_table(called, table)
    return tables


def as_table(name: str, given: Any) -> NotedTable:
    source = f"The table {name!r}"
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


def _is_file(given: object) -> bool:
    if isinstance(given, Mapping) or hasattr(given, "columns"):  # It may have a column "read".
        return False
    return isinstance(given, os.PathLike | bytes | bytearray) or hasattr(given, "read")


def _in_file(given: Any, name: str) -> dict[str, Any]:
    """Its tables, by the names of their sheets. Its first bytes tell its kind."""
    source = given if isinstance(given, os.PathLike) else f"The file of {name!r}"
    try:
        content = content_of(given, MAX_FILE_BYTES)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ChainOfImagesError(f"Cannot open {source}: {reason}.") from error
    if isinstance(content, bytes) and content.startswith(_PARQUET):
        return {"": read_parquet(io.BytesIO(content))}
    if isinstance(content, bytes) and content.startswith(_ZIP):
        return _in_workbook(content, source)
    if str(source).lower().endswith(_OTHER_SUFFIXES) or content[:4] == _OLD_EXCEL:
        raise ChainOfImagesError(
            f"Cannot read {source}. Save it as CSV or xlsx, or load it as a frame."
        )
    if isinstance(content, str):  # It was opened as text, which settles its encoding.
        text = decoded(content.encode(errors="replace"), source, "utf-8")
    else:
        text = decoded(content, source)
    return {"": table_in(read_delimited(text, source))}


def _in_workbook(content: bytes, source: object) -> dict[str, NotedTable]:
    sheets = read_workbook(content, source)
    if not sheets:
        raise ChainOfImagesError(f"{source} is empty.")
    with_tables = [sheet for sheet in sheets if _holds_a_table(sheet)]
    tables = {sheet.name: table_in(sheet) for sheet in with_tables or sheets[:1]}
    if others := [sheet.name for sheet in sheets if sheet.name not in tables]:
        first = next(iter(tables.values()))
        first.notes.append(f"These sheets hold no table, and are left out: {', '.join(others)}.")
    return tables


def _holds_a_table(sheet: Sheet) -> bool:
    """Not so a cover or a page of notes, which has one row, or one column of words."""
    is_wide = sum(row.width > 1 for row in sheet.rows) > 1
    return is_wide or (len(sheet.rows) > 1 and bool(value_columns(sheet.rows[1:])))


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
    counts_rows = frame.index.names == [None] and set(frame.index) == set(range(len(frame)))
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


def in_words(
    data: Mapping[str, Table], *, whole: bool, brief: bool = False, or_start: bool = False
) -> str:
    """Each table's name, length, columns, notes and rows.

    Unless `whole`, a long table shows only its first rows. With `brief`, any table does. One that
    is too long to be sent whole is an error, unless `or_start`.
    """
    paragraphs = []
    for name, table in data.items():
        is_short = length(table) <= _SHORT_ROWS and length(table) * len(table) <= _SHORT_CELLS
        is_tiny = is_short and length(table) <= _FIRST_ROWS
        rows = _all_rows(table) if is_tiny or (not brief and (whole or is_short)) else None
        if rows is None and whole and not brief and not or_start:
            raise LimitError(
                f"The table {name!r} is more than {MAX_CHARS:,} characters as text, which is too "
                "long to send. Chart it with DataDrawer, or give the system languages=[VegaLite()]."
            )
        shown = f" It starts:\n{_first_rows(table)}" if rows is None else f"\n{rows}"
        paragraphs.append(f"{_summary(name, table)}{shown}\n")
    return "".join(paragraphs)


def _summary(name: str, table: Table) -> str:
    noted = table if isinstance(table, NotedTable) else NotedTable()
    columns = [
        f"{_cut(column)} ({_about(cells, noted.infinite.get(column, 0))})"
        for column, cells in islice(table.items(), _MOST_COLUMNS)
    ]
    if len(table) > _MOST_COLUMNS:
        columns.append(f"and {len(table) - _MOST_COLUMNS:,} more")
    notes = "".join(f"\n{note:.{_LONGEST_NOTE}}" for note in noted.notes[:_MOST_NOTES])
    return (
        f'The table "{name}" has {length(table):,} rows, and the columns '
        f"{', '.join(columns)}.{notes}"
    )


def _about(cells: Sequence[Any], infinite: int) -> str:
    scope.check()
    given = [cell for cell in cells if cell is not None]
    column_kind = kind(given)
    if column_kind == "text":
        values = dict.fromkeys(given)
        facts = [f"text, {len(values):,} different"]
        if 0 < len(values) <= _MOST_LISTED and len(cells) > _FIRST_ROWS:
            facts[0] += f": {', '.join(repr(_cut(value)) for value in values)}"
    else:
        facts = [f"{column_kind}, from {min(given)} to {max(given)}"]
    if missing := len(cells) - len(given) - infinite:
        facts.append(f"{missing:,} missing")
    if infinite:
        facts.append(f"{infinite:,} infinite")
    return ", ".join(facts)


def _all_rows(table: Table) -> str | None:
    """`None` if they are too long."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(table)
    for row in scope.checked(zip(*table.values(), strict=True)):
        writer.writerow(row)
        if text.tell() > MAX_CHARS:
            return None
    return text.getvalue()


def _first_rows(table: Table) -> str:
    columns = islice(table.items(), _MOST_COLUMNS)
    start = {name: [_cut(cell) for cell in cells[:_FIRST_ROWS]] for name, cells in columns}
    return _all_rows(start) or ""


def _cut(cell: Any) -> Any:
    return cell[:_LONGEST_CELL] if isinstance(cell, str) else cell
