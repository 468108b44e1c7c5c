"""Check and complete the fields that a chart names, where Vega-Lite would draw something false."""

import calendar
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._tables.columns import kind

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
Channel = dict[str, Any]
ChartColumns = dict[str, Sequence[Any]]
_TYPES = {"number": "quantitative", "date": "temporal", "text": "nominal"}
_CHANGES_THE_TYPE = {"aggregate", "timeUnit", "bin", "op", "order"}
_NAMES = (*calendar.month_name, *calendar.day_name)
_CALENDAR = {name[:end].lower(): n for n, name in enumerate(_NAMES) for end in range(3, 10) if name}
_YEARS = range(1000, 3000)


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


def complete(channel: Channel, table: ChartColumns, *, keeps_columns: bool) -> None:
    """The channel's field is one of the `table`'s, which may gain a column.

    `keeps_columns` says whether such a column would pass the chart's transforms.
    """
    name = channel["field"]
    found = _TYPES[kind(table[name])]
    if not _CHANGES_THE_TYPE & channel.keys():
        channel.setdefault("type", found)  # Otherwise it would be taken for a category.
    wanted = "temporal" if "timeUnit" in channel else channel.get("type")
    is_measured = wanted == "quantitative" and "aggregate" not in channel
    if is_measured and found == "nominal" and not any(map(_is_numeric, table[name])):
        raise DrawingError(
            f"The field {excerpt(name)} holds no numbers, so it is not quantitative."
        )
    if wanted in ("nominal", "ordinal") and "sort" not in channel:
        _sort_by_the_calendar(channel, table[name])
    column = name
    if wanted == "temporal" and found == "quantitative":
        column = f"{name} as a date"
        table[column] = _as_dates(name, table[name] if keeps_columns else [0])
    channel["field"] = escaped(column)
    if channel["field"] != name and not {"op", "aggregate"} & channel.keys():
        channel.setdefault("title", name)


def _is_numeric(cell: object) -> bool:
    return bool(re.fullmatch(r"[-+.\deE]+", str(cell)))


def _sort_by_the_calendar(channel: Channel, cells: Sequence[Any]) -> None:
    """Months and weekdays, whole or shortened, would otherwise go by the alphabet."""
    values = [cell for cell in dict.fromkeys(cells) if cell is not None]
    if all(str(value).lower().rstrip(".") in _CALENDAR for value in values):
        channel["sort"] = sorted(values, key=lambda value: _CALENDAR[value[:3].lower()])


def _as_dates(name: str, cells: Sequence[Any]) -> list[str | None]:
    """Vega-Lite would take a year for milliseconds. Any other number has several readings."""
    if all(cell is None or cell in _YEARS for cell in cells):
        return [cell and f"{cell:.0f}-01-01" for cell in cells]
    raise DrawingError(
        f"The field {excerpt(name)} holds numbers that cannot be read as dates here, so it is not "
        "temporal. Make it quantitative or ordinal."
    )


def start_bars_below_their_values(channel: Channel, cells: Sequence[Any]) -> None:
    """A bar rises from 0, which a log scale does not have, and so would not be drawn."""
    channel["stack"] = None
    values = [cell for cell in cells if isinstance(cell, int | float) and cell > 0]
    if "domain" not in channel["scale"] and channel.get("aggregate") not in ("count", "distinct"):
        least = min(values, default=1)
        channel["scale"].setdefault("domainMin", 10 ** (math.ceil(math.log10(least)) - 1))
    elif "domain" not in channel["scale"]:
        channel["scale"].setdefault("domainMin", 0.5)
