"""Check the fields that a chart names, since Vega-Lite draws a misspelt one as nothing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from chainofimages._core.errors import DrawingError, excerpt

_READS = (
    "field",
    "groupby",
    "fold",
    "on",
    "regression",
    "loess",
    "density",
    "quantile",
    "pivot",
    "impute",
)
_MAKES = {"fold": ["key", "value"], "density": ["value", "density"], "quantile": ["prob", "value"]}
_DATUM = re.compile(r"""\bdatum(?:\.(\w+)|\[["']([^"']+)["']\])""")


def values_of(key: str, value: Any, skip: Sequence[str] = ()) -> Iterator[Any]:
    """Whatever stands under `key`, at any depth."""
    if isinstance(value, dict):
        if key in value:
            yield value[key]
        value = [inner for name, inner in value.items() if name not in skip]
    if isinstance(value, list):
        for inner in value:
            yield from values_of(key, inner, skip)


def channels_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        if isinstance(value.get("field"), str):
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from channels_in(inner)


def escaped(name: str) -> str:
    """Vega-Lite takes a dot or a bracket in a name for a path."""
    return re.sub(r"([.\[\]'\"])", r"\\\1", name)


def check(names: Iterable[Any], fields: Sequence[str] | None) -> None:
    for name in names:
        if fields is not None and isinstance(name, str) and name not in ("*", ""):
            bare = name.replace("\\", "")
            if bare not in fields and re.split(r"[.\[]", bare)[0] not in fields:
                raise DrawingError(
                    f"The data has no field {excerpt(name)}. It has: "
                    f"{', '.join(map(repr, fields)):.1000}."
                )


def flattened(values: Iterable[Any]) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def after(step: dict[str, Any], fields: Sequence[str] | None) -> Sequence[str] | None:
    """Check what a transform reads, and return the fields that it leaves."""
    check(flattened(value for key in _READS for value in values_of(key, step, ("from",))), fields)
    for key in ("filter", "calculate"):
        if isinstance(step.get(key), str):
            check((dotted or quoted for dotted, quoted in _DATUM.findall(step[key])), fields)
    if fields is None or {"pivot", "lookup", "flatten"} & step.keys():
        return None
    made = flattened(values_of("as", step)) or flattened(_MAKES.get(key, []) for key in step)
    if made and {"bin", "timeUnit", "stack"} & step.keys():
        made.append(f"{made[0]}_end")
    return [*(step.get("groupby", []) if "aggregate" in step else fields), *made]
