"""Check the keys of a recipe, or of a checkpoint's settings."""

import difflib
from collections.abc import Mapping
from typing import Any, get_origin, get_type_hints

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import StrPath


def check_keys(kind: type, given: Mapping[str, Any], source: StrPath) -> dict[str, Any]:
    """Check `given` against the fields of the dataclass `kind`."""
    hints = get_type_hints(kind)
    for key, value in given.items():
        if key not in hints:
            close = difflib.get_close_matches(key, list(hints), 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(hints)}."
            raise ChainOfImagesError(f"{source}: unknown key {key!r}. {hint}")
        wanted = get_origin(hints[key]) or hints[key]
        if type(value) is not wanted and (type(value), wanted) != (int, float):
            raise ChainOfImagesError(f"{source}: {key} must be {wanted.__name__}, not {value!r}.")
    return dict(given)
