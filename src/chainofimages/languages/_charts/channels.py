"""Fill in what a channel leaves out, where Vega-Lite's default would draw something false."""

import math
import re
from collections.abc import Sequence
from typing import Any

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._tables.columns import kind
from chainofimages.languages._charts.fields import escaped

Channel = dict[str, Any]
ChartColumns = dict[str, Sequence[Any]]

_TYPES = {"number": "quantitative", "date": "temporal", "text": "nominal"}
_CHANGES_THE_TYPE = {"aggregate", "timeUnit", "bin", "op", "order"}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_CALENDAR_WORD = re.compile(
    r"(?i)(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?|(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)\.?"
)
_YEARS = range(1000, 3000)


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
    is_plain_time = channel.get("type") == "temporal" and not _CHANGES_THE_TYPE & channel.keys()
    if is_plain_time and kind(table[column]) == "date":
        years = {cell[:4] for cell in table[column] if cell}
        if len(years) == 1:  # No tick need fall on New Year.
            channel.setdefault("title", f"{name} ({years.pop()})")
    if channel["field"] != name and not {"op", "aggregate"} & channel.keys():
        channel.setdefault("title", name)


def _is_numeric(cell: object) -> bool:
    return bool(re.fullmatch(r"[-+.\deE]+", str(cell)))


def _sort_by_the_calendar(channel: Channel, cells: Sequence[Any]) -> None:
    values = [cell for cell in dict.fromkeys(cells) if cell is not None]
    if all(isinstance(value, str) and _CALENDAR_WORD.fullmatch(value) for value in values):
        channel["sort"] = sorted(
            values, key=lambda value: (*_MONTHS, *_WEEKDAYS).index(value[:3].lower())
        )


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
