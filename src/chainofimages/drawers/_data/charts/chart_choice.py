"""Choose a table's charts, by the columns and values that the question names, and their types."""

import json
from collections.abc import Sequence

from chainofimages._core.values import Table
from chainofimages.drawers._data.charts import forms
from chainofimages.drawers._data.charts.forms import (
    MOST_BARS,
    MOST_COLOURS,
    Chart,
    ColumnRoles,
    Groups,
    Key,
    key_of,
    named_columns,
)
from chainofimages.drawers._data.found import FigurePlan, FigureSource

_MOST_MEASURES, _IN_AN_OVERVIEW = 6, 3
_IN_FULL = 2  # So many measures get their sum and range beside their mean.
_PANELS_A_PICTURE, _MOST_PICTURES = 3, 8
_LONGEST_LIST = 400  # characters, of the columns that a caption says are left out


def plan_for(table: Table, question: str, name: str | None = None) -> FigurePlan:
    """With a `name` the charts refer to the run's table, and otherwise they hold its rows."""
    columns = ColumnRoles(table)
    choice = _Choice(columns, question)
    charts = choice.charts()[:_MOST_PICTURES]
    strays = [
        f"(in {column!r}, {cell!r:.40} is not a number)"
        for column, cell in columns.strays.items()
        if column in choice.named or not (choice.is_guided and charts)
    ]
    if not charts:
        reason = "No one chart shows all that the question names."
        reason = reason if columns.measures else "It has no column of numbers to chart."
        return FigurePlan(refusal=" ".join([reason, *strays]))
    used = {column for chart in charts for column in chart.columns}
    wanted = choice.named if choice.is_guided else table
    left_out = [
        *dict.fromkeys(chart.left_out for chart in charts if chart.left_out),
        *(f"the column {column!r}" for column in wanted if column not in used),
        *strays,
    ]
    return FigurePlan(_sources(charts, columns, name), left_out, is_asked_for=choice.is_guided)


def plan_for_series(table: Table) -> FigurePlan:
    """Runs of numbers, each in the order in which it was written."""
    columns = ColumnRoles(table)
    return FigurePlan(_sources(_lines(columns, None, list(table)), columns, None))


class _Choice:
    def __init__(self, columns: ColumnRoles, question: str) -> None:
        self._columns, self._question = columns, question
        self.named = named_columns(columns, question)
        named = [name for name in self.named if name in columns.measures][:_MOST_MEASURES]
        levels = [name for name in named if columns.has_few_levels(name)]
        levels = sorted(levels, key=columns.count)[: len(named) - 1]
        self._named_measures = [name for name in named if name not in levels]
        self._measures = self._named_measures or columns.measures[:_IN_AN_OVERVIEW]
        self._keys = self._named_keys([*columns.labels, *levels])
        self._periods = self._named_keys(columns.times)
        self.is_guided = bool(self._named_measures or self._keys)

    def _named_keys(self, names: Sequence[str]) -> list[Key]:
        keys = (key_of(self._columns, name, self._question) for name in names)
        return [key for key in keys if key.named or key.column in self.named]

    def charts(self) -> list[Chart]:
        columns = self._columns
        charts = self._against_each_other()
        time = next(iter([key.column for key in self._periods] + columns.times), None)
        if self._keys:
            if time and len(self._keys) == 1 and self._has_a_line_each(self._keys[0].column, time):
                charts += self._over_time(time, self._keys[0].column)
            return charts + self._by_group([*self._periods, *self._keys])
        if time and (self._periods or not charts or columns.count(time) == columns.rows):
            charts = self._over_time(time) + charts
            if not columns.row_names or columns.count(time) == columns.rows > MOST_BARS:
                return charts
        return charts + self._row_by_row(has_a_scatter=len(self._named_measures) > 1)

    def _against_each_other(self) -> list[Chart]:
        if len(self._named_measures) < 2:
            return []
        first, *others = self._named_measures
        return [
            Chart(forms.scatter(self._columns, first, up), f"{up} against {first}", [first, up])
            for up in others
        ]

    def _has_a_line_each(self, label: str, time: str) -> bool:
        """Whether each of its few values has one row at each time."""
        count = self._columns.count
        return count(time) < count(time, label) == self._columns.rows and (
            count(label) <= MOST_COLOURS
        )

    def _over_time(self, time: str, colour: str | None = None) -> list[Chart]:
        columns = self._columns
        if columns.count(time) == columns.rows:
            return _lines(columns, time, self._measures)
        keys = (label for label in columns.labels if self._has_a_line_each(label, time))
        if colour := colour or next(keys, None):
            return [
                Chart(
                    forms.lines(columns, time, [{"field": measure}], colour),
                    f"{measure} along {time}, with a line for each {colour}",
                    [measure, time, colour],
                )
                for measure in self._measures
            ]
        return [
            Chart(
                forms.lines(columns, time, [{"field": measure, "aggregate": summary}]),
                f"the {summary} of {measure} at each {time}",
                [measure, time],
            )
            for measure in self._measures
            for summary in (("mean", "sum") if len(self._measures) <= _IN_FULL else ("mean",))
        ]

    def _by_group(self, keys: Sequence[Key]) -> list[Chart]:
        groups = Groups(self._columns, keys)
        if not groups.fit:
            return []
        if [key.column for key in keys] == [self._columns.row_names] and self._measures:
            return [chart for measure in self._measures for chart in groups.range_of(measure)]
        in_full = len(self._measures) <= (_IN_FULL if self._named_measures else 1)
        charts = [] if self._named_measures else groups.counts()
        for measure in self._measures:
            charts += groups.of(measure, in_full=in_full)
        return charts

    def _row_by_row(self, *, has_a_scatter: bool) -> list[Chart]:
        """The question names no column that puts the rows in groups."""
        columns = self._columns
        if has_a_scatter and not (columns.row_names and columns.rows <= MOST_BARS):
            return []
        histograms = [
            Chart(forms.histogram(name), f"the number of rows in each range of {name}", [name])
            for name in self._measures
        ]
        if columns.row_names:
            key = key_of(columns, columns.row_names, self._question)
            groups = Groups(columns, [*(period for period in self._periods if period.named), key])
            bars = [chart for name in self._measures for chart in groups.range_of(name)]
            return (bars if groups.fit else []) + (histograms if columns.rows > MOST_BARS else [])
        if not columns.labels:
            return _lines(columns, None, self._measures) + histograms
        few = [name for name in columns.labels if 1 < columns.count(name) <= MOST_BARS]
        if few and not self._named_measures:
            return self._by_group([key_of(columns, few[0], self._question)])
        return histograms


def _lines(columns: ColumnRoles, along: str | None, measures: Sequence[str]) -> list[Chart]:
    return [
        Chart(
            forms.lines(columns, along, [{"field": name} for name in panel]),
            f"{', '.join(panel)} along {along or 'the order of the rows'}",
            [*panel, along] if along else panel,
        )
        for panel in forms.by_scale(columns, measures)
    ]


def _sources(charts: Sequence[Chart], columns: ColumnRoles, name: str | None) -> list[FigureSource]:
    """Bars, which hold their own rows, stand alone. Other charts share a picture."""
    table = columns.table
    if name:
        shared = {"data": {"name": name}, "title": name}
    else:
        rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
        shared = {"data": {"values": rows}}
    others = [chart for chart in charts if "data" not in chart.view]
    pictures = [
        *(others[n : n + _PANELS_A_PICTURE] for n in range(0, len(others), _PANELS_A_PICTURE)),
        *([chart] for chart in charts if "data" in chart.view),
    ]
    sources = []
    for panels in pictures:
        spec = panels[0].view
        if len(panels) > 1:
            views = [panel.view for panel in panels]
            spec = {"vconcat": views, "resolve": {"scale": {"color": "independent"}}}
        text = json.dumps(shared | spec, ensure_ascii=False)
        sources.append(FigureSource(text, "vega-lite", _caption(panels, columns)))
    return sources


def _caption(panels: Sequence[Chart], columns: ColumnRoles) -> str:
    shows = "; ".join(panel.shows for panel in panels)
    caption = f"a chart of {shows}, made from all {columns.rows:,} rows with no filter"
    left_out = [panel.left_out for panel in panels if panel.left_out]
    used = {column for panel in panels for column in panel.columns}
    if unused := [column for column in columns.table if column not in used]:
        left_out.append(f"the columns {', '.join(unused):.{_LONGEST_LIST}}")
    return f"{caption}. It leaves out {', and '.join(left_out)}" if left_out else caption
