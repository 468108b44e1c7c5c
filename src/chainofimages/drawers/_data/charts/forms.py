"""The forms of chart, each as one view in Vega-Lite."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from chainofimages.drawers._data.charts.roles import ColumnRoles

VegaView = dict[str, Any]

_COUNT: VegaView = {"aggregate": "count", "title": "rows"}
_DOTTED, _DENSE = 40, 1000  # A line of fewer values shows each as a dot, and one of more is thin.
_MOST_DOTS = 4000  # More are counted in cells.
_TICKS = 7
_LINES_A_PANEL = 6
_FLATTEST = 6  # A line may take up as little as one part in so many of its panel's height.


class Chart(NamedTuple):
    view: VegaView
    shows: str  # such as "the mean of price for each shop"
    columns: Sequence[str]
    left_out: str = ""  # the rows that it does not show, if any


def lines(
    columns: ColumnRoles, along: str | None, values: Sequence[VegaView], group: str | None = None
) -> VegaView:
    """With no column to go `along`, the rows are taken in their order."""
    x: VegaView = {"field": along or "index"}
    if along and columns.kinds[along] == "date":
        x["type"] = "temporal"
    else:
        x["scale"] = {"zero": False, "nice": False}
    if along and columns.is_years(along):
        x["axis"] = {"format": "d", "tickMinStep": 1}
        if columns.count(along) <= _TICKS:  # Vega would put one between two years.
            x["axis"]["values"] = sorted(set(columns.table[along]))
    points = columns.count(along) if along else columns.rows
    mark: VegaView = {
        "type": "line",
        "point": points <= _DOTTED,
        "strokeWidth": 0.6 if points > _DENSE else 1.5,
    }
    layers = []
    for value in values:
        encoding = {"x": x, "y": value | {"scale": {"zero": False}}}
        if len(values) > 1:
            encoding |= {
                "color": {"datum": value["field"]},
                "y": encoding["y"] | {"title": value.get("aggregate")},
            }
        elif group:
            encoding["color"] = {"field": group, "type": "nominal"}
        layers.append({"mark": mark, "encoding": encoding})
    return layers[0] if len(layers) == 1 else {"layer": layers}


def bars(label: str, fields: Sequence[str], rows: Sequence[dict[str, Any]]) -> VegaView:
    """Names read best beside lying bars. With two fields, each goes from the one to the other."""
    encoding: VegaView = {"y": {"field": label, "type": "nominal", "sort": None}}
    encoding |= {key: {"field": field} for key, field in zip(("x", "x2"), fields, strict=False)}
    mark = {"type": "bar", "stroke": "black"} if "x2" in encoding else "bar"
    return {"data": {"values": rows}, "mark": mark, "encoding": encoding}


def scatter(columns: ColumnRoles, across: str, up: str, group: str | None = None) -> VegaView:
    if columns.rows > _MOST_DOTS:
        x, y = ({"field": name, "bin": {"maxbins": 40}} for name in (across, up))
        return {
            "mark": "rect",
            "encoding": {"x": x, "y": y, "color": _COUNT | {"scale": {"type": "log"}}},
        }
    x, y = ({"field": name, "scale": {"zero": False}} for name in (across, up))
    encoding: VegaView = {"x": x, "y": y}
    if group:
        encoding["color"] = {"field": group, "type": "nominal"}
    return {"mark": "circle", "encoding": encoding}


def histogram(name: str) -> VegaView:
    return {
        "mark": "bar",
        "encoding": {"x": {"field": name, "bin": {"maxbins": 24}}, "y": _COUNT},
    }


def by_scale(columns: ColumnRoles, names: Sequence[str]) -> list[list[str]]:
    """Columns share a panel only if none of them would look flat in it."""
    given = {name: [cell for cell in columns.table[name] if cell is not None] for name in names}
    ranges = {name: (min(cells), max(cells)) for name, cells in given.items()}

    def fit(together: Sequence[str]) -> bool:
        lows, highs = zip(*map(ranges.__getitem__, together), strict=True)
        spans = [high - low for low, high in zip(lows, highs, strict=True) if high > low]
        is_even = not spans or max(highs) - min(lows) <= _FLATTEST * min(spans)
        return is_even and len(together) <= _LINES_A_PANEL

    panels: list[list[str]] = []
    for name in names:
        if panel := next((panel for panel in panels if fit([*panel, name])), None):
            panel.append(name)
        else:
            panels.append([name])
    return panels
