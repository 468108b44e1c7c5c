"""Choose a table's charts, from the columns that the question names and from their types."""

import json
import statistics
from collections.abc import Callable, Iterator, Sequence

from chainofimages._core.values import Table
from chainofimages._inputs.tables.cells import is_number
from chainofimages.drawers._data.finders.charts import forms
from chainofimages.drawers._data.finders.charts.forms import VegaView, measured
from chainofimages.drawers._data.finders.charts.roles import MOST_COLOURS, ColumnRoles
from chainofimages.drawers._data.finders.found import FigurePlan, FigureSource
from chainofimages.drawers._data.finders.graphs.graph import UnclearError, graph_in, to_dot

_MOST_MEASURES, _IN_AN_OVERVIEW, _PANELS_A_PICTURE = 6, 3, 3
_MOST_BARS, _EXTREMES = 60, 20  # With more labels than the first, so many of each end are shown.
_FEW_LEVELS = 12  # A column of so few different numbers may be a group, as a count of cylinders is.

_ABOUT_ORDER = (
    r"when\b|trend|over (?:the )?(?:time|years)|spike|peak|ris[ei]|rose|f[ae]ll|drop|gr[eo]w"
    r"|increas|decreas|season|anomal|outlier|period|chang|index|row\b"
)
_ABOUT_SPREAD = (
    r"distribut|histogram|spread|skew|typical|bimodal|most common|most (?:values|of the)"
)
_ABOUT_A_RELATION = r"correlat|relat|versus|vs\b|against|depend|tend|associat"
_ABOUT_COUNTS = r"how many|number of|most (?:common|frequent|often)|count|fewest"
_SUMMARIES = {
    "sum": r"total|sum\b|altogether|combined",
    "median": "median",
    "mean": r"average|mean\b",
}
_FUNCTIONS: dict[str, Callable[[list[float]], float]] = {
    "sum": sum,
    "median": statistics.median,
    "mean": statistics.fmean,
}


def plan_for(table: Table, question: str, name: str | None = None) -> FigurePlan:
    """With a `name` the charts refer to the run's table, and otherwise they hold its rows."""
    if graph := graph_in(table, question):
        try:
            return FigurePlan([to_dot(graph)])
        except UnclearError as error:
            return FigurePlan(refusal=str(error))
    columns = ColumnRoles(table, question)
    choice = _Choice(columns)
    views = choice.views()
    strays = list(_strays(columns, every=not (choice.is_guided and views)))
    if not views:
        return FigurePlan(refusal=" ".join(["It has no column of numbers to chart.", *strays]))
    used = json.dumps(views, ensure_ascii=False)
    unused = [column for column in table if json.dumps(column, ensure_ascii=False) not in used]
    missed = [column for column in unused if column in columns.named or not choice.is_guided]
    left_out = [*choice.left_out, *(f"the column {column!r}" for column in missed), *strays]
    return FigurePlan(_sources(views, table, name), left_out, is_asked_for=choice.is_guided)


def plan_for_series(table: Table) -> FigurePlan:
    """Runs of numbers, each in the order in which it was written."""
    return FigurePlan(
        _sources(_lines_by_scale(ColumnRoles(table, ""), None, list(table)), table, None)
    )


def plan_for_points(table: Table) -> FigurePlan:
    return FigurePlan(_sources([forms.scatter(ColumnRoles(table, ""), "x", "y")], table, None))


def _lines_by_scale(
    columns: ColumnRoles, along: str | None, measures: Sequence[str]
) -> list[VegaView]:
    panels = forms.by_scale(columns, measures)
    return [forms.lines(columns, along, list(map(measured, panel))) for panel in panels]


def _sources(views: Sequence[VegaView], table: Table, name: str | None) -> list[FigureSource]:
    if name:
        shared = {"data": {"name": name}, "title": name}
    else:
        rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
        shared = {"data": {"values": rows}}
    has_bars = any(view.get("mark") == "bar" and "sort" in view["encoding"]["y"] for view in views)
    size = 1 if has_bars else _PANELS_A_PICTURE
    sources = []
    for start in range(0, len(views), size):
        first, *more = panels = views[start : start + size]
        spec = first
        if more:
            spec = {"vconcat": panels, "resolve": {"scale": {"color": "independent"}}}
        sources.append(FigureSource(json.dumps(shared | spec, ensure_ascii=False), "vega-lite"))
    return sources


class _Choice:
    def __init__(self, columns: ColumnRoles) -> None:
        self._columns = columns
        self.left_out = list[str]()
        self._labels = [
            name
            for name in columns.named
            if name in columns.labels and not _is_mostly_numbers(columns, name)
        ]
        measures = [name for name in columns.named if name in columns.measures]
        self._measures = measures[:_MOST_MEASURES]
        self._summary = next(
            (name for name, words in _SUMMARIES.items() if columns.says(words)), None
        )
        self._is_about_time = columns.time in columns.named or columns.says(_ABOUT_ORDER)
        self.is_guided = bool(self._measures or self._labels)

    def views(self) -> list[VegaView]:
        columns = self._columns
        if self._asks_for_counts():
            return self._by_label(self._labels[0], [None])
        measures = self._measures or columns.measures[:_IN_AN_OVERVIEW]
        if not measures:
            return []
        if columns.says(_ABOUT_SPREAD) and not self._labels and len(self._measures) < 2:
            return list(map(forms.histogram, measures))
        if self._asks_for_a_relation():
            return self._against_each_other(measures)
        if columns.time and self._goes_by_time():
            return self._over_time(columns.time, measures)
        if label := next(iter(self._labels), None) or self._row_label():
            return self._by_label(label, measures)
        if list(columns.table) == ["x", "y"]:
            return [forms.scatter(columns, "x", "y")]
        if not columns.labels and (self._is_about_time or list(columns.table) == ["value"]):
            return _lines_by_scale(columns, None, measures)
        return list(map(forms.histogram, measures))

    def _asks_for_counts(self) -> bool:
        """Of the rows that share each value of a named label."""
        columns = self._columns
        if self._measures or not self._labels or columns.count(self._labels[0]) == columns.rows:
            return False
        return columns.says(_ABOUT_COUNTS) or not columns.measures

    def _asks_for_a_relation(self) -> bool:
        """Between two named measures. So it does, too, where they have nothing else to go by."""
        columns = self._columns
        if len(self._measures) < 2:
            return False
        if columns.says(_ABOUT_A_RELATION):
            return True
        if columns.time and (self._is_about_time or columns.count(columns.time) == columns.rows):
            return False
        return not self._labels

    def _goes_by_time(self) -> bool:
        if self._is_about_time or not self._labels:
            return True
        return self._is_key(self._labels[0]) and not self._summary

    def _is_key(self, label: str) -> bool:
        """Whether it has one line over time for each of its values."""
        time = self._columns.time
        return (
            time is not None
            and self._columns.count(time) < self._columns.count(time, label) == self._columns.rows
        )

    def _row_label(self) -> str | None:
        """A column that names each row, or else one that sorts the rows into a few groups."""
        columns = self._columns
        labels = [name for name in columns.labels if not _is_mostly_numbers(columns, name)]
        asks_which = columns.says(r"wh(?:ich|o)\b")
        unique = [name for name in labels if columns.count(name) == columns.rows]
        if unique and (asks_which or columns.rows <= _MOST_BARS):
            return unique[0]
        groups = [name for name in labels if 1 < columns.count(name) <= _MOST_BARS]
        if groups and (asks_which or not self._measures):
            return groups[0]
        return None

    def _group(self, *others: str) -> str | None:
        """A named column that has few enough values to tell apart by colour."""
        groups = (name for name in self._labels if name not in others)
        return next((name for name in groups if self._columns.count(name) <= MOST_COLOURS), None)

    def _against_each_other(self, measures: Sequence[str]) -> list[VegaView]:
        columns = self._columns
        levels, value = sorted(measures[:2], key=columns.count)
        if self._summary and columns.count(levels) <= _FEW_LEVELS:
            view = forms.bars(levels, measured(value, self._summary), self._group())
            del view["encoding"]["y"]["sort"]
            return [view]
        return [forms.scatter(columns, measures[0], other, self._group()) for other in measures[1:]]

    def _over_time(self, time: str, measures: Sequence[str]) -> list[VegaView]:
        columns = self._columns
        if columns.count(time) == columns.rows:
            return _lines_by_scale(columns, time, measures)
        keys = [name for name in (*self._labels, *columns.labels) if self._is_key(name)]
        group = next(iter(self._labels or keys), None)
        chosen = columns.named_cells(group) if group else []
        if group and len(chosen or range(columns.count(group))) > MOST_COLOURS:
            group = None
        if group and not self._labels and self._summary:  # The question is about all of them.
            group = None
        summary = None if group in keys else self._summary or "mean"
        views = [forms.lines(columns, time, [measured(name, summary)], group) for name in measures]
        if group and columns.count(group) > MOST_COLOURS:
            return [
                view | {"transform": [{"filter": {"field": group, "oneOf": chosen}}]}
                for view in views
            ]
        return views

    def _by_label(self, label: str, measures: Sequence[str | None]) -> list[VegaView]:
        columns = self._columns
        group = self._group(label)
        if group and columns.count(label, group) > _MOST_BARS:
            group = None
        has_one_row_each = columns.count(label, group or label) == columns.rows
        summary = None if has_one_row_each else self._summary or "mean"
        return [
            forms.bars(label, measured(name, summary), group)
            | self._fewer_labels(label, name, summary)
            for name in measures
        ]

    def _fewer_labels(self, label: str, measure: str | None, summary: str | None) -> VegaView:
        """Of too many labels, those that the question names, or else those at both ends."""
        columns = self._columns
        if columns.count(label) <= _MOST_BARS:
            return {}
        if chosen := columns.named_cells(label)[:_MOST_BARS]:
            self.left_out.append(f"every {label} that the question does not name")
            return {"transform": [{"filter": {"field": label, "oneOf": chosen}}]}
        self.left_out.append(
            f"every {label} but the {_EXTREMES} highest and the {_EXTREMES} lowest"
        )
        chosen = _at_both_ends(
            columns.table[label], columns.table[measure] if measure else None, summary
        )
        return {"transform": [{"filter": {"field": label, "oneOf": chosen}}]}


def _at_both_ends(
    labels: Sequence[object], values: Sequence[float | None] | None, summary: str | None
) -> list[object]:
    grouped: dict[object, list[float]] = {}
    for label, value in zip(labels, values or [1] * len(labels), strict=True):
        if label is not None and value is not None:
            grouped.setdefault(label, []).append(value)
    summarize = _FUNCTIONS[summary if summary and values else "sum"]
    ranked = sorted(grouped, key=lambda label: summarize(grouped[label]))
    return ranked[:_EXTREMES] + ranked[-_EXTREMES:]


def _odd_cells(columns: ColumnRoles, name: str) -> tuple[list[str], int]:
    """Among its first cells, those that are no numbers, and how many were looked at."""
    cells = [str(cell) for cell in columns.table[name][:1000] if cell is not None]
    return [cell for cell in cells if not is_number(cell)], len(cells)


def _is_mostly_numbers(columns: ColumnRoles, name: str) -> bool:
    """Numbers with one odd cell are no names. Numbers that are all text may be: postcodes."""
    odd, count = _odd_cells(columns, name)
    return 0 < 2 * len(odd) < count


def _strays(columns: ColumnRoles, *, every: bool) -> Iterator[str]:
    for name in columns.labels:
        if (every or name in columns.named) and _is_mostly_numbers(columns, name):
            yield f"(in {name!r}, {_odd_cells(columns, name)[0][0]!r:.40} is not a number)"
