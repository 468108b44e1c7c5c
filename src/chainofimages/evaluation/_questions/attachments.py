"""The images and tables that a file's row names or holds.

A question keeps only paths, so that ten thousand of them hold no pixels. An embedded picture is
written to a temporary folder, which lasts as long as the process.
"""

import base64
import hashlib
import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from PIL.Image import Image

from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._core.images import opened_file
from chainofimages._inputs.tables import as_table, as_tables
from chainofimages.evaluation._questions.columns import Columns
from chainofimages.evaluation._task import Question

_EMBEDDED = re.compile(r"data:image/[\w.+-]+;base64,|(?=iVBORw0KGgo|/9j/|R0lGOD|UklGR)")
_NAMES_A_PICTURE = re.compile(r"(?i)[^\n]{1,300}\.(?:png|jpe?g|gif|webp|bmp|tiff?)")


class Attachments:
    def __init__(self, folder: Path, columns: Columns) -> None:
        self._folder, self._columns, self._checked = folder, columns, set[Path]()

    def images(self, place: str, record: Mapping[str, Any]) -> tuple[Path, ...]:
        found = self._columns.all("images", record)
        if "images" not in self._columns.named:
            # MathVista has each picture twice. A file_name may also just say where a text is from.
            found = {
                k: v
                for k, v in found.items()
                if f"decoded{k}" not in found and (not k.endswith("filename") or _is_picture(v))
            }
            self._check_the_rest(place, record)
            found = dict(
                sorted(found.items(), key=lambda item: int(re.sub(r"\D", "", item[0]) or 0))
            )
        return tuple(self._image(place, value) for cell in found.values() for value in _each(cell))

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
        value = value.get("bytes") or value.get("path") if isinstance(value, dict) else value
        try:
            if isinstance(value, str) and (start := _EMBEDDED.match(value)):
                value = base64.b64decode(value[start.end() :])
            if isinstance(value, bytes):
                opened_file(value)
                (path := Path(_spool().name) / hashlib.sha256(value).hexdigest()).write_bytes(value)
                return path
            if not isinstance(value, str) or re.match(r"https?://", value):
                raise ValueError("give a file's path, since nothing is downloaded")
            with (path := self._path(value)).open("rb") as file:
                opened_file(file)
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
                cell = _parsed(cell)
                # An object names tables, unless it is itself one table's columns.
                named = isinstance(cell, dict) and all(map(_is_table, cell.values()))
                files = list(_each(cell)) if isinstance(cell, str | list) else []
                if files and all(isinstance(name, str) for name in files):
                    named, cell = True, {self._path(name).stem: name for name in files}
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
            return as_table(name, given)
        if (path := self._path(given)) not in self._checked:
            as_table(name, path)
            self._checked.add(path)
        return path


@cache
def _spool() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="chainofimages-")


def _parsed(cell: Any) -> Any:
    """A list or an object that is written inside a cell."""
    if isinstance(cell, str) and cell[:1] in "[{":
        with suppress(ValueError, RecursionError):
            return json.loads(cell if '"' in cell else cell.replace("'", '"'))
    return cell


def _each(cell: Any) -> Iterator[Any]:
    cell = _parsed(cell)
    values = (
        cell.split("|") if isinstance(cell, str) else cell if isinstance(cell, list) else [cell]
    )
    return (value for value in values if value not in (None, ""))


def _is_table(value: Any) -> bool:
    rows = isinstance(value, list) and all(isinstance(row, dict) for row in value)
    return value is None or rows or isinstance(value, str | dict)


def _is_picture(cell: Any) -> bool:
    value = next(_each(cell), None)
    value = value.get("bytes") or value.get("path") if isinstance(value, dict) else value
    if isinstance(value, str):
        return bool(_EMBEDDED.match(value) or _NAMES_A_PICTURE.fullmatch(value.strip()))
    return isinstance(value, bytes) and value.startswith(
        (b"\x89PNG", b"\xff\xd8", b"GIF8", b"RIFF")
    )


def self_contained(question: Question) -> Question:
    """With its files' contents, for a machine that shares no disk with this one."""
    try:
        images = [
            i if isinstance(i, bytes | Image) else Path(i).read_bytes() for i in question.images
        ]
    except OSError as error:
        raise ChainOfImagesError(f"Cannot open {error.filename}: {error.strerror}.") from error
    return replace(question, images=images, data=as_tables(question.data))


def fingerprint(question: Question, known: dict[Path, str]) -> list[Any]:
    """What its images and tables hold, wherever they lie. `known` spares reading a table again."""
    found: list[Any] = []
    for image in self_contained(replace(question, data={})).images:
        content = image.tobytes() if isinstance(image, Image) else image
        found.append(hashlib.sha256(content).hexdigest())  # type: ignore[arg-type]
    for name, given in question.data.items():
        digest = known.get(given) if isinstance(given, Path) else None
        digest = digest or hashlib.sha256(json.dumps(as_table(name, given)).encode()).hexdigest()
        known |= {given: digest} if isinstance(given, Path) else {}
        found.append([name, digest])
    return found
