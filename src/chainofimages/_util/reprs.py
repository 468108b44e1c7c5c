"""A backend's repr is its identity: caches file under it, and a resumed run compares it.

So a setting that is added later shows only when it is set, and the earlier repr stays as it was.
"""

import re
from dataclasses import fields
from typing import Any


def describe(backend: object) -> str:
    """Name a backend and its settings the same way in every process."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(backend))


def hides_settings(backend: object) -> bool:
    """Whether its repr holds a memory address, and so cannot tell it from another of its kind."""
    return describe(backend) != repr(backend)


def spelled(backend: object, model: object, **settings: object) -> str:
    """A backend's repr: the call that would make it, less any setting that is not set."""
    given = "".join(
        f", {name}={value!r}" for name, value in settings.items() if value not in (None, {})
    )
    return f"{type(backend).__name__}({model!r}{given})"


def changed(backend: Any, always: tuple[str, ...] = ()) -> str:
    """A dataclass's repr, with only the fields in `always` and those that are not the default."""
    values = {f.name: (getattr(backend, f.name), f.default) for f in fields(backend) if f.repr}
    shown = (f"{k}={v!r}" for k, (v, default) in values.items() if k in always or v != default)
    return f"{type(backend).__name__}({', '.join(shown)})"
