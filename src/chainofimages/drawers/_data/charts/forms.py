"""What each of a table's columns is good for, and the forms of chart, as views in Vega-Lite.

Whether a question wants a mean, a sum or an extreme is for a model to tell, so each gets a chart.
"""

import math
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

from chainofimages._core.values import Table
from chainofimages._tables.columns import is_number, kind, length

MOST_COLOURS = 10
_FEW_LEVELS, _ROWS_A_LEVEL = 12, 3  # Such numbers are groups, as a count of cylinders is.
_MOSTLY_DIFFERENT = 0.7  # of its cells, in a column that names the rows
_CELLS_LOOKED_AT = 1000
_YEARS = range(1500, 2200)
_MOST_VALUES_SOUGHT = 5000  # different cells of a column
_SHORT_CODE = re.compile(r"[A-Z]{1,3}")  # "ARE" is named only in capitals, and not by "are".
_YEAR, _DAY = slice(4), slice(10)  # of an ISO date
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


class ColumnRoles:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.rows = length(table)
        self.kinds = {name: kind(cells) for name, cells in table.items()}
        texts = [name for name in table if self.kinds[name] == "text" and self.count(name)]
        # Numbers with a few odd cells are no names. Numbers that are all text may be: postcodes.
        self.strays = {name: odd for name in texts if (odd := _stray_in(table[name]))}
        self.labels = [name for name in texts if name not in self.strays]

    def count(self, *names: str) -> int:
        """How many different values, or combinations of them, the columns have."""
        return len(set(zip(*(self.table[name] for name in names), strict=True)) - {(None,)})

    @cached_property
    def times(self) -> list[str]:
        """The columns along which the others may have been recorded, dates first."""
        dates = [name for name in self.table if self.kinds[name] == "date"]
        numbers = [name for name in self.table if self.is_years(name)]
        if len(self.table) == 1:
            return dates
        first = next(iter(self.table))
        if not dates + numbers and not self.row_names and self._is_an_axis(first):
            return [first]
        return [name for name in dates + numbers if self.count(name) > 1]

    @cached_property
    def measures(self) -> list[str]:
        """One that only counts the rows comes last."""
        names = [name for name in self.table if self.kinds[name] == "number"]
        return sorted((name for name in names if name not in self.times), key=self._is_an_axis)

    @cached_property
    def row_names(self) -> str | None:
        named = (name for name in self.labels if self.count(name) > _MOSTLY_DIFFERENT * self.rows)
        return next(named, None)

    def is_years(self, name: str) -> bool:
        return all(type(cell) is int and cell in _YEARS for cell in self.table[name])

    def has_few_levels(self, name: str) -> bool:
        return self.count(name) <= min(_FEW_LEVELS, self.rows / _ROWS_A_LEVEL)

    def _is_an_axis(self, name: str) -> bool:
        """Whether it goes up in even steps, perhaps with several rows at each. No measure does."""
        cells = self.table[name]
        if self.kinds[name] != "number" or None in cells:
            return False
        steps = [after - before for before, after in pairwise(cells) if after != before]
        return len(steps) > 1 and min(steps) > 0 and max(steps) <= 1.01 * min(steps)


def _stray_in(column: Sequence[Any]) -> str | None:
    """A cell that is no number, in a column that is mostly numbers."""
    cells = [str(cell) for cell in column[:_CELLS_LOOKED_AT] if cell is not None]
    odd = [cell for cell in cells if not is_number(cell)]
    return odd[0] if 0 < 2 * len(odd) < len(cells) else None


class Key(NamedTuple):
    """A column by which rows are put in groups."""

    column: str
    title: str
    cells: Sequence[Any]  # For dates, these may be their years.
    named: Sequence[Any] = ()


def named_columns(columns: ColumnRoles, question: str) -> list[str]:
    """In the question's order. Half a name will do, unless those words are another's whole name."""
    asked = _words_of(question)
    words = {name: set(_words_of(name)) for name in columns.table}
    whole = {name for name, own in words.items() if own.issubset(asked)}
    taken = {word for name in whole for word in words[name]}
    first_at = {}
    for name, own in words.items():
        found = own if name in whole else own.intersection(asked) - taken
        if found and 2 * len(found) >= len(own):
            first_at[name] = min(map(asked.index, found))
    return sorted(first_at, key=first_at.__getitem__)


def key_of(columns: ColumnRoles, name: str, question: str) -> Key:
    cells = columns.table[name]
    if columns.kinds[name] == "date":
        return _key_of_dates(name, cells, question)
    different = dict.fromkeys(cell for cell in cells if cell is not None)
    if len(different) > _MOST_VALUES_SOUGHT:
        return Key(name, name, cells)
    spaced = _spaced(question)
    named = [
        cell
        for cell in different
        if _spaced(str(cell)) in spaced
        and (not _SHORT_CODE.fullmatch(str(cell)) or str(cell) in question)
    ]
    return Key(name, name, cells, named)


def _key_of_dates(name: str, cells: Sequence[str | None], question: str) -> Key:
    """By day if the question has one, and otherwise by year."""
    if days := re.findall(r"\d{4}-\d\d-\d\d", question):
        return Key(name, name, [cell and cell[_DAY] for cell in cells], days)
    years = [cell and cell[_YEAR] for cell in cells]
    named = sorted(set(re.findall(r"\d+", question)).intersection(years))
    return Key(name, name if name.lower() == "year" else f"year of {name}", years, named)


def _words_of(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return [re.sub(r"(?<=\w\w)(?:ies|y|s)$", "", word) for word in re.findall(r"[^\W_]+", spaced)]


def _spaced(text: str) -> str:
    return f" {' '.join(_words_of(text))} "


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
    return [(True, cell) if isinstance(cell, int | float) else (False, str(cell)) for cell in group]


def _label_of(group: Group) -> str:
    return " · ".join("(empty)" if cell is None else str(cell) for cell in group)


def _short(value: float) -> float:
    return round(value, 4) if abs(value) >= 1 else float(f"{value:.6g}")
