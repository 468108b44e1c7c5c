"""Where a sanitized drawing's shapes lie, and which of them the edge of the canvas cuts off."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from fontTools.misc.transform import Transform

from chainofimages._core.documents import Region
from chainofimages._svg import fonts, values
from chainofimages._svg.names import SHAPES
from chainofimages._svg.notes import Notes
from chainofimages._svg.values import Point

_INHERITED = (
    *("fill", "stroke", "stroke-width", "stroke-dasharray", "visibility"),
    *("font-family", "font-weight", "text-anchor", "letter-spacing", "dominant-baseline"),
)
_DRAWN = SHAPES | {"svg", "g", "switch", "use", "image", "text", "tspan"}
_DOWN = ("y", "cy", "y1", "y2", "dy", "height", "ry")
# With one of these, a shape may show somewhere else, or be meant to lie out of sight.
_UNSURE = {"clip-path", "mask", "filter", "transform-origin", "writing-mode", "textLength"}
_BELOW_BASELINE = {"middle": 0.3, "central": 0.35, "hanging": 0.7, "text-before-edge": 0.9}
_CIRCLE = [(math.cos(i * math.tau / 24), math.sin(i * math.tau / 24)) for i in range(25)]
_LEAST_SHOWN = 0.4  # of a shape's side, below which it gets a warning
_NEAR, _MARGIN = 0.25, 0.01  # of the frame's side
_LABEL_SLACK = 0.3  # font sizes, by which a label may pass the edge and lose no letter
_SLACK = 0.005  # of a shape's size, for the straight pieces that stand in for its curves


class Mark(NamedTuple):
    """One shape, image or text, measured in the root's units."""

    element: Element
    box: Region
    scale: float  # root units for one of the element's own
    stroke: float  # in the element's own units
    sure: bool
    outlines: list[list[Point]]  # each drawn in one stroke
    filled: bool
    font_size: float  # 0 for what is no text
    dashes: str


class _Inherited(NamedTuple):
    """What an element inherits."""

    frame: Region
    matrix: Any = Transform()
    style: dict[str, str] = {}  # noqa: RUF012
    em: float = 16
    sure: bool = True

    def length(self, given: Element | dict[str, str], name: str, default: float = 0) -> float:
        whole = self.frame.height if name in _DOWN else self.frame.width
        with suppress(ValueError):
            return values.length(values.split(given.get(name, ""))[0], whole, self.em)
        return default


def survey(root: Element, ids: dict[str, Element], frame: Region) -> list[Mark]:
    def visit(element: Element, place: _Inherited, user: Element | None = None) -> Iterator[Mark]:
        tag = element.tag
        given = element.attrib
        matrix = place.matrix
        em = place.em
        is_a_used_symbol = tag == "symbol" and user is not None
        if given.get("display") == "none" or not (tag in _DRAWN or is_a_used_symbol):
            return
        with suppress(ValueError, KeyError):
            em = values.length(given["font-size"], em, em)
        with suppress(ValueError, KeyError):
            matrix = matrix.transform(values.transform(given["transform"]))
        nested = tag in ("svg", "symbol") and element is not root
        if nested or tag == "use":
            matrix = matrix.translate(place.length(element, "x"), place.length(element, "y"))
        if nested:
            sizes = given if user is None else given | user.attrib
            matrix = matrix.transform(_fit(element, place, sizes))
        style = place.style | {name: given[name] for name in _INHERITED if name in given}
        if tag == "text" or (tag == "tspan" and "y" in given):
            style |= {"x": given.get("x", ""), "y": given.get("y", "")}
        in_parts = tag == "text" and (len(element) or len(values.split(given.get("x", ""))) > 1)
        may_be_elsewhere = nested or in_parts or tag == "switch" or _UNSURE & given.keys()
        sure = place.sure and not may_be_elsewhere
        place = _Inherited(place.frame, matrix, style, em, sure)
        if style.get("visibility") != "hidden" and (own := _outlines(element, place)):
            is_stroked = style.get("stroke", "none") != "none"
            stroke = place.length(style, "stroke-width", 1) if is_stroked else 0
            outlines = [matrix.transformPoints(points) for points in own]
            box = Region.bounding([point for points in outlines for point in points])
            if math.isfinite(box.width + box.height):
                scale = max(math.hypot(*matrix[:2]), math.hypot(*matrix[2:4]))
                filled = style.get("fill") != "none" or tag in ("image", "text", "tspan")
                font_size = em * scale if tag in ("text", "tspan") else 0
                dashes = style.get("stroke-dasharray", "none")
                yield Mark(element, box, scale, stroke, sure, outlines, filled, font_size, dashes)
        if tag == "use" and "href" in given:
            yield from visit(ids[given["href"][1:]], place, element)
        for child in element:
            yield from visit(child, place)

    return list(visit(root, _Inherited(frame)))


def _fit(element: Element, place: _Inherited, sizes: dict[str, str]) -> Any:
    """The transform that takes an element's viewBox to its viewport."""
    try:
        box = values.view_box(element.get("viewBox", ""))
    except ValueError:
        return Transform()
    width = place.length(sizes, "width", place.frame.width)
    height = place.length(sizes, "height", place.frame.height)
    scale = min(width / box.width, height / box.height)
    x, y = (width - box.width * scale) / 2, (height - box.height * scale) / 2
    return Transform(scale, 0, 0, scale, x - box.left * scale, y - box.top * scale)


def _outlines(element: Element, place: _Inherited) -> list[list[Point]]:
    if element.tag == "path":
        return values.outlines(element.get("d", ""))
    points = _outline(element, place)
    return [points] if points else []


def _rectangle(left: float, top: float, right: float, bottom: float) -> list[Point]:
    return [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]


def _outline(element: Element, place: _Inherited) -> list[Point]:
    def get(*names: str) -> list[float]:
        return [place.length(element, name) for name in names]

    match element.tag:
        case "polygon" | "polyline":
            points = values.points_in(element.get("points", ""))
            return points + points[:1] if element.tag == "polygon" else points
        case "line":
            x1, y1, x2, y2 = get("x1", "y1", "x2", "y2")
            return [(x1, y1), (x2, y2)]
        case "rect" | "image":
            x, y, width, height = get("x", "y", "width", "height")
            return _rectangle(x, y, x + width, y + height)
        case "circle" | "ellipse":
            x, y, r, rx, ry = get("cx", "cy", "r", "rx", "ry")
            return [(x - (r or rx or ry) * a, y - (r or ry or rx) * b) for a, b in _CIRCLE]
        case "text" | "tspan":
            own = [element.text, *(child.tail for child in element)]
            text = " ".join("".join(filter(None, own)).split())
            style = place.style
            family, weight = style.get("font-family", ""), style.get("font-weight", "")
            width = place.em * fonts.width_of(text, family, weight)
            width += place.length(style, "letter-spacing") * len(text)
            x = place.length(element, "x", place.length(style, "x")) + get("dx")[0]
            x -= {"middle": 0.5, "end": 1}.get(style.get("text-anchor", ""), 0) * width
            y = place.length(style, "y") + get("dy")[0]
            y += _BELOW_BASELINE.get(style.get("dominant-baseline", ""), 0) * place.em
            return _rectangle(x, y - 0.7 * place.em, x + width, y + 0.1 * place.em) if text else []
    return []


def widened(marks: Sequence[Mark], frame: Region) -> Region:
    """The frame, grown to hold each lost shape and cut label that lies near it."""
    near = frame.grown(_NEAR * frame.width, _NEAR * frame.height)
    boxes = [frame]
    for mark in marks:
        is_near = mark.sure and near.contains(mark.box) and not frame.contains(mark.box)
        if is_near and (_is_a_cut_label(mark, frame) or not _shows(mark, frame)):
            margin = mark.stroke * mark.scale / 2 + _MARGIN * max(frame.width, frame.height)
            boxes.append(_padded_outside(mark.box, margin, frame))
    return Region.around(boxes)


def _padded_outside(box: Region, margin: float, frame: Region) -> Region:
    """Only the sides that pass the frame get the margin."""
    left, top = (
        side - margin * (side < edge) for side, edge in zip(box[:2], frame[:2], strict=True)
    )
    right, bottom = (
        side + margin * (side > edge) for side, edge in zip(box[2:], frame[2:], strict=True)
    )
    return Region(left, top, right, bottom)


def _is_a_cut_label(mark: Mark, frame: Region) -> bool:
    slack = _LABEL_SLACK * mark.font_size
    return bool(mark.font_size) and not frame.grown(slack, slack).contains(mark.box)


def note_cut_shapes(marks: Sequence[Mark], frame: Region, notes: Notes, *, labels: bool) -> None:
    """With `labels`, one that loses letters is damage too."""
    for mark in marks:
        if not mark.sure:
            continue
        box, tag = mark.box, mark.element.tag
        across = min(box.right, frame.right) - max(box.left, frame.left)
        down = min(box.bottom, frame.bottom) - max(box.top, frame.top)
        if (across, down) == (box.width, box.height):
            continue
        is_mostly_cut_off = across < _LEAST_SHOWN * min(box.width, frame.width)
        is_mostly_cut_off |= down < _LEAST_SHOWN * min(box.height, frame.height)
        if not _shows(mark, frame):
            notes.fault("A <{tag}> lies off the canvas.", tag=tag)
        elif labels and _is_a_cut_label(mark, frame):
            notes.fault("The edge of the canvas cuts off {text}.", text=mark.element.text or "")
        elif is_mostly_cut_off and tag not in ("path", "line"):
            notes.warn("Most of a <{tag}> is cut off by the edge of the canvas.", tag=tag)


def _shows(mark: Mark, frame: Region) -> bool:
    reach = mark.stroke * mark.scale / 2 + _SLACK * max(mark.box.width, mark.box.height)
    near = frame.grown(reach, reach)
    for points in mark.outlines:
        ring = [*points, points[0]]
        if any(
            _meets(start, end, near) for start, end in pairwise(ring if mark.filled else points)
        ):
            return True
        if mark.filled and _surrounds(ring, (frame.left, frame.top)):
            return True
    return False


def _meets(start: Point, end: Point, box: Region) -> bool:
    """Their boxes overlap, and the box's corners are not all on one side of the segment."""
    own = Region.bounding([start, end])
    if own.left > box.right or own.right < box.left or own.top > box.bottom or own.bottom < box.top:
        return False
    sides = [
        (end[0] - start[0]) * (y - start[1]) - (end[1] - start[1]) * (x - start[0])
        for x in (box.left, box.right)
        for y in (box.top, box.bottom)
    ]
    return min(sides) <= 0 <= max(sides)


def _surrounds(ring: Sequence[Point], point: Point) -> bool:
    """By the winding number, which is SVG's usual rule."""
    x, y = point
    turns = 0
    for (x1, y1), (x2, y2) in pairwise(ring):
        if (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1):
            turns += 1 if y2 > y1 else -1
    return turns != 0
