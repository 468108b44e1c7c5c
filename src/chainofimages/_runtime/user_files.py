"""The user's own files and code. Code is named by a recipe or a caller, never a checkpoint."""

import io
import json
import os
import pkgutil
import re
import runpy
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import chardet

from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._core.pixels import lock_of
from chainofimages._core.values import StrPath

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = (*(f"cp{n}" for n in range(1250, 1259)), "cp932", "cp949", "gb18030", "big5hkscs")
_NEAR_TIE = 0.75  # of the best reading's score
_WORD = re.compile(r"[^\s,;]+", re.ASCII)
_TERMINAL_COLOUR = re.compile(rb"\x1b\[[\d;]*m")


def content_of(given: Any, most: int) -> bytes | str:
    """Of a path, bytes or a file object, from its start. A fault is a ValueError or an OSError."""
    if isinstance(given, str | os.PathLike):
        with Path(given).open("rb") as opened:
            return content_of(opened, most)
    file = io.BytesIO(given) if isinstance(given, bytes | bytearray | memoryview) else given
    size = 0
    with lock_of(file):
        with suppress(OSError, AttributeError):  # A stream has no start to go back to.
            size = file.seek(0, os.SEEK_END) or 0
            file.seek(0)
        content: bytes | str = b"" if size > most else file.read(size or most + 1)
    if max(size, len(content)) > most:
        raise ValueError(f"it is larger than {most // 2**20} MiB, which is the limit")
    return content


def decoded(content: bytes, source: object, encoding: str | None = None) -> str:
    """As text, with every kind of line ending as a newline."""
    content = _TERMINAL_COLOUR.sub(b"", content)
    try:
        text = content.decode(encoding) if encoding else _only_reading(content, source)
    except (LookupError, UnicodeError):
        raise ChainOfImagesError(
            f"{source} is not text in {encoding or 'any common encoding'}."
        ) from None
    return io.StringIO(text.removeprefix("\ufeff"), newline=None).read()


def _only_reading(content: bytes, source: object) -> str:
    best, *others = chardet.detect_all(
        content,
        ignore_threshold=True,
        include_encodings=(*_UNICODE, *_CODE_PAGES),
        max_bytes=len(content) + 1,
    )
    text = content.decode(best["encoding"] or "")
    for other in others:
        if other["encoding"] and other["confidence"] >= _NEAR_TIE * best["confidence"]:
            rival = content.decode(other["encoding"], "replace")
            for one, two in zip(_WORD.findall(text), _WORD.findall(rival), strict=False):
                if one != two:
                    raise ChainOfImagesError(
                        f"The encoding of {source} is ambiguous: it has {excerpt(one)} in "
                        f"{best['encoding']}, and {excerpt(two)} in {other['encoding']}. "
                        "Save it as UTF-8. Or name its encoding, with --encoding or as in "
                        'data={"t": open(path, encoding="cp1252")}.'
                    )
    return text


def read_text(path: StrPath, encoding: str | None = None) -> str:
    try:
        return decoded(Path(path).read_bytes(), path, encoding)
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


def names_code(name: str) -> bool:
    return bool(re.fullmatch(r"(?:[\w.]+|.+\.py):\w+", name))


def resolve(name: str) -> Any:
    """What `module:name` or `file.py:name` stands for. A module may be in the current folder."""
    if str(Path.cwd()) not in sys.path:  # It comes last, where it shadows no library.
        sys.path.append(str(Path.cwd()))
    where, _, attribute = name.rpartition(":")
    try:
        if where.endswith(".py"):
            return runpy.run_path(where)[attribute]
        return pkgutil.resolve_name(name)
    except (ImportError, OSError, AttributeError, KeyError, ValueError) as error:
        raise ChainOfImagesError(
            f"Cannot find {name}, which must be module:name or file.py:name: {error!r}"
        ) from error


def without_folder(name: str) -> str:
    """For a checkpoint, which may be shared."""
    return Path(name).name if names_code(name) else name
