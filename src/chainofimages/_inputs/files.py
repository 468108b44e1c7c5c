"""Reading users' files."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import chardet

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import StrPath


def decoded(content: bytes, source: object) -> str:
    """As text, with every kind of line ending as a newline."""
    found = chardet.detect(
        content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(content) + 1
    )
    try:
        return io.StringIO(content.decode(found["encoding"] or ""), newline=None).read()
    except (LookupError, UnicodeError):
        raise ChainOfImagesError(f"{source} is not text in any common encoding.") from None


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
