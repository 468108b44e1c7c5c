"""Choose plain charts for a table. They show its values, and mark nothing in them."""

import json
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import Table
from chainofimages._inputs.cells import number
from chainofimages._inputs.tables import kind, length
from chainofimages._protocols import Figure
from chainofimages.drawers._finders.found import Plan
from chainofimages.languages import VegaLite

_MOST_BARS, _MOST_GROUPS, _MOST_COLUMNS = 40, 10, 24
_LINES, _PANELS = 6, 3  # to a panel, and to a picture
_DOTTED, _DENSE = 40, 1000  # A line of fewer values shows each as a dot, and one of more is thin.


def charts(table: Table, name: str | None = None, *, x: str | None = None) -> Plan:
    """With a `name` the charts refer to the run's table, and otherwise they hold its rows."""
    kinds = {column: kind(cells) for column, cells in table.items()}
    numbers, dates, texts = (
        [c for c in table if kinds[c] == k] for k in ("number", "date", "text")
    )
    if not numbers:
        raise ChainOfImagesError("It has no column of numbers. " + " ".join(_strays(table, texts)))
    # Numbers with one odd cell are no names. Numbers that are all text may be, such as postcodes.
    texts = [c for c in texts if not _odd_cells(table[c])]
    scatter = (
        x is None
        and [column.lower() for column in numbers] == ["x", "y"]
        and not _rises(table[numbers[0]])
    )
    group = next(
        (c for c in texts if 1 < len(set(table[c])) <= min(_MOST_GROUPS, length(table) // 2)), None
    )
    along = (
        numbers[:1]
        if scatter or (len(numbers) > 1 and _rises(_first_group(table, numbers[0], group)))
        else []
    )
    labels = (
        [c for c in texts if c != group and len(set(table[c])) <= _MOST_BARS]
        if length(table) <= _MOST_BARS * _MOST_GROUPS
        else []
    )
    x = x or next(
        iter([*dates, *(labels if texts[:1] == list(table)[:1] else []), *along, *labels]), "index"
    )
    ys = [column for column in numbers if column != x or len(numbers) == 1][:_MOST_COLUMNS]
    bars = kinds.get(x) == "text"
    if bars and len(set(zip(table[x], table[group or x], strict=True))) < length(table):
        x, bars = "index", False  # Bars of one name would hide one another.
    x_channel: dict[str, Any] = {"field": x} | (
        {}
        if kinds.get(x) == "date"
        else {"sort": None}
        if bars
        else {"scale": {"zero": False, "nice": scatter}}
    )
    if kinds.get(x) == "number" and all(
        type(cell) is int and 1000 < cell < 3000 for cell in table[x]
    ):
        x_channel["axis"] = {"format": "d", "tickMinStep": 1}  # years
    mark: dict[str, Any] = {"type": "bar" if bars else "circle" if scatter else "line"}
    mark |= {"point": True} if mark["type"] == "line" and length(table) <= _DOTTED else {}
    mark |= {"strokeWidth": 0.6} if mark["type"] == "line" and length(table) > _DENSE else {}
    panels = [
        _panel(alike, x_channel, mark, group)
        for alike in ([[y] for y in ys] if group else _by_scale(table, ys))
    ]
    rows = zip(*table.values(), strict=True)
    data = (
        {"name": name} if name else {"values": [dict(zip(table, row, strict=True)) for row in rows]}
    )
    per = 1 if bars else _PANELS
    specs = [
        some[0]
        if len(some) == 1
        else {"vconcat": some, "resolve": {"scale": {"color": "independent"}}}
        for some in (panels[n : n + per] for n in range(0, len(panels), per))
    ]
    title = {"title": name} if name else {}
    unused = [
        column
        for column in table
        if column not in (x, group, *ys) and any(cell is not None for cell in table[column])
    ]
    left_out = [
        f"the column {column!r} {''.join(_strays(table, [column]))}".strip() for column in unused
    ]
    return Plan(
        [
            Figure(json.dumps({"data": data} | title | spec, ensure_ascii=False), VegaLite())
            for spec in specs
        ],
        left_out,
    )


def _panel(
    ys: Sequence[str], x: dict[str, Any], mark: dict[str, Any], group: str | None
) -> dict[str, Any]:
    bars = mark["type"] == "bar"
    across, up = ("y", "x") if bars else ("x", "y")  # Names read best beside lying bars.

    def view(y: str, several: bool) -> dict[str, Any]:
        value = {"field": y, "scale": {"zero": bars}} | ({"title": None} if several else {})
        encoding = {across: x, up: value}
        if several or group:
            encoding["color"] = {"field": group} if group else {"datum": y}
            encoding |= {"yOffset": encoding["color"]} if bars else {}
        return {"mark": mark, "encoding": encoding}

    return view(ys[0], False) if len(ys) == 1 else {"layer": [view(y, True) for y in ys]}


def _by_scale(table: Table, columns: Sequence[str]) -> list[list[str]]:
    """Columns share a panel only if none of them would look flat in it."""
    given = {column: [cell for cell in table[column] if cell is not None] for column in columns}
    ranges = {column: (min(cells), max(cells)) for column, cells in given.items()}

    def fit(together: Sequence[str]) -> bool:
        lows, highs = zip(*map(ranges.__getitem__, together), strict=True)
        spans = [high - low for low, high in zip(lows, highs, strict=True) if high > low]
        return len(together) <= _LINES and max(highs) - min(lows) <= 6 * min(
            spans, default=float("inf")
        )

    panels: list[list[str]] = []
    for column in columns:
        if (panel := next((panel for panel in panels if fit([*panel, column])), None)) is None:
            panels.append(panel := [])
        panel.append(column)
    return panels


def _first_group(table: Table, column: str, group: str | None) -> Sequence[Any]:
    if group is None:
        return table[column]
    return [
        cell
        for cell, name in zip(table[column], table[group], strict=True)
        if name == table[group][0]
    ]


def _rises(cells: Sequence[Any]) -> bool:
    """Whether it could be the axis along which the other columns were recorded."""
    steps = [b - a for a, b in pairwise(cells)] if None not in cells else []
    return bool(steps) and (min(steps) > 0 or (max(steps) < 0 and len(set(steps)) == 1))


def _odd_cells(column: Sequence[Any]) -> list[str] | None:
    """What keeps a column of mostly numbers from being one, or `None` if it is no such column."""
    cells = [str(cell) for cell in column[:100_000] if cell is not None]
    others = [cell for cell in cells if number(cell) is None and number(cell, ",") is None]
    return others if len(others) * 2 < len(cells) else None


def _strays(table: Table, columns: Sequence[str]) -> Iterator[str]:
    for column in columns:
        if odd := _odd_cells(table[column]):
            yield f"(in {column!r}, {odd[0]!r:.40} is not a number)"
        elif odd is not None:
            yield f"({column!r} holds numbers as text)"
