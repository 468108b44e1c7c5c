"""What identifies a backend. A cache replays, and an evaluation resumes, only for the same one.

A backend's identity is its repr, since reprs nest: that of a system, or of a user's dataclass,
holds those of its parts. It must show all that can change a result, and no secret:

- Weights in a folder are identified by their content, and those on a hub by their name.
- A setting that is added later shows only when it is set, so that earlier results stay valid.
- A repr with a memory address in it, as that of a function has, identifies nothing.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from types import FunctionType
from typing import Any

from chainofimages._runtime.keys import Secrets, secrets_in

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")
_DIGEST_LENGTH = 12
_WEIGHT_FILES = (".safetensors", ".bin", ".json", ".jinja", ".model", ".txt")


def identity(backend: object) -> str:
    """The same text in every process, whether or not it `is_known`."""
    return _ADDRESS.sub("", repr(backend))


def is_known(backend: object) -> bool:
    """Whether its identity tells it from every backend that could give other results."""
    if isinstance(backend, FunctionType) and backend.__module__.startswith("chainofimages."):
        return True  # A bundled scorer gets a new name when its rule changes.
    return not _ADDRESS.search(repr(backend))


def unknown(backend: object) -> str:
    """A repr that identifies nothing."""
    return object.__repr__(backend)


def call_repr(backend: object, model: object, **settings: object) -> str:
    """A backend's repr: the call that would make it, less any secret or setting that is not set."""
    given = "".join(
        f", {name}={value!r}" for name, value in settings.items() if value not in (None, {})
    )
    return Secrets(secrets_in(settings)).out_of_error(f"{type(backend).__name__}({model!r}{given})")


def repr_with(call: str, **facts: object) -> str:
    """Add to a repr what is no argument of the call, or was none in version 1."""
    more = {name: value for name, value in facts.items() if value is not None}
    if not more:
        return call
    separator = "" if call.endswith("()") else ", "
    return f"{call[:-1]}{separator}**{more})"


def changed(backend: Any, always: Sequence[str] = (), others: Sequence[str] | None = None) -> str:
    """A dataclass's repr, with the fields in `always`, and those `others` that are set."""
    defaults = {field.name: field.default for field in fields(backend) if field.repr}
    set_names = [
        name
        for name in (defaults if others is None else others)
        if getattr(backend, name) != defaults[name]
    ]
    shown = [f"{name}={getattr(backend, name)!r}" for name in (*always, *set_names)]
    return f"{type(backend).__name__}({', '.join(shown)})"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


def digest_of_files(paths: Iterable[Path]) -> str:
    stats = ((path, path.stat()) for path in paths)
    return digest(
        b"".join(_file_digest(path, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in stats)
    )


def digest_of_model(name: str) -> str | None:
    """Of a model's folder. `None` for a hub id, and for a folder that is not there."""
    if not name or not Path(name).is_dir():
        return None
    paths = sorted(Path(name).resolve().rglob("*"))
    return digest_of_files(
        path for path in paths if path.suffix in _WEIGHT_FILES and path.is_file()
    )


@lru_cache(maxsize=1024)
def _file_digest(path: Path, *version: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
