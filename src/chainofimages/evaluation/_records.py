"""Rows of a CSV, JSON Lines or BIG-bench file, each with the place that it came from."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._util.files import json_lines, read_text

QUESTION = ("question", "input", "inputs", "prompt", "questions")
ANSWER = ("answer", "target", "targets", "label", "answers", "correctanswer", "expected")
_HEADER_ROWS = 30

Record = tuple[str, dict[str, Any]]


def records(path: Path, columns: Sequence[str] = ()) -> Iterator[Record]:
    """Keys are lower case, letters and digits only. `columns` names a table that has no header."""
    if path.is_dir():
        files = (
            [path / "task.json"] if not any(path.glob("*/task.json")) else path.glob("*/task.json")
        )
        files = (
            [file for file in files if file.exists()]
            or list(path.glob("*.jsonl"))
            or list(path.glob("*.csv"))
        )
        if not files or (len(files) > 1 and files[0].name != "task.json"):
            raise ChainOfImagesError(f"{path} has no task.json or single data file; name the file.")
        for file in sorted(files):
            for place, row in records(file, columns):
                yield place, row | ({"group": file.parent.name} if file.parent != path else {})
        return
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".parquet"):
        raise ChainOfImagesError(f"Cannot read {path}: export it as CSV or JSON Lines.")
    if suffix in (".jsonl", ".ndjson"):
        rows = json_lines(path)
    else:
        rows = _json(path) if suffix == ".json" else _table(path, columns)
    for place, row in rows:
        keyed = {_key(name): value for name, value in row.items()}
        if len(keyed) != len(row):
            raise ChainOfImagesError(f"{place}: two fields have the same name.")
        yield place, keyed


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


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


def _table(path: Path, columns: Sequence[str]) -> Iterator[Record]:
    text = read_text(path)
    separator, skip, header = _header(text) or (",", 0, list(columns))
    if not header:
        raise ChainOfImagesError(
            f'{path}: no header with "question" and "answer" in the first {_HEADER_ROWS} rows.'
        )
    names = [name for name in map(_key, header) if name]
    if len(set(names)) != len(names):
        raise ChainOfImagesError(f"{path}, line {skip}: two columns have the same name.")
    lines = islice(io.StringIO(text), skip, None)
    reader, line = (
        csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True),
        skip + 1,
    )
    try:
        for row in reader:
            place, line = f"{path}, line {line}", skip + reader.line_num + 1
            cells = [cell.strip() for cell in row]
            if not any(cells) or list(map(_key, cells)) == list(map(_key, header)):
                continue
            if any(cells[len(header) :]):
                raise ChainOfImagesError(
                    f"{place} has {len(cells)} cells, but there are {len(header)} columns. "
                    f"Put quotes round any cell that holds a {separator!r}."
                )
            if separator == ";":
                cells = [_decimal_comma(cell, place) for cell in cells]
            yield (
                place,
                {name: cell for name, cell in zip(header, cells, strict=False) if _key(name)},
            )
    except csv.Error as error:
        raise ChainOfImagesError(
            f"{path}, line {line}: a cell is too long, or its quotes do not pair up ({error})."
        ) from error


def _header(text: str) -> tuple[str, int, list[str]] | None:
    """The separator, the header's line and its names. Titles and empty rows may stand above."""
    for number, line in enumerate(islice(io.StringIO(text), _HEADER_ROWS), 1):
        for separator in ",;\t|":
            cells = next(
                csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []
            )
            keys = set(map(_key, cells))
            if keys.intersection(QUESTION) and keys.intersection(ANSWER):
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
