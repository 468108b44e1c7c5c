"""The rows of a file of questions, each with its place, and which of its columns holds what."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from chainofimages import ChainOfImagesError
from chainofimages._runtime.user_files import json_lines, read_text
from chainofimages._tables.columns import is_number, read_column
from chainofimages._tables.given import read_dataset, read_parquet
from chainofimages._tables.layout import check_widths, first_row
from chainofimages._tables.sheet import WORKBOOK_SUFFIXES, Row, Sheet, read_delimited, read_workbook

_USUAL = {
    "question": ("question", "input", "prompt"),
    "answer": ("answer", "target", "label"),
    "answer_index": ("answerindex",),
    "answer_text": ("answertext",),
    "choices": ("choices", "options"),
    "group": ("group", "level", "category"),
    "id": ("id", "questionid", "qid"),
    "transcript": ("transcript",),
    "images": (),
    "data": ("data", "table", "tables"),
}
_IMAGE = re.compile(r"images|image\d*|filename")
# These are never read. But beside one of them, a usual column may not be what it seems.
_RIVALS = {"answer": ("expected", "correctanswer", "groundtruth", "gold")}
_ANSWERS = ("answer_index", "answer_text", "answer")
_IN_A_FOLDER = ("task.json", "metadata.*", "*.jsonl", "*.csv", "*.parquet")
Record = tuple[str, dict[str, Any]]


def key_of(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def is_given(value: object) -> bool:
    return value is not None and not (isinstance(value, str | list) and not value)


class ColumnNames:
    """The names that the user gave, and otherwise the usual ones."""

    HOW = 'name them, as in columns={"question": "text"} or --column question=text.'

    def __init__(self, named: Mapping[str, str | Sequence[str]] | None = None) -> None:
        if unknown := set(named or ()) - _USUAL.keys():
            raise ValueError(f"A column can be {', '.join(_USUAL)}, not {unknown.pop()!r}.")
        self.named: dict[str, list[str]] = {}
        for role, given in (named or {}).items():
            names = [given] if isinstance(given, str) else given
            self.named[role] = [key_of(name) for name in names if name]
        self.taken = {name for names in self.named.values() for name in names}

    def fit(self, header: Iterable[str]) -> bool:
        keys = set(map(key_of, header))
        return all(any(self._names(r, keys) for r in roles) for roles in (["question"], _ANSWERS))

    def _names(self, role: str, keys: Iterable[str]) -> list[str]:
        if role in self.named:
            return [name for name in self.named[role] if name in keys]
        if role in _ANSWERS and self.named.keys() & _ANSWERS:
            return []
        usual = filter(_IMAGE.fullmatch, keys) if role == "images" else _USUAL[role]
        return [name for name in usual if name in keys and name not in self.taken]

    def all(self, role: str, record: Mapping[str, Any]) -> dict[str, Any]:
        return {name: record[name] for name in self._names(role, record) if is_given(record[name])}

    def first(self, role: str, record: Mapping[str, Any]) -> Any:
        return next(iter(self.all(role, record).values()), None)

    def only(self, role: str, record: Mapping[str, Any], place: str) -> list[Any]:
        """The values of the columns that were named, or of the one usual column that is there."""
        found = self.all(role, record)
        if role in self.named or not found:
            return list(found.values())
        rivals = {key: record[key] for key in _RIVALS.get(role, ()) if is_given(record.get(key))}
        candidates = found | rivals
        if len({str(value).strip() for value in candidates.values()}) > 1:
            one, other = list(candidates)[:2]
            raise ChainOfImagesError(
                f"{place}: the columns {one!r} and {other!r} could each be the {role}. Name the "
                f'right one, as in columns={{"{role}": "{one}"}} or --column {role}={one}.'
            )
        return list(found.values())[:1]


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
    path: Path, columns: ColumnNames | None = None, header: Sequence[str] = ()
) -> Iterator[Record]:
    """Keys are lower case, letters and digits only. `header` is for a table that has none."""
    for file in files_in(path):
        level = {"group": file.parent.name} if path.is_dir() and file.parent != path else {}
        for place, row in _keyed(_rows(file, columns or ColumnNames(), header)):
            yield place, row | level


def records_of_dataset(given: Any) -> Iterator[Record]:
    if isinstance(given, Mapping):
        raise TypeError(f"Pass one split of the dataset, from {', '.join(given)}.")
    if not hasattr(given, "with_format"):
        raise TypeError(f"Questions come from a path or a datasets.Dataset, not {given!r:.60}.")
    return _keyed(_numbered(read_dataset(given), "The dataset"))


def _keyed(rows: Iterable[Record]) -> Iterator[Record]:
    for place, row in rows:
        if len(found := {key_of(name): value for name, value in row.items()}) != len(row):
            raise ChainOfImagesError(f"{place}: two fields have the same name.")
        yield place, found


def _numbered(rows: Iterable[dict[str, Any]], source: object) -> Iterator[Record]:
    return ((f"{source}, row {number}", row) for number, row in enumerate(rows, 1))


def _rows(path: Path, columns: ColumnNames, header: Sequence[str]) -> Iterator[Record]:
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods"):
        raise ChainOfImagesError(f"Cannot read {path}: export it as xlsx, CSV or JSON Lines.")
    if suffix == ".parquet":
        return _numbered(read_parquet(path), path)
    if suffix in WORKBOOK_SUFFIXES:
        return _of_sheets(
            read_workbook(path.read_bytes(), path, with_hidden=True),
            path,
            columns,
            header,
        )
    text = read_text(path)
    if suffix not in (".json", ".jsonl", ".ndjson"):
        return _of_sheets([read_delimited(text, path)], path, columns, header)
    return json_lines(text, path) if _is_lines(text, suffix) else _json(text, path)


def _is_lines(text: str, suffix: str) -> bool:
    """The name of a JSON file often says otherwise."""
    first, _, rest = text.strip().partition("\n")
    if suffix == ".json":
        return bool(rest) and first.startswith("{") and first.rstrip().endswith("}")
    return not first.startswith("[")


def _json(text: str, path: Path) -> Iterator[Record]:
    try:
        data = json.loads(text)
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


def _of_sheets(
    sheets: Sequence[Sheet], path: Path, columns: ColumnNames, fallback: Sequence[str]
) -> Iterator[Record]:
    tables = [(sheet, sheet.rows[first_row(sheet.rows) :]) for sheet in sheets if sheet.rows]
    found = [
        (sheet, rows[0].cells, rows[1:]) for sheet, rows in tables if columns.fit(rows[0].cells)
    ]
    if len(found) > 1:
        raise ChainOfImagesError(f"{path} has questions on {len(found)} sheets; keep one.")
    if found:
        return _under(*found[0])
    if fallback and sheets:
        return _under(sheets[0], fallback, sheets[0].rows)
    raise ChainOfImagesError(
        f'{path}: its table does not start with a header that has "question" and "answer". If '
        f"yours have other names, {ColumnNames.HOW}"
    )


def _under(sheet: Sheet, header: Sequence[str], rows: Sequence[Row]) -> Iterator[Record]:
    keys = list(map(key_of, header))
    if twice := [key for key, count in Counter(filter(None, keys)).items() if count > 1]:
        raise ChainOfImagesError(f"{sheet.source}: two columns are named {twice[0]!r}.")
    check_widths(header, rows, sheet)
    width = Row(0, list(header)).width
    lines_with_pictures = {line for line, column in sheet.pictures if column < width}
    for row in rows:
        if list(map(key_of, row.cells)) == keys:  # Files that were joined repeat their header.
            continue
        place = sheet.place(row)
        if row.line in lines_with_pictures:
            raise ChainOfImagesError(
                f"{place} has a picture on it; put its path in an image column instead."
            )
        # The first of several lines keeps its indentation, which ASCII art needs.
        cells = [cell.rstrip() if "\n" in cell.strip() else cell.strip() for cell in row.cells]
        if sheet.separator == ";":
            cells = [
                _with_a_decimal_point(x, place) if "," in x and is_number(x) else x for x in cells
            ]
        yield place, {key: cell for key, cell in zip(keys, cells, strict=False) if key}


def _with_a_decimal_point(cell: str, place: str) -> str:
    """Spreadsheets that part cells with semicolons write 2.5 as 2,5."""
    (value,), unit, doubt = read_column([cell], None)
    if doubt:
        raise ChainOfImagesError(f"{place}: {doubt}")
    return f"{value}{unit}"
