"""Writing stored formats safely, and checking their versions."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from chainofimages._core.errors import ChainOfImagesError

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is complete."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with scratch.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def stamp(kind: str, version: int) -> dict[str, Any]:
    """The fields that open every stored format."""
    return {"format": f"chainofimages.{kind}", "version": version}


def check_stamp(data: object, kind: str, version: int, path: StrPath) -> None:
    """Refuse `data` unless it is a `kind` that this release can read."""
    if (
        not isinstance(data, dict)
        or data.get("format") != f"chainofimages.{kind}"
        or not isinstance(data.get("version"), int)
    ):
        raise ChainOfImagesError(f"{path} is damaged, or is not a chainofimages {kind} file.")
    if data["version"] > version:
        raise ChainOfImagesError(
            f"{path} comes from a newer version of chainofimages ({kind} format "
            f"{data['version']}; this one reads up to {version}). Upgrade to open it."
        )


def check_settings(stored: Mapping[str, Any], wanted: Mapping[str, Any], path: StrPath) -> None:
    """Refuse to resume the run in `path` with settings other than those it began with."""
    changes = [
        f"{name} was {stored.get(name)!r} and is now {value!r}"
        for name, value in json.loads(json.dumps(wanted)).items()
        if stored.get(name) != value
    ]
    if changes:
        raise ChainOfImagesError(
            f"Cannot resume {path} with other settings: {'; '.join(changes)}. "
            "Restore them, or write to another place."
        )


def read_text(path: StrPath) -> str:
    """Read a user's UTF-8 file."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ChainOfImagesError(
            f"{path}, line {line}: not UTF-8. Save the file as UTF-8."
        ) from error
    except OSError as error:
        raise ChainOfImagesError(f"Cannot open {path}: {error.strerror}.") from error


def json_lines(path: StrPath) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object of a user's JSON Lines file, after its place for use in a message."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            place = f"{path}, line {number}"
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise ChainOfImagesError(f"{place}: not valid JSON ({error}).") from error
            if not isinstance(row, dict):
                raise ChainOfImagesError(f"{place}: expected one JSON object on each line.")
            yield place, row
