"""The forms of chart, each as one view in Vega-Lite.

Whether a question wants a mean, a sum or an extreme is for a model to tell, so each gets a chart.
"""

import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from chainofimages.drawers._data.charts.roles import ColumnRoles, Key

VegaView = dict[str, Any]
_COUNT: VegaView = {"aggregate": "count", "title": "rows"}
_DOTTED, _DENSE = 40, 1000  # A line of fewer values shows each as a dot, and one of more is thin.
_MOST_DOTS = 4000  # More are counted in cells.
_TICKS = 7
_LINES_A_PANEL = 6
MOST_BARS = 50
_EXTREMES, _MOST_NAMED = 15, 20  # of more groups, so many at each end, and so many named ones
_SUMMARIES: dict[str, Callable[[list[float]], float]] = {"mean": fmean, "sum": math.fsum}
Group = tuple[Any, ...]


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


def scatter(columns: ColumnRoles, across: str, up: str) -> VegaView:
    if columns.rows > _MOST_DOTS:
        x, y = ({"field": name, "bin": {"maxbins": 40}} for name in (across, up))
        return {
            "mark": "rect",
            "encoding": {"x": x, "y": y, "color": _COUNT | {"scale": {"type": "log"}}},
        }
    x, y = ({"field": name, "scale": {"zero": False}} for name in (across, up))
    return {"mark": "circle", "encoding": {"x": x, "y": y}}


def histogram(name: str) -> VegaView:
    return {
        "mark": "bar",
        "encoding": {"x": {"field": name, "bin": {"maxbins": 24}}, "y": _COUNT},
    }


def by_scale(columns: ColumnRoles, names: Sequence[str]) -> list[Sequence[str]]:
    """Columns share a panel only if their ranges overlap."""
    given = [[cell for cell in columns.table[name] if cell is not None] for name in names]
    if 0 < len(names) <= _LINES_A_PANEL and max(map(min, given)) <= min(map(max, given)):
        return [names]
    return [[name] for name in names]


class Groups:
    def __init__(self, columns: ColumnRoles, keys: Sequence[Key]) -> None:
        self._columns, self._keys = columns, keys
        self._title = " and ".join(key.title for key in keys)
        self._rows: dict[Group, list[int]] = {}
        for row, group in enumerate(zip(*(key.cells for key in keys), strict=True)):
            self._rows.setdefault(group, []).append(row)
        if len(keys) > 1 or columns.kinds[keys[0].column] != "text":
            self._rows = dict(sorted(self._rows.items(), key=lambda item: _order_of(item[0])))
        self._named = [group for group in self._rows if any(self._names(group))]
        if len(self._named) > _MOST_NAMED:
            self._named = [group for group in self._named if all(self._names(group))]
        self.have_one_row_each = len(self._rows) == columns.rows

    @property
    def fit(self) -> bool:
        """Whether there is room for all that the question names. Its values are never a filter."""
        return len(self._rows) <= MOST_BARS or len(self._named) <= _MOST_NAMED

    def counts(self) -> list[Chart]:
        if self.have_one_row_each:
            return []
        values = {group: [len(rows)] for group, rows in self._rows.items()}
        return [self._chart(values, ["number of rows"], "the number of rows", [])]

    def of(self, measure: str, *, in_full: bool) -> list[Chart]:
        """Its mean. `in_full`, also its sum and its range."""
        cells = self._columns.table[measure]
        given = {
            group: values
            for group, rows in self._rows.items()
            if (values := [cells[row] for row in rows if cells[row] is not None])
        }
        if self.have_one_row_each:
            return [self._chart(given, [measure], measure, [measure])]
        charts = []
        for name, summarize in _SUMMARIES.items():
            summaries = {group: [summarize(values)] for group, values in given.items()}
            title = f"{name} of {measure}"
            charts.append(self._chart(summaries, [title], f"the {title}", [measure]))
        ranges = {group: [min(values), max(values)] for group, values in given.items()}
        ends = [f"lowest {measure}", f"highest {measure}"]
        charts.append(self._chart(ranges, ends, f"the lowest and highest {measure}", [measure]))
        return charts if in_full else charts[:1]

    def range_of(self, measure: str) -> list[Chart]:
        """For rows whose names are nearly all different, where a mean would hide the extremes."""
        return self.of(measure, in_full=True)[-1:]

    def _chart(
        self, values: dict[Group, list[Any]], fields: list[str], what: str, measures: list[str]
    ) -> Chart:
        shown, left_out = list(values), ""
        if len(shown) > MOST_BARS:
            lowest = sorted(values, key=lambda group: values[group][0])[:_EXTREMES]
            highest = sorted(values, key=lambda group: values[group][-1])[-_EXTREMES:]
            chosen = {*lowest, *highest, *self._named} & values.keys()
            shown = sorted(chosen, key=lambda group: (-values[group][-1], _order_of(group)))
            left_out = f"every {self._title} but the {_EXTREMES} highest and the {_EXTREMES} lowest"
            left_out += ", and those that the question names" if self._named else ""
        label = self._title if self._title not in fields else f"{self._title} (group)"
        rows = [
            {label: _label_of(group)} | dict(zip(fields, map(_short, values[group]), strict=True))
            for group in shown
        ]
        return Chart(
            bars(label, fields, rows),
            f"{what} for each {self._title}",
            [*measures, *(key.column for key in self._keys)],
            left_out,
        )

    def _names(self, group: Group) -> list[bool]:
        """For each key that has values in the question, whether the group has one of those."""
        return [cell in key.named for key, cell in zip(self._keys, group, strict=True) if key.named]


def _order_of(group: Group) -> list[tuple[bool, Any]]:
    return [(isinstance(cell, int | float), _comparable(cell)) for cell in group]


def _comparable(cell: object) -> object:
    return cell if isinstance(cell, int | float) else str(cell)


def _label_of(group: Group) -> str:
    return " · ".join("(empty)" if cell is None else str(cell) for cell in group)


def _short(value: float) -> float:
    return round(value, 4) if abs(value) >= 1 else float(f"{value:.6g}")
