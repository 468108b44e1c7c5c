"""A backend's repr is its identity: caches file under it, and a resumed run compares it.

So a setting that is added later shows only when it is set, and the earlier repr stays as it was.
Those that format 1 of caches and results left out stand in a `**{...}`, which `as_in_format_1`
removes.
"""

import re
from dataclasses import fields
from typing import Any

from chainofimages._runtime.secrets import Secrets, secrets_in


def describe(backend: object) -> str:
    """Name a backend and its settings the same way in every process."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(backend))


def hides_settings(backend: object) -> bool:
    """Whether its repr holds a memory address, and so cannot tell it from another of its kind."""
    return describe(backend) != repr(backend)


def spelled(backend: object, model: object, **settings: object) -> str:
    """A backend's repr: the call that would make it, less any secret or setting that is not set."""
    given = "".join(
        f", {name}={value!r}" for name, value in settings.items() if value not in (None, {})
    )
    return Secrets(secrets_in(settings)).out_of_error(f"{type(backend).__name__}({model!r}{given})")


def with_more(call: str, **settings: object) -> str:
    """Add settings that format 1 left out to a repr."""
    more = {name: value for name, value in settings.items() if value is not None}
    return f"{call[:-1]}{', ' * (call[-2] != '(')}**{more})" if more else call


def as_in_format_1(text: str) -> str:
    return re.sub(r"(?:, )?\*\*\{[^{}]*\}(?=\))", "", text)


def changed(backend: Any, always: tuple[str, ...] = ()) -> str:
    """A dataclass's repr, with only the fields in `always` and those that are not the default."""
    values = {f.name: (getattr(backend, f.name), f.default) for f in fields(backend) if f.repr}
    shown = (f"{k}={v!r}" for k, (v, default) in values.items() if k in always or v != default)
    return f"{type(backend).__name__}({', '.join(shown)})"
