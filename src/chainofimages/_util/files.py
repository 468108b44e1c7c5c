"""Reading users' files, and the settings that a stored run began with."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.stored import StrPath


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
