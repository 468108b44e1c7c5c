"""Give a Vega-Lite chart its rows: find its tables, check its fields, and thin its long lines."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import Table
from chainofimages._inputs.tables import kind, length
from chainofimages.languages._vega_dates import with_dates

_BUCKETS = 600  # along a thinned line; each keeps its lowest and its highest row
_TYPES = {"number": "quantitative", "date": "temporal", "text": "nominal"}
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
_OFFSET = re.compile(r"(?:Z|[-+]\d\d:\d\d)$")


class _View(NamedTuple):
    """What a view inherits from those round it."""

    table: Table | None = None  # `None` for rows that Vega-Lite generates
    fields: Sequence[str] | None = None  # `None` once a transform makes them unknown
    encoding: Mapping[str, Any] = {}
    holder: dict[str, Any] | None = None  # the view that names the data
    plain: bool = True  # the rows reach the marks as they are


def bind(spec: dict[str, Any], data: Mapping[str, Table]) -> bool:
    """Change `spec` in place, and say whether it has facets or repeats."""
    if any(_values_of("url", spec, skip=("values", "datasets", "data"))):
        raise DrawingError("A chart cannot load a URL.")
    tables = dict(data) | {name: _table(rows) for name, rows in spec.pop("datasets", {}).items()}
    faceted = False

    def resolve(given: Any) -> Table | None:
        given = {"name": given} if isinstance(given, str) else given
        if isinstance(given.get("values"), list):
            return _table(given["values"])
        name = given.get("name") or given.get("url") or given.get("values")
        if name is None:
            return None
        if (found := tables.get(name) or tables.get(str(name).removesuffix(".csv"))) is None:
            known = ", ".join(map(repr, tables)) or 'none, so give "values"'
            raise DrawingError(
                f"There is no table {excerpt(str(name))}, and no URL is loaded. The tables are: "
                f"{known}."
            )
        return found

    def visit(node: dict[str, Any], view: _View) -> None:
        nonlocal faceted
        if node is spec and "data" not in node and len(tables) == 1:
            node["data"] = {"name": next(iter(tables))}
        if node.get("data") is not None:
            table = resolve(node["data"])
            view = _View(
                table,
                None if table is None else list(dict.fromkeys([*table, "index"])),
                view.encoding,
                node,
            )
            if table is not None:
                node["data"] = {"values": []}
        for step in node.get("transform", ()):
            if "lookup" in step and (other := resolve(step["from"].get("data", {}))):
                step["from"]["data"] = {"values": _rows(other, other)}
            view = view._replace(fields=_after(step, view.fields), plain=False)
            if "filter" in step:
                step["filter"] = with_dates(step["filter"])
        for channel in _channels([node.get("encoding"), node.get("facet")]):
            _complete(channel, view)
        encoding = dict(view.encoding)
        for key, own in node.get("encoding", {}).items():  # A layer adds to its parent's channels.
            encoding[key] = {**encoding.get(key, {}), **own} if isinstance(own, dict) else own
        splits = bool(
            {"facet", "repeat"} & node.keys() or {"row", "column", "facet"} & encoding.keys()
        )
        repeated = node.get("repeat", [])
        _check(repeated if isinstance(repeated, list) else _listed(repeated.values()), view.fields)
        faceted |= splits
        view = view._replace(encoding=encoding, plain=view.plain and not splits)
        for key in ("layer", "hconcat", "vconcat", "concat", "spec"):
            for child in [node[key]] if key == "spec" and key in node else node.get(key, ()):
                visit(child, view)
        if "mark" in node:
            _fill(node, view, tables)

    visit(spec, _View())
    return faceted


def _values_of(key: str, value: Any, skip: Sequence[str] = ()) -> Iterator[Any]:
    """Whatever stands under `key`, at any depth."""
    if isinstance(value, dict):
        yield from [value[key]] if key in value else []
        value = [inner for name, inner in value.items() if name not in skip]
    for inner in value if isinstance(value, list) else ():
        yield from _values_of(key, inner, skip)


def _channels(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and isinstance(value.get("field"), str):
        yield value
    inners = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    for inner in inners:
        yield from _channels(inner)


def _table(rows: Sequence[Any]) -> Table:
    rows = [row if isinstance(row, dict) else {"data": row} for row in rows]
    names = dict.fromkeys(name for row in rows for name in row) or {"index": None}
    return {name: [row.get(name) for row in rows] for name in names}


def _check(names: Iterable[Any], fields: Sequence[str] | None) -> None:
    for name in names:
        if fields is not None and isinstance(name, str) and name not in ("*", ""):
            bare = name.replace("\\", "")
            if bare not in fields and re.split(r"[.\[]", bare)[0] not in fields:
                raise DrawingError(
                    f"The data has no field {excerpt(name)}. It has: "
                    f"{', '.join(map(repr, fields)):.1000}."
                )


def _listed(values: Iterable[Any]) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _after(step: dict[str, Any], fields: Sequence[str] | None) -> Sequence[str] | None:
    """Check what a transform reads, and return the fields that it leaves."""
    _check(_listed(value for key in _READS for value in _values_of(key, step, ("from",))), fields)
    for key in ("filter", "calculate"):
        _check(
            (
                a or b
                for a, b in _DATUM.findall(step[key] if isinstance(step.get(key), str) else "")
            ),
            fields,
        )
    if fields is None or {"pivot", "lookup", "flatten"} & step.keys():
        return None
    made = _listed(_values_of("as", step)) or _listed(_MAKES.get(key, []) for key in step)
    made += [f"{made[0]}_end"] if {"bin", "timeUnit", "stack"} & step.keys() and made else []
    return [*(step.get("groupby", []) if "aggregate" in step else fields), *made]


def _complete(channel: dict[str, Any], view: _View) -> None:
    """Vega-Lite takes a field with no type for a category, and a dot in its name for a path."""
    _check([name := channel["field"]], view.fields)
    if view.table and (name in view.table or name == "index"):
        channel["field"] = re.sub(r"([.\[\]'\"])", r"\\\1", name)
        found = _TYPES[kind(view.table.get(name, [0]))]
        if not {"aggregate", "timeUnit", "bin", "op", "order"} & channel.keys():
            channel.setdefault("type", found)
        if (
            channel.get("type") == "quantitative"
            and found == "nominal"
            and "aggregate" not in channel
        ):
            cells = view.table[name]
            if not any(re.fullmatch(r"[-+.\deE]+", str(cell)) for cell in cells):
                raise DrawingError(
                    f"The field {excerpt(name)} holds no numbers, so it is not quantitative."
                )
        if channel["field"] != name and "op" not in channel:
            channel.setdefault("title", name)


def _fill(node: dict[str, Any], view: _View, tables: Mapping[str, Table]) -> None:
    """Give a view that has marks its rows: of its own if they can be fewer, or else shared."""
    mark = node["mark"].get("type") if isinstance(node["mark"], dict) else node["mark"]
    if mark == "image":
        raise DrawingError("A chart cannot show images.")
    if view.holder is None:
        raise DrawingError(
            f'The chart has no "data". The tables are: {", ".join(map(repr, tables)) or "none"}.'
        )
    if (table := view.table) is None:
        return
    channels = {key: c for key, c in view.encoding.items() if isinstance(c, dict) and "field" in c}
    names = {key: str(channel["field"]).replace("\\", "") for key, channel in channels.items()}
    summed = any(
        _listed(_values_of(key, dict(view.encoding)))
        for key in ("aggregate", "bin", "timeUnit", "stack", "condition")
    )
    ordered = (
        {"x", "y"} <= channels.keys()
        and "order" not in channels
        and channels["x"].get("type") in ("quantitative", "temporal")
    )
    groups = [name for key, name in names.items() if key not in ("x", "y", "tooltip")]
    known = all(name in table or name == "index" for name in names.values())
    if (
        view.plain
        and known
        and ordered
        and not summed
        and (mark == "line" or (mark == "area" and not groups))
    ):
        table = {"index": range(length(table)), **table}
        if kind(table[names["y"]]) == "number" and kind(table[names["x"]]) != "text":
            node["data"] = {
                "values": _rows(
                    table, names.values(), _extremes(table, names["x"], names["y"], groups)
                )
            }
            return
    if not view.holder["data"]["values"]:
        view.holder["data"] = {
            "values": _rows({"index": range(length(table)), **table}, [*table, "index"])
        }


def _rows(
    table: Table, names: Iterable[str], kept: Iterable[int] | None = None
) -> list[dict[str, Any]]:
    places = range(length(table)) if kept is None else list(kept)
    columns = {name: [table[name][place] for place in places] for name in names}
    for name, column in columns.items():
        if kind(column) == "date":  # Times are shown as they were written, and not as UTC.
            columns[name] = [cell and _OFFSET.sub("", cell) for cell in column]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _extremes(table: Table, x: str, y: str, groups: Sequence[str]) -> Iterator[int]:
    """The rows that keep a line's look: each stretch's ends, lowest and highest, and any gap."""
    lines: dict[str, list[int]] = {}
    xs, ys = table[x], table[y]
    for row in range(len(xs)):
        if xs[row] is not None:
            lines.setdefault(
                repr([table[name][row] for name in groups]) if groups else "", []
            ).append(row)
    for rows in lines.values():
        rows.sort(key=xs.__getitem__)
        size = len(rows) // _BUCKETS + 1
        for start in range(0, len(rows), size):
            bucket = rows[start : start + size]
            given = [row for row in bucket if ys[row] is not None]
            kept = (
                {min(given, key=ys.__getitem__), max(given, key=ys.__getitem__)}
                if given
                else {bucket[0]}
            )
            yield from (row for row in bucket if row in kept or row in (rows[0], rows[-1]))
