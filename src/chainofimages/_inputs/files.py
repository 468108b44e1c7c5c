"""Reading users' files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.stored import StrPath


@contextmanager
def opened_text(path: StrPath) -> Iterator[TextIO]:
    """A user's UTF-8 file."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        with Path(path).open("rb") as raw:
            lines = enumerate(raw, 1)
            line = next(
                (n for n, text in lines if text.decode(errors="ignore").encode() != text), 1
            )
        raise ChainOfImagesError(
            f"{path}, line {line}: not UTF-8. Save the file as UTF-8."
        ) from error
    except OSError as error:
        raise ChainOfImagesError(f"Cannot open {path}: {error.strerror}.") from error


def read_text(path: StrPath) -> str:
    with opened_text(path) as file:
        return file.read()


def json_lines(path: StrPath) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object of a user's JSON Lines file, after its place for use in a message."""
    with opened_text(path) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                place = f"{path}, line {number}"
                try:
                    row = json.loads(line)
                except (ValueError, RecursionError) as error:
                    raise ChainOfImagesError(f"{place}: not valid JSON ({error}).") from error
                if not isinstance(row, dict):
                    raise ChainOfImagesError(f"{place}: expected one JSON object on each line.")
                yield place, row
