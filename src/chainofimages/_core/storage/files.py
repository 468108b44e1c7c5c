"""What every stored format shares: an atomic write, and a stamp with its version."""

import json
import os
import stat
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import StrPath


@contextmanager
def atomic_write(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is complete.

    As with an ordinary write, a link is followed, and a file that was there keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    if Path(path).exists() and not Path(path).is_file():  # A pipe or a device cannot be replaced.
        with Path(path).open("wb") as file:
            yield file
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}.tmp")
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    try:
        scratch.touch(0o666 if mode is None else 0o600, exist_ok=False)
        with scratch.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            scratch.chmod(mode)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def stamp(kind: str, version: int) -> dict[str, Any]:
    """The fields that open every stored format."""
    return {"format": f"chainofimages.{kind}", "version": version}


def check_stamp(data: Any, kind: str, version: int, path: StrPath) -> None:
    """Refuse `data` unless it is a `kind` that this release can read."""
    is_of_the_kind = isinstance(data, dict) and data.get("format") == f"chainofimages.{kind}"
    if not is_of_the_kind or not isinstance(data.get("version"), int):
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
            "Restore those that you changed. Where a new release changed one, finish the run with "
            "the release that began it, or start again in another folder."
        )


def would_replace(path: StrPath) -> ChainOfImagesError:
    return ChainOfImagesError(
        f"The run would replace {path}, which it did not write. Choose another folder or name."
    )
