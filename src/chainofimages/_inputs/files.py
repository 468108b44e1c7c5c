"""Reading users' files."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import charset_normalizer

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import StrPath

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what editors, and Excel on Windows, save
_ANY_MESS = float("inf")  # Otherwise the library takes ASCII art and base64 for no text at all.


def decoded(content: bytes, source: object) -> str:
    """As text, with every kind of line ending as a newline."""
    readings = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=_ANY_MESS)
    # By the library's own ranking, a short text in UTF-8 can lose to its garbled twin in cp1252.
    best = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if best is None:
        raise ChainOfImagesError(f"{source} is not text in UTF-8, UTF-16 or Windows-1252.")
    return io.StringIO(str(best), newline=None).read()


def read_text(path: StrPath) -> str:
    try:
        return decoded(Path(path).read_bytes(), path)
    except OSError as error:
        raise ChainOfImagesError(f"Cannot open {path}: {error.strerror}.") from error


def json_lines(text: str, source: object) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object in JSON Lines, after its place for use in a message."""
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        place = f"{source}, line {number}"
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise ChainOfImagesError(f"{place}: not valid JSON ({error}).") from error
        if not isinstance(row, dict):
            raise ChainOfImagesError(f"{place}: expected one JSON object on each line.")
        yield place, row
