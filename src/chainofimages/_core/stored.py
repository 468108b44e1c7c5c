"""What every stored format shares: an atomic write, and a stamp with its version."""

import os
import uuid
from collections.abc import Iterator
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
