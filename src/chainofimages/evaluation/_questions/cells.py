"""What a row's cells hold: its choices, which of them its answer names, its images and tables.

A question keeps only paths, so that ten thousand of them hold no pixels. An embedded picture is
written to a temporary folder, which lasts as long as the process.
"""

import ast
import base64
import hashlib
import json
import math
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

from chainofimages import ChainOfImagesError, ImageLike
from chainofimages._core.errors import excerpt
from chainofimages._documents.sources import bytes_of, is_attachment, is_path, open_header
from chainofimages._tables.columns import SPREADSHEET_ERRORS
from chainofimages._tables.given import as_tables
from chainofimages.evaluation._questions.records import ColumnNames
from chainofimages.evaluation._task import Question, normal

_CHOICE_COLUMN = re.compile(r"(?:choice|option)(?:(\d\d?)|([a-r]))")
_BASE64 = re.compile(r"(?:data:[\w/.+-]+;base64,)?([A-Za-z0-9+/\r\n]{60,}={0,2})\s*")
_NAMES_A_PICTURE = re.compile(r"(?i)[^\n]{1,300}\.(?:png|jpe?g|gif|webp|bmp|tiff?|avif|heic|pdf)")


class Choices(NamedTuple):
    place: str
    named: dict[str, str]  # under the names that the file's columns or positions give them
    answers: Sequence[str]
    way: str  # the role of the column that the answers came from


def text_in(value: object, place: str, what: str) -> str:
    """A cell as text. The first of several lines keeps its indentation, which ASCII art needs."""
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, str) and value.strip() in SPREADSHEET_ERRORS:
        raise ChainOfImagesError(f"{place}: the {what} is a spreadsheet's error, {value.strip()}.")
    number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    if not number and not (isinstance(value, str) and value.strip()):
        problem = "is missing" if value in (None, "") else "must be text or a number"
        raise ChainOfImagesError(f"{place}: the {what} {problem}.")
    text = re.sub(r"\A\s*\n", "", str(value).replace("\r\n", "\n")).rstrip()
    return text if "\n" in text else text.strip()


def listed_in(cell: object) -> Any:
    """A list or dictionary inside a cell, as JSON or pandas writes it."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
                return read(cell)
    return None


def choices_of(place: str, record: dict[str, Any], listed: Any) -> dict[str, str]:
    if listed in ("[]", "{}"):  # an open question among others
        return {}
    found = _in_columns(place, record) if listed is None else _in_one_cell(place, listed)
    if len(found) > len(ascii_uppercase):
        raise ChainOfImagesError(f"{place}: a question may have at most 26 choices.")
    return found


def _in_columns(place: str, record: dict[str, Any]) -> dict[str, str]:
    named = {m[1] or m[2]: v for k, v in record.items() if (m := _CHOICE_COLUMN.fullmatch(k))}
    if not named and {"a", "b"} <= record.keys():
        named = {key: value for key, value in record.items() if len(key) == 1 and key.isalpha()}
    order = sorted(named, key=lambda name: (len(name), name))
    given = [name for name in order if named[name] not in (None, "")]
    return {name: text_in(named[name], place, "choice") for name in given}


def _in_one_cell(place: str, listed: Any) -> dict[str, str]:
    if isinstance(listed, str):
        listed = listed_in(listed) if listed[0] in "[{" else re.split(r"[|\n]", listed)
    if isinstance(listed, dict) and isinstance(listed.get("text"), list):  # as ARC has them
        listed = listed["text"]
    if isinstance(listed, dict) and all(len(str(label)) == 1 for label in listed):
        listed = [listed[label] for label in sorted(listed, key=str)]
    if not isinstance(listed, list) or len(listed) < 2:
        raise ChainOfImagesError(f'{place}: write the choices as a|b|c or ["a", "b", "c"].')
    texts = _without_letters([text_in(choice, place, "choice") for choice in listed])
    return {f"#{index}": text for index, text in enumerate(texts)}


def _without_letters(texts: list[str]) -> list[str]:
    """AGIEval, and many people, put each choice's letter in front of it."""
    lettered = [
        re.fullmatch(rf"(?s)\(?{letter}[).:]\s*+(.+)", text)
        for letter, text in zip(ascii_uppercase, texts, strict=False)
    ]
    bare = [match[1] for match in lettered if match]
    return bare if len(bare) == len(texts) else texts


def _by_text(row: Choices, answer: str) -> str | None:
    same = [text for text in row.named.values() if normal(text) == normal(answer)]
    return answer if answer in same else next(iter(same), None)


def _by_label(row: Choices, answer: str) -> str | None:
    """A choice's letter, or the number in its column's name."""
    label = re.sub(r"^(\(?[a-z][).:]) .*", r"\1", answer.lower()).removesuffix(".0").strip("().:")
    if "a" in row.named or "b" in row.named:
        return row.named.get(label)
    letters = dict(zip(ascii_lowercase, row.named.values(), strict=False))
    return row.named.get(label) or letters.get(label)


def _by_index(first: int, row: Choices, answer: str) -> str | None:
    numbered = {str(number): text for number, text in enumerate(row.named.values(), first)}
    return numbered.get(answer.removesuffix(".0"))


def resolve(rows: list[Choices]) -> list[tuple[str, ...]]:
    """Each row's right choices. A file names them all by text, all by label, or all by index."""

    def read(way: Callable[[Choices, str], str | None]) -> list[tuple[str, ...]]:
        return [tuple(way(row, answer) or "" for answer in row.answers) for row in rows]

    ways = {"text": _by_text, "label": _by_label}
    ways |= {f"index from {first}": partial(_by_index, first) for first in (0, 1)}
    if all(row.way == "answer_text" for row in rows):
        ways = {"text": _by_text}
    elif all(row.way == "answer_index" for row in rows):
        ways = {"index from 0": ways["index from 0"]}
    elif any(name.isdigit() for row in rows for name in row.named):
        # The columns' own names count the choices.
        ways = {"text": _by_text, "label": _by_label}
    readings = {name: read(way) for name, way in ways.items()}
    whole = {name: reading for name, reading in readings.items() if all(map(all, reading))}
    # With no reading that suits every row, a row may go by either its text or its label.
    fitting = whole or {name: readings[name] for name in list(readings)[:2]}
    found = []
    for index, row in enumerate(rows):
        meant = {reading[index]: name for name, reading in fitting.items() if all(reading[index])}
        answer = f"{row.place}: the answer {excerpt(', '.join(row.answers))}"
        if not meant:
            raise ChainOfImagesError(f"{answer} is no choice's {' or '.join(fitting)}.")
        if len(meant) > 1:
            one, other = list(meant.values())[:2]
            raise ChainOfImagesError(
                f"{answer} is one choice's {one} and another's {other}. Give answers as letters, "
                "or name their column as answer_text or answer_index (from 0), with columns= or "
                "--column."
            )
        found.append(next(iter(meant)))
    return found


class Attachments:
    def __init__(self, folder: Path, columns: ColumnNames) -> None:
        self._folder = folder
        self._columns = columns
        self._checked = set[Path]()

    def images(self, place: str, record: Mapping[str, Any]) -> tuple[Path, ...]:
        found = self._columns.all("images", record)
        if "images" not in self._columns.named:
            if "filename" in found and not _is_picture(found["filename"]):
                del found["filename"]  # It only says where the text is from.
            self._check_the_rest(place, record)
            found = {
                name: found[name] for name in sorted(found, key=lambda name: (len(name), name))
            }
        return tuple(
            self._image(place, value) for cell in found.values() for value in _pictures_in(cell)
        )

    def _check_the_rest(self, place: str, record: Mapping[str, Any]) -> None:
        read = {
            name
            for role in ("question", "answer", "choices", "id", "images")
            for name in self._columns.all(role, record)
        }
        for name, value in record.items():
            if name not in read and name not in self._columns.taken and _is_picture(value):
                raise ChainOfImagesError(
                    f"{place}: the column {name!r} holds a picture that would be passed over. Pass "
                    f'columns={{"images": "{name}"}} or --column images={name}, or name none to '
                    "leave it out."
                )

    def _image(self, place: str, value: Any) -> Path:
        try:
            if isinstance(value, bytes):
                open_header(value)
                (path := Path(_spool().name) / hashlib.sha256(value).hexdigest()).write_bytes(value)
                return path
            if not isinstance(value, str) or re.match(r"https?://", value):
                raise ValueError("give a file's path, since nothing is downloaded")
            with (path := self._path(value)).open("rb") as file:
                open_header(file)
            return path
        except (OSError, ValueError) as error:
            name = f"the picture {excerpt(value, 200)}" if isinstance(value, str) else "its picture"
            reason = getattr(error, "strerror", None) or error
            raise ChainOfImagesError(f"{place}: cannot open {name}: {reason}.") from error

    def _path(self, name: str) -> Path:
        return (self._folder / name.strip().replace("\\", "/")).absolute()

    def data(self, place: str, record: Mapping[str, Any]) -> dict[str, Any]:
        tables: dict[str, Any] = {}
        try:
            for column, cell in self._columns.all("data", record).items():
                cell = listed_in(cell) or cell
                # An object names tables, unless it is itself one table's columns.
                named = isinstance(cell, dict) and all(map(_is_table, cell.values()))
                files = list(_each(cell)) if isinstance(cell, str | list) else []
                if files and all(isinstance(name, str) for name in files):
                    named = True
                    cell = {self._path(name).stem: name for name in files}
                tables |= cell if named else {column: cell}
            return {
                name: self._table(name, given)
                for name, given in tables.items()
                if given is not None
            }
        except (ChainOfImagesError, OSError, ValueError) as error:
            raise ChainOfImagesError(
                f"{place}: {error!s:.300} If the column holds no tables, name none, as in "
                'columns={"data": []} or --column data=.'
            ) from error

    def _table(self, name: str, given: Any) -> Any:
        if not isinstance(given, str):
            return as_tables({name: given})[name]
        if (path := self._path(given)) not in self._checked:
            as_tables({name: path})
            self._checked.add(path)
        return path


@cache
def _spool() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="chainofimages-")


def _each(cell: Any) -> Iterator[Any]:
    if isinstance(cell, str):
        cell = cell.split("|") if (listed := listed_in(cell)) is None else listed
    values = cell if isinstance(cell, list) else [cell]
    return (value for value in values if value not in (None, ""))


def _is_table(value: Any) -> bool:
    rows = isinstance(value, list) and all(isinstance(row, dict) for row in value)
    return value is None or rows or isinstance(value, str | dict)


def _pictures_in(cell: Any) -> Iterator[Any]:
    """Paths and files' bytes, however deep in lists and objects they are."""
    for value in _each(cell):
        if isinstance(value, dict) and value.keys() & {"bytes", "path"}:  # as `datasets` has them
            yield from filter(None, [value.get("bytes") or value.get("path")])
        elif isinstance(value, dict | list):
            inner = value.values() if isinstance(value, dict) else value
            yield from (
                found for each in inner if _is_picture(each) for found in _pictures_in(each)
            )
        else:
            yield _embedded(value) or value


def _embedded(value: Any) -> bytes | None:
    if isinstance(value, str) and (match := _BASE64.fullmatch(value)):
        with suppress(ValueError):
            content = base64.b64decode(match[1])
            return content if value.startswith("data:") or is_attachment(content) else None
    return None


def _is_picture(cell: Any) -> bool:
    value = next(_pictures_in(cell), None)
    if isinstance(value, str):
        return bool(_NAMES_A_PICTURE.fullmatch(value.strip()))
    return isinstance(value, bytes) and is_attachment(value)


def self_contained(question: Question) -> Question:
    """With its files' contents, for a machine that shares no disk with this one."""
    try:
        images = [_contents(given) for given in question.images]
    except OSError as error:
        raise ChainOfImagesError(f"Cannot open {error.filename}: {error.strerror}.") from error
    return replace(question, images=images, data=as_tables(question.data))


def _contents(given: ImageLike) -> ImageLike:
    if isinstance(given, str | os.PathLike) and is_path(given):
        return Path(given).read_bytes()
    return given


def fingerprint(question: Question, known: dict[Path, str]) -> list[Any]:
    """What its images and tables hold, wherever they lie. `known` spares reading a table again."""
    found: list[Any] = []
    for image in self_contained(replace(question, data={})).images:
        content = image.tobytes() if hasattr(image, "tobytes") else bytes_of(image)
        found.append(hashlib.sha256(content).hexdigest())
    for name, given in question.data.items():
        if not isinstance(given, Path):
            found.append([name, _digest_of_table(name, given)])
            continue
        if given not in known:
            known[given] = _digest_of_table(name, given)
        found.append([name, known[given]])
    return found


def _digest_of_table(name: str, given: Any) -> str:
    return hashlib.sha256(json.dumps(as_tables({name: given})[name]).encode()).hexdigest()
