"""The rows of a file of questions, each with the place that it came from."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._inputs.delimited import Row, rows_of
from chainofimages._inputs.files import json_lines, opened_text, read_text
from chainofimages.evaluation._questions import libraries
from chainofimages.evaluation._questions.columns import Columns, key_of

_HEADER_ROWS = 30
_IN_A_FOLDER = ("task.json", "metadata.*", "*.jsonl", "*.csv", "*.parquet")

Record = tuple[str, dict[str, Any]]


def files_in(path: Path) -> list[Path]:
    """A BIG-bench task's files, an `imagefolder`'s metadata, Parquet shards, or one data file."""
    if not path.is_dir():
        return [path]
    if levels := sorted(path.glob("*/task.json")):
        return levels
    files = next(filter(None, (sorted(path.glob(pattern)) for pattern in _IN_A_FOLDER)), [])
    if len({re.sub(r"-\d+-of-\d+.*", "", file.name) for file in files}) != 1:
        raise ChainOfImagesError(f"{path} has no task.json or single data file; name the file.")
    return files


def records(
    path: Path, columns: Columns | None = None, header: Sequence[str] = ()
) -> Iterator[Record]:
    """Keys are lower case, letters and digits only. `header` is for a table that has none."""
    for file in files_in(path):
        level = {"group": file.parent.name} if path.is_dir() and file.parent != path else {}
        for place, row in keyed(_rows(file, columns or Columns(), header)):
            yield place, row | level


def keyed(rows: Iterable[Record]) -> Iterator[Record]:
    for place, row in rows:
        if len(found := {key_of(name): value for name, value in row.items()}) != len(row):
            raise ChainOfImagesError(f"{place}: two fields have the same name.")
        yield place, found


def _rows(path: Path, columns: Columns, header: Sequence[str]) -> Iterator[Record]:
    match path.suffix.lower():
        case ".xls" | ".ods":
            raise ChainOfImagesError(f"Cannot read {path}: export it as xlsx, CSV or JSON Lines.")
        case ".parquet":
            return libraries.parquet(path)
        case ".xlsx":
            return _workbook(path, columns)
        case ".json" | ".jsonl" | ".ndjson":
            return json_lines(path) if _is_lines(path) else _json(path)
    return _table(path, columns, header)


def _is_lines(path: Path) -> bool:
    """The name of a JSON file often says otherwise."""
    with opened_text(path) as file:
        first, *more = [*islice(filter(None, map(str.strip, file)), 2)] or ["{}"]
    whole = first.startswith("{") and first.endswith("}")
    return whole and bool(more) if path.suffix.lower() == ".json" else not first.startswith("[")


def _json(path: Path) -> Iterator[Record]:
    try:
        data = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise ChainOfImagesError(f"{path} is not valid JSON: {error}") from error
    examples = data.get("examples") if isinstance(data, dict) else data
    if not isinstance(examples, list):
        raise ChainOfImagesError(f'{path} needs a list of questions, or one under "examples".')
    shared = {"task_prefix": data.get("task_prefix")} if isinstance(data, dict) else {}
    for number, example in enumerate(examples, 1):
        if not isinstance(example, dict):
            raise ChainOfImagesError(f"{path}, example {number}: expected an object.")
        yield f"{path}, example {number}", shared | example


def _workbook(path: Path, columns: Columns) -> Iterator[Record]:
    found = {}
    for title, rows in libraries.sheets(path).items():
        starts = (n for n, (_, cells) in enumerate(rows[:_HEADER_ROWS]) if columns.fit(cells))
        if (start := next(starts, None)) is not None:
            found[title] = rows[start:]
    if len(found) > 1:
        raise ChainOfImagesError(
            f"{path} has questions on the sheets {', '.join(found)}; keep one."
        )
    if not found:
        raise _no_header(path)
    (_, header), *rows = found.popitem()[1]
    return _under(header, rows, f"{path}, row", "")


def _table(path: Path, columns: Columns, fallback: Sequence[str]) -> Iterator[Record]:
    text = read_text(path)
    separator, skip, header = _header(text, columns) or (",", 0, list(fallback))
    if not header:
        raise _no_header(path)
    body = "\n" * skip + "".join(islice(io.StringIO(text), skip, None))
    return _under(header, rows_of(body, separator, path), f"{path}, line", separator)


def _no_header(path: Path) -> ChainOfImagesError:
    return ChainOfImagesError(
        f'{path}: no header with "question" and "answer" in the first {_HEADER_ROWS} rows. If '
        f"yours have other names, {Columns.HOW}"
    )


def _under(header: list[str], rows: Iterable[Row], unit: str, separator: str) -> Iterator[Record]:
    keys = list(map(key_of, header))
    if len(names := list(filter(None, keys))) != len(set(names)):
        raise ChainOfImagesError(f"{unit.rpartition(',')[0]}: two columns have the same name.")
    for line, row in rows:
        place = f"{unit} {line}"
        cells = [cell.rstrip() if "\n" in cell.strip() else cell.strip() for cell in row]
        if list(map(key_of, cells)) == keys:
            continue
        if any(cells[len(header) :]):
            hint = f" Put quotes round any cell that holds a {separator!r}." * bool(separator)
            raise ChainOfImagesError(
                f"{place} has {len(cells)} cells, but there are {len(header)} columns.{hint}"
            )
        cells = [_decimal_comma(cell, place) for cell in cells] if separator == ";" else cells
        yield place, {key: cell for key, cell in zip(keys, cells, strict=False) if key}


def _header(text: str, columns: Columns) -> tuple[str, int, list[str]] | None:
    """The separator, the header's line and its names. Titles and empty rows may stand above."""
    for number, line in enumerate(islice(io.StringIO(text), _HEADER_ROWS), 1):
        for separator in ",;\t|":
            reader = csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True)
            if columns.fit(cells := next(reader, [])):
                return separator, number, cells
    return None


def _decimal_comma(cell: str, place: str) -> str:
    """Spreadsheets that part cells with semicolons write 2.5 as 2,5."""
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell):
        raise ChainOfImagesError(
            f"{place}: {cell!r} is ambiguous. "
            f"Write {cell.replace(',', '')} or {cell.replace(',', '.')}."
        )
    if re.fullmatch(r"-?(\d+|\d{1,3}(\.\d{3})+),\d+", cell):
        return cell.replace(".", "").replace(",", ".")
    return cell
