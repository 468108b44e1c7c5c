"""Lay a chart out at about the picture's size, and larger where its labels need the room."""

import re

from chainofimages.languages._charts.binding import Node, children_of, is_faceted
from chainofimages.languages._shared import SIDE

_HEIGHT = 360
_FACET = {"width": 170, "height": 110}
_ROOM_FOR_AXES = 66
_LEAST_PANEL, _TALLEST_PANEL = 70, 280
_STEP = 15  # from one label to the next
_CATEGORIES = re.compile(r'aria-label="([XY])-axis[^"]*? for a discrete scale with (\d+) values')
_SIDES = {"X": "width", "Y": "height"}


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
