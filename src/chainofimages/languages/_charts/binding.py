"""Give each view of a chart its rows. Long lines are thinned, and filters compare ISO dates."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import Table
from chainofimages._tables.columns import ISO_DATE, kind, length
from chainofimages.languages._charts import fields
from chainofimages.languages._charts.fields import ChartColumns, escaped

_COMPARED = re.compile(
    rf"""(datum(?:\.\w++|\[["'][^"']++["']\]))\s*+([<>]=?|[=!]==?)\s*+["']({ISO_DATE.pattern})["']"""
)
_SIGNS = {"equal": "==", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_BUCKETS = 600  # along a thinned line
_MOST_AS_OBJECTS = 20_000  # rows; more go as CSV, which takes a tenth of the memory
_OFFSET = re.compile(r"(?:Z|[-+]\d\d:\d\d)$")
Node = dict[str, Any]
_CHILDREN = ("layer", "hconcat", "vconcat", "concat")
_SUMMARIZING = ("aggregate", "bin", "timeUnit", "stack", "condition")


def with_dates(test: Any) -> Any:
    """Vega-Lite would compare a parsed date with that text, and keep no row."""
    if isinstance(test, list):
        return list(map(with_dates, test))
    if isinstance(test, str):
        return _COMPARED.sub(lambda match: _compared(*match.groups()[:3]), test)
    if not isinstance(test, dict) or "timeUnit" in test:
        return test
    bounds = [(sign, test[key]) for key, sign in _SIGNS.items() if key in test]
    bounds += [pair for pair in zip((">=", "<="), test.get("range", ()), strict=False) if pair[1]]
    if bounds and all(isinstance(v, str) and ISO_DATE.fullmatch(v) for _, v in bounds):
        cell = f"datum[{json.dumps(test.get('field'))}]"
        return " && ".join(_compared(cell, *bound) for bound in bounds)
    return {k: with_dates(v) if k in ("and", "or", "not") else v for k, v in test.items()}


def _compared(cell: str, sign: str, date: str) -> str:
    moment = date if len(date) > 10 else f"{date}T00:00:00"  # in local time, as the rows are
    return f"toNumber(toDate({cell})) {sign} toNumber(toDate('{moment}'))"


def table_of(rows: Sequence[Any]) -> dict[str, Sequence[Any]]:
    rows = [row if isinstance(row, dict) else {"data": row} for row in rows]
    names = dict.fromkeys(name for row in rows for name in row) or {"index": None}
    return {name: [row.get(name) for row in rows] for name in names}


def as_data(
    table: Table, names: Iterable[str], kept: Sequence[int] | None = None
) -> dict[str, Any]:
    """The columns of these `names`, in all rows or in those that are `kept`."""
    columns = {
        name: table[name] if kept is None else [table[name][row] for row in kept] for name in names
    }
    kinds = {name: kind(cells) for name, cells in columns.items()}
    for name, cells in columns.items():
        if kinds[name] == "date":  # Times are shown as they were written, and not as UTC.
            columns[name] = [cell and _OFFSET.sub("", cell) for cell in cells]
    rows = zip(*columns.values(), strict=True)
    if length(columns) <= _MOST_AS_OBJECTS:
        return {"values": [dict(zip(columns, row, strict=True)) for row in rows]}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(rows)
    types = {escaped(name): "number" for name in columns if kinds[name] == "number"}
    return {"values": text.getvalue(), "format": {"type": "csv", "parse": types}}


def thinned(table: Table, x: str, y: str, groups: Sequence[str]) -> list[int]:
    xs = table[x]
    lines = dict[str, list[int]]()
    for row in range(len(xs)):
        if xs[row] is not None:
            line = repr([table[name][row] for name in groups]) if groups else ""
            lines.setdefault(line, []).append(row)
    return [
        row
        for rows in lines.values()
        for row in _extremes(sorted(rows, key=xs.__getitem__), table[y])
    ]


def _extremes(rows: list[int], values: Sequence[Any]) -> Iterator[int]:
    """Of each stretch: its lowest and highest, and the first and last of its missing values."""
    size = len(rows) // _BUCKETS + 1
    for start in range(0, len(rows), size):
        bucket = rows[start : start + size]
        given = [row for row in bucket if values[row] is not None]
        missing = [row for row in bucket if values[row] is None]
        kept = {rows[0], rows[-1], *missing[:1], *missing[-1:]}
        if given:
            kept |= {min(given, key=values.__getitem__), max(given, key=values.__getitem__)}
        if given and missing:  # so that the gap is no wider than it really is
            kept |= {given[0], given[-1]}
        yield from (row for row in bucket if row in kept)


class _ViewScope(NamedTuple):
    """What a view inherits from those round it."""

    table: ChartColumns | None = None  # `None` for rows that Vega-Lite generates
    fields: Sequence[str] | None = None  # `None` once a transform makes them unknown
    encoding: Mapping[str, Any] = {}
    holder: Node | None = None  # the view that names the data
    is_plain: bool = True  # The rows reach the marks as they are.


def bind(spec: Node, data: Mapping[str, Table]) -> None:
    """Change `spec` in place."""
    if any(fields.values_of("url", spec, skip=("values", "datasets", "data"))):
        raise DrawingError("A chart cannot load a URL.")
    tables = dict(data) | {
        name: table_of(given) for name, given in spec.pop("datasets", {}).items()
    }
    if "data" not in spec and len(tables) == 1:
        spec["data"] = {"name": next(iter(tables))}
    binder = _Binder(tables)
    binder.visit(spec, _ViewScope())
    words = json.dumps(spec, ensure_ascii=False)
    for holder, table in binder.shared.values():
        used = [
            name
            for name in table
            if json.dumps(name, ensure_ascii=False)[1:-1] in words or name != fields.escaped(name)
        ]
        holder["data"] = as_data(table, used or ["index"])


def children_of(node: Node) -> list[Node]:
    children = [child for key in _CHILDREN for child in node.get(key, ())]
    return [*children, node["spec"]] if "spec" in node else children


def mark_of(node: Node) -> str | None:
    mark = node.get("mark")
    return mark.get("type") if isinstance(mark, dict) else mark


def is_faceted(node: Node) -> bool:
    return bool(
        {"facet", "repeat"} & node.keys()
        or {"row", "column", "facet"} & node.get("encoding", {}).keys()
    )


class _Binder:
    def __init__(self, tables: Mapping[str, Table]) -> None:
        self._tables = tables
        self.shared: dict[int, tuple[Node, ChartColumns]] = {}  # the views that need all their rows

    def visit(self, node: Node, view: _ViewScope) -> None:
        if node.get("data") is not None:
            table = self._table(node["data"])
            view = _ViewScope(table, None if table is None else list(table), view.encoding, node)
            if table is not None:
                node["data"] = {"values": []}
        for step in node.get("transform", ()):
            if "lookup" in step and (other := self._table(step["from"].get("data", {}))):
                step["from"]["data"] = as_data(other, other)
            view = view._replace(fields=fields.after(step, view.fields), is_plain=False)
            if "filter" in step:
                step["filter"] = with_dates(step["filter"])
        view = _with_channels(node, view)
        for child in children_of(node):
            self.visit(child, view)
        if "mark" in node:
            self._fill(node, view)

    def _table(self, given: Any) -> ChartColumns | None:
        given = {"name": given} if isinstance(given, str) else given
        name = given.get("name") or given.get("url") or given.get("values")
        if isinstance(given.get("values"), list):
            found: Table | None = table_of(given["values"])
        elif name is None:
            return None
        else:
            found = self._tables.get(name) or self._tables.get(str(name).removesuffix(".csv"))
        if found is None:
            raise DrawingError(
                f"There is no table {excerpt(str(name))}, and no URL is loaded. {self._known()}"
            )
        return {**found, "index": found.get("index", range(length(found)))}

    def _known(self) -> str:
        if not self._tables:
            return 'Give "values".'
        return f"The tables are: {', '.join(map(repr, self._tables))}."

    def _fill(self, node: Node, view: _ViewScope) -> None:
        """Give a view that has marks its rows: of its own if they can be fewer, or else shared."""
        if mark_of(node) == "image":
            raise DrawingError("A chart cannot show images.")
        if view.holder is None:
            raise DrawingError(f'The chart has no "data". {self._known()}')
        if view.table is None:
            return
        names = {
            key: str(c["field"]).replace("\\", "")
            for key, c in view.encoding.items()
            if isinstance(c, dict) and "field" in c
        }
        for key in ("x", "y"):
            channel = view.encoding.get(key, {})
            if mark_of(node) in ("bar", "area") and _has_a_log_scale(channel):
                node.setdefault("encoding", {})[key] = channel
                cells = view.table.get(names.get(key, ""), [])
                fields.start_bars_below_their_values(channel, cells)
        groups = [name for key, name in names.items() if key not in ("x", "y", "tooltip")]
        is_one_line_each = mark_of(node) == "line" or (mark_of(node) == "area" and not groups)
        if is_one_line_each and _can_be_thinned(view, view.table, names):
            node["data"] = as_data(
                view.table, names.values(), thinned(view.table, names["x"], names["y"], groups)
            )
        else:
            self.shared[id(view.holder)] = view.holder, view.table


def _has_a_log_scale(channel: Node) -> bool:
    return (channel.get("scale") or {}).get("type") == "log"


def _with_channels(node: Node, view: _ViewScope) -> _ViewScope:
    """Check and complete a view's own channels, and add them to those that it inherits."""
    for channel in fields.channels_in([node.get("encoding"), node.get("facet")]):
        fields.check([channel["field"]], view.fields)
        if view.table and channel["field"] in view.table:
            fields.complete(
                channel, view.table, keeps_columns=view.fields is None or "index" in view.fields
            )
    repeated = node.get("repeat", [])
    fields.check(
        repeated if isinstance(repeated, list) else fields.flattened(repeated.values()), view.fields
    )
    encoding = dict(view.encoding)
    for key, own in node.get("encoding", {}).items():
        encoding[key] = {**encoding.get(key, {}), **own} if isinstance(own, dict) else own
    return view._replace(encoding=encoding, is_plain=view.is_plain and not is_faceted(node))


def _can_be_thinned(view: _ViewScope, table: ChartColumns, names: Mapping[str, str]) -> bool:
    if not view.is_plain or "order" in names:
        return False
    if not {"x", "y"} <= names.keys() or not set(names.values()) <= table.keys():
        return False
    if any(any(fields.values_of(key, dict(view.encoding))) for key in _SUMMARIZING):
        return False
    is_along_an_axis = view.encoding["x"].get("type") in ("quantitative", "temporal")
    return (
        is_along_an_axis
        and kind(table[names["y"]]) == "number"
        and kind(table[names["x"]]) != "text"
    )
