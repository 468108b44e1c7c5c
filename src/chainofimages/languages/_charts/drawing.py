"""Lay a chart out with room for its labels, and draw it, with its values in words if it has few."""

import html
import json
import re
from collections.abc import Mapping
from typing import Any

from chainofimages._core.errors import DrawingError
from chainofimages._core.values import Table
from chainofimages.languages._charts import fields
from chainofimages.languages._charts.binding import Node, bind, children_of, is_faceted, mark_of
from chainofimages.languages._shared import COLOURS, SIDE

_HEIGHT = 360
_FACET = {"width": 170, "height": 110}
_ROOM_FOR_AXES = 66
_LEAST_PANEL, _TALLEST_PANEL = 70, 280
_STEP = 15  # from one label to the next
_CATEGORIES = re.compile(r'aria-label="([XY])-axis[^"]*? for a discrete scale with (\d+) values')
_SIDES = {"X": "width", "Y": "height"}
MOST_LISTED = 50  # marks
_TEXT = {"labelFontSize": 12, "titleFontSize": 13}
_DATES = dict.fromkeys(("quarter", "month"), "%b %Y") | dict.fromkeys(("week", "date"), "%-d %b %Y")
_DATES |= dict.fromkeys(("hours", "minutes"), "%H:%M")
_CONFIG: dict[str, Any] = {
    "font": "DejaVu Sans",
    "axis": _TEXT | {"labelOverlap": True, "labelSeparation": 6, "gridColor": "#e6e6e6"},
    "axisBand": {"labelOverlap": False},
    "axisTemporal": {"format": _DATES},
    "axisQuantitative": {"tickCount": 7},
    "legend": _TEXT | {"orient": "top", "columns": 3, "labelLimit": 125, "symbolStrokeWidth": 3},
    "header": _TEXT,
    "title": {"fontSize": 14},
    "mark": {"color": COLOURS[0]},
    "line": {"strokeWidth": 1.5, "strokeJoin": "round"},
    "range": {"category": [*COLOURS, "#74b816", "#f783ac"]},
}
_IN_FULL = {"numberFormat": ".12~r", "timeFormat": "%Y-%m-%d %H:%M:%S", "axisTemporal": {}}
_TIME_PARTS = {"year": "%Y", "quarter": "Q%q", "month": "%b", "week": "W%U", "dayofyear": "%j"}
_TIME_PARTS |= {"date": "%d", "day": "%a", "hours": "%Hh", "minutes": "%Mm"}
_TIME_PARTS |= {"milliseconds": "%Lms", "seconds": "%Ss"}
_PATHS = ("line", "area", "trail")
_NUMBERED = re.compile(r'((?:id="|url\(#)(?:clip|gradient_))(\d+)')
_MARKS = re.compile(r'<g class="mark-(\w+) role-mark[^>]*+(?<!/>)(.*?)</g>', re.DOTALL)
_DRAWN = re.compile(r'<(?:text|line)\b|<path[^>]* d="[^"]')
_ARIA = re.compile(r' (?:aria-\w++|role)="[^"]*+"')
_LABEL = re.compile(r' aria-label="([^"]*+)"')
_LINE = re.compile(r'<path [^>]*?\bd="([^"]*+)"[^>]*? stroke="([^"]*+)"[^>]*+>')
_LONE_POINT = re.compile(r"M([-\d.e]++),([-\d.e]++)Z")


def fit(spec: Node) -> None:
    """A width or a height that the chart states is kept."""
    panels = next((spec[key] for key in ("vconcat", "hconcat", "concat") if key in spec), None)
    if panels is not None:
        across, down = (1, len(panels)) if "vconcat" in spec else (len(panels), 1)
        width = max(SIDE // across - _ROOM_FOR_AXES, _LEAST_PANEL)
        height = min(max(SIDE // down - _ROOM_FOR_AXES, _LEAST_PANEL), _TALLEST_PANEL)
        for panel in panels:
            _unless_stated(panel, width=width, height=height)
    elif is_faceted(spec):
        _unless_stated(spec.get("spec", spec), **_FACET)
        spec.get("encoding", {}).get("facet", spec).setdefault("columns", 2)
    else:
        if not _is_stated(spec.get("width")) and not _is_stated(spec.get("height")):
            spec["autosize"] = {"type": "fit", "contains": "padding"}
        _unless_stated(spec, width=SIDE, height=_HEIGHT)


def _is_stated(length: object) -> bool:
    return isinstance(length, int | float | dict)


def _unless_stated(view: Node, **lengths: int) -> None:
    view |= {side: length for side, length in lengths.items() if not _is_stated(view.get(side))}


def make_room(spec: Node, svg: str) -> bool:
    """Lengthen each side whose labels print over each other in `svg`. Says whether any did."""
    taken_by_axes = 2 * _ROOM_FOR_AXES if "autosize" in spec else 0
    has_changed = False
    for axis, count in _CATEGORIES.findall(svg):
        side = _SIDES[axis]
        needed = int(count) * _STEP
        for view in _views_in(spec):
            room = view.get(side)
            if isinstance(room, int | float) and needed > room - taken_by_axes:
                view[side] = max(needed, room - _ROOM_FOR_AXES)
                has_changed = True
    if has_changed:
        spec.pop("autosize", None)
    return has_changed


def _views_in(node: Node) -> list[Node]:
    return [node, *(view for child in children_of(node) for view in _views_in(child))]


def draw_chart(source: str, data: Mapping[str, Table]) -> str:
    try:
        spec = json.loads(source, parse_constant=lambda _: None)
        if not isinstance(spec, dict):
            raise ValueError("it must be one object")
    except ValueError as error:
        raise DrawingError(f"The chart is not valid JSON: {error}") from None
    try:
        spec.pop("$schema", None)
        bind(spec, data)
        fit(spec)
        svg = _render(spec, _CONFIG)
        if make_room(spec, svg):
            svg = _render(spec, _CONFIG)
        values = _values(spec) if 0 < _count_marks(svg) <= MOST_LISTED else ""
    except (ValueError, TypeError, AttributeError, LookupError) as error:
        reason = re.split(
            r"\n\s*at ", str(error).removeprefix("Vega-Lite to SVG conversion failed:")
        )[0]
        raise DrawingError(f"The chart is not valid Vega-Lite: {reason.strip():.300}") from None
    if not _count_marks(svg):
        raise DrawingError(
            "The chart would be empty: no row is left by its filters, or a field's type does not "
            "suit its values."
        )
    svg = _MARKS.sub(_with_lone_points, _ARIA.sub("", svg))
    if values:
        svg = svg.replace(">", f"><desc>Its values are:\n{html.escape(values)}</desc>", 1)
    # Vega numbers these through the life of the process, so one chart would have many texts.
    ids: dict[str, int] = {}
    return _NUMBERED.sub(lambda match: f"{match[1]}{ids.setdefault(match[2], len(ids))}", svg)


def _render(spec: Node, config: dict[str, Any]) -> str:
    import vl_convert

    svg: str = vl_convert.vegalite_to_svg(spec, config=config, allowed_base_urls=[])
    return svg


def _count_marks(svg: str) -> int:
    """Each corner of a line counts as one, and its dots do not count again."""
    corners = others = 0
    for kind, marks in _MARKS.findall(svg):
        if kind in _PATHS:
            found = sum(
                len(re.findall("[MLC]", path)) for path in re.findall(r' d="([^"]*)"', marks)
            )
            corners += found // 2 if kind == "area" else found
        else:
            others += len(_DRAWN.findall(marks))
    return max(corners, others)


def _values(spec: Node) -> str:
    """Vega describes each mark for screen readers. A line is one mark, so it becomes dots."""
    _as_dots_with_plain_numbers(spec)
    svg = _render(spec, _CONFIG | _IN_FULL)
    labels = (label for _, marks in _MARKS.findall(svg) for label in _LABEL.findall(marks))
    lines = (html.unescape(label).replace("−", "-").replace(" 00:00:00", "") for label in labels)
    return "\n".join(dict.fromkeys(lines))


def _as_dots_with_plain_numbers(node: Node) -> None:
    if mark_of(node) in _PATHS:
        node["mark"] = "point"
    for channel in fields.channels_in(node.get("encoding")):
        channel.pop("axis", None)
        channel.pop("format", None)
        if "timeUnit" in channel and channel.get("type") in ("ordinal", "nominal"):
            channel |= {"formatType": "time", "format": _format_of(channel["timeUnit"])}
        if channel.get("title", "") is None or channel.get("type") == "temporal":
            channel.pop("title", None)
    for child in children_of(node):
        _as_dots_with_plain_numbers(child)


def _format_of(time_unit: object) -> str:
    """Without one, Vega describes such a channel as undefined."""
    unit = str(time_unit.get("unit") if isinstance(time_unit, dict) else time_unit)
    return " ".join(_TIME_PARTS[part] for part in re.findall("|".join(_TIME_PARTS), unit))


def _with_lone_points(marks: re.Match[str]) -> str:
    """A value between two missing ones is a line of no length, which would not show."""
    if marks[1] not in _PATHS:
        return marks[0]
    dots = [
        f'<circle cx="{x}" cy="{y}" r="2.5" fill="{colour}"/>'
        for path, colour in _LINE.findall(marks[2])
        for x, y in _LONE_POINT.findall(path)
    ]
    return marks[0] + "".join(dots)
