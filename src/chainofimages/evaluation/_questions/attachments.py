"""The images and tables that a file's row names or holds.

A question keeps only paths, so that ten thousand of them hold no pixels. An embedded picture is
written to a temporary folder, which lasts as long as the process.
"""

import base64
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from chainofimages import ChainOfImagesError, ImageLike
from chainofimages._core.errors import excerpt
from chainofimages._documents.sources import bytes_of, is_attachment, is_path, open_header
from chainofimages._tables.given import as_tables
from chainofimages.evaluation._questions.choices import listed_in
from chainofimages.evaluation._questions.records import ColumnNames
from chainofimages.evaluation._task import Question

_BASE64 = re.compile(r"(?:data:[\w/.+-]+;base64,)?([A-Za-z0-9+/\r\n]{60,}={0,2})\s*")
_NAMES_A_PICTURE = re.compile(r"(?i)[^\n]{1,300}\.(?:png|jpe?g|gif|webp|bmp|tiff?|avif|heic|pdf)")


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
