"""Walk a sanitized drawing as a rasterizer would, and note where paint goes and how much."""

import math
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree.ElementTree import Element

from chainofimages._core.errors import DrawingError
from chainofimages._svg import paths, values
from chainofimages._svg.limits import MAX_DEPTH, MAX_ELEMENTS, MAX_LETTERS, MAX_POINTS
from chainofimages._svg.sanitize import GRADIENTS, MARKERS, SHAPES
from chainofimages._svg.values import Box, Matrix, Point

_INHERITED = {"fill", "stroke", "stroke-width", "stroke-dasharray", "font-size", "text-anchor"}
_INHERITED |= {"letter-spacing", *MARKERS}
_CIRCLE = [(math.cos(i * math.tau / 8), math.sin(i * math.tau / 8)) for i in range(9)]


class _Context(NamedTuple):
    matrix: Matrix
    style: dict[str, str]
    trail: tuple[Element, ...] = ()
    copies: int = 1
    placed: bool = True  # False inside a marker, pattern or clip, whose position is not tracked


@dataclass
class Mark:
    """One shape or text, measured in the root's units."""

    element: Element
    box: Box
    scale: float  # root units for one of the element's own
    stroke: float  # in the element's own units
    length: float
    points: int
    dashes: float
    shading: int  # 0 for flat colour, otherwise grows with the gradient's stops
    filled: bool
    copies: int
    placed: bool


class Survey:
    """The marks of a drawing, and the off-screen surfaces that painting them needs."""

    def __init__(self, root: Element, ids: dict[str, Element]) -> None:
        self.marks: list[Mark] = []
        self.layers: list[tuple[slice, int]] = []  # marks painted together, and how many times
        self.tiles: list[tuple[float, float, int]] = []  # patterns' widths, heights and copies
        self.pattern_scales: dict[Element, float] = {}
        self.references = 0
        self._ids = ids
        self._parents = {child: parent for parent in root.iter() for child in parent}
        self._outlines: dict[Element, list[Point]] = {}
        self._spent = {"elements": 0, "points": 0, "letters": 0}
        self._visit(root, _Context(Matrix(), {}))

    def _spend(self, what: str, amount: int, limit: int) -> None:
        self._spent[what] += amount
        if self._spent[what] > limit:
            raise DrawingError(
                f"The drawing has more than {limit:,} {what}, counting the copies made by "
                "<use>, markers and patterns."
            )

    def _visit(self, element: Element, context: _Context, *, called: bool = False) -> None:
        tag, given = element.tag, element.attrib
        self._spend("elements", context.copies, MAX_ELEMENTS)
        if not (called or tag in SHAPES or tag in ("svg", "g", "use", "text", "tspan")):
            return
        if element in context.trail:
            raise DrawingError(f"A <{tag}> in the drawing refers to itself.")
        if len(context.trail) >= MAX_DEPTH:
            raise DrawingError(f"The nesting of references is deeper than {MAX_DEPTH} levels.")
        matrix = context.matrix
        if "transform" in given:
            matrix @= values.transform(given["transform"])
        if tag in ("svg", "use") and context.trail:
            matrix @= Matrix(e=_number(element, "x"), f=_number(element, "y"))
            viewer = self._target(given["href"]) if tag == "use" else element
            matrix @= _fit(viewer, _number(element, "width"), _number(element, "height"))
        if not all(abs(value) < 1e30 for value in matrix):
            raise DrawingError("The drawing's transforms make it too large to render.")
        style = context.style | {name: given[name] for name in _INHERITED if name in given}
        context = _Context(matrix, style, (*context.trail, element), *context[3:])

        first = len(self.marks)
        if tag == "use":
            self._visit(self._target(given["href"]), context, called=True)
        elif tag in SHAPES or tag in ("text", "tspan"):
            self._mark(element, context)
        for child in element:
            self._visit(child, context)
        marks = slice(first, len(self.marks))
        if (clip := given.get("clip-path", "none")) != "none":
            self._clip(self._target(clip), self.marks[marks], context)
        clips = clip != "none" or (tag in ("svg", "symbol", "marker") and len(context.trail) > 1)
        if clips or given.get("opacity", "1") != "1":
            self.layers.append((marks, context.copies * (3 if clips else 1)))

    def _target(self, reference: str) -> Element:
        self.references += 1
        return self._ids[reference.removeprefix("url(").strip("#)")]

    def _mark(self, element: Element, context: _Context) -> None:
        style, matrix = context.style, context.matrix
        if element.tag in SHAPES:
            if element not in self._outlines:
                self._outlines[element] = _outline(element)
            points = self._outlines[element]
        else:
            letters = len((element.text or "").strip())
            letters += sum(len((child.tail or "").strip()) for child in element)
            self._spend("letters", letters * context.copies, MAX_LETTERS)
            points = self._lettering(element, letters, style)
        if not points:
            return
        self._spend("points", len(points) * context.copies * (element.tag in SHAPES), MAX_POINTS)
        length = sum(map(math.dist, points, points[1:]))
        stroked = style.get("stroke", "none") != "none"
        stroke = float(style.get("stroke-width", 1))
        dashes, shading = 0.0, 0
        if stroked and (pattern := style.get("stroke-dasharray", "none")) != "none":
            gaps = values.numbers(pattern)
            dashes = length * len(gaps) / sum(gaps)
        for paint in (style.get("fill", ""), style.get("stroke", "")):
            if paint.startswith("url"):
                shading += self._paint(self._target(paint), Box.around(points), context)
        self.marks.append(
            Mark(
                element, Box.around(matrix.apply(points)), matrix.scale, stroke * stroked,
                length * matrix.scale, len(points), dashes, shading,
                style.get("fill") != "none", context.copies, context.placed,
            )
        )  # fmt: skip
        for name in MARKERS:
            if style.get(name, "none") != "none":
                marker = self._target(style[name])
                size = _number(marker, "markerWidth", 3), _number(marker, "markerHeight", 3)
                grow = 1 if marker.get("markerUnits") == "userSpaceOnUse" else stroke
                # Cairo marks the ends of every subpath.
                copies = len(points) if name == "marker-mid" else _subpaths(element)
                self._call(marker, Matrix(a=grow, d=grow) @ _fit(marker, *size), context, copies)

    def _lettering(self, element: Element, letters: int, style: dict[str, str]) -> list[Point]:
        """A zigzag about as wide, tall and long as the outlines of the letters."""
        size = float(style.get("font-size", 16))
        pitch = 0.6 * size + abs(float(style.get("letter-spacing", 0)))
        anchor = element
        while anchor.tag == "tspan" and "y" not in anchor.attrib:
            anchor = self._parents[anchor]
        shift = {"middle": 0.5, "end": 1}.get(style.get("text-anchor", ""), 0)
        x = _number(element, "x", _number(anchor, "x")) + _number(element, "dx")
        y = _number(anchor, "y") + _number(element, "dy")
        x -= shift * pitch * letters
        return [(x + pitch * i / 4, y - size * (0.8 - i % 2)) for i in range(4 * letters)]

    def _paint(self, server: Element, box: Box, context: _Context) -> int:
        if server.tag in GRADIENTS:
            stops = len(server) + (
                len(self._target(server.attrib["href"])) if server.get("href") else 0
            )
            self._spend("elements", stops // 4 * context.copies, MAX_ELEMENTS)
            return 4 + stops
        width, height = _number(server, "width"), _number(server, "height")
        if server.get("patternUnits") != "userSpaceOnUse":
            width, height = width * box.width, height * box.height
        matrix = values.transform(server.get("patternTransform", ""))
        scale = context.matrix.scale * matrix.scale
        self.pattern_scales[server] = min(scale, self.pattern_scales.get(server, scale))
        self.tiles.append((width * scale, height * scale, context.copies))
        if server.get("patternContentUnits") == "objectBoundingBox":
            matrix @= Matrix(a=box.width, d=box.height)
        self._call(server, matrix @ _fit(server, width, height), context)
        return 12

    def _clip(self, clip: Element, marks: list[Mark], context: _Context) -> None:
        grow = 1.0
        if clip.get("clipPathUnits") == "objectBoundingBox" and marks and context.matrix.scale:
            box = bounds(marks)
            grow = max(box.width, box.height) / context.matrix.scale
        self._call(clip, Matrix(a=grow, d=grow), context)

    def _call(self, element: Element, matrix: Matrix, context: _Context, copies: int = 1) -> None:
        """Visit a definition, which takes its style from where it stands, not from its user."""
        style: dict[str, str] = {}
        ancestor = self._parents.get(element)
        while ancestor is not None:
            style = {k: v for k, v in ancestor.items() if k in _INHERITED} | style
            ancestor = self._parents.get(ancestor)
        inner = _Context(
            context.matrix @ matrix, style, context.trail, context.copies * copies, False
        )
        self._visit(element, inner, called=True)


def bounds(marks: list[Mark]) -> Box:
    lefts, tops, rights, bottoms = zip(*(mark.box for mark in marks), strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def _number(element: Element, name: str, default: float = 0) -> float:
    return float(element.attrib[name].split()[0]) if name in element.attrib else default


def _subpaths(element: Element) -> int:
    return max(element.get("d", "").upper().count("M"), 1)


def _fit(element: Element, width: float, height: float) -> Matrix:
    """The transform that takes an element's viewBox to a viewport."""
    if "viewBox" not in element.attrib or element.tag not in ("svg", "symbol", "marker", "pattern"):
        return Matrix()
    box = values.view_box(element.attrib["viewBox"])
    scales = width / box.width, height / box.height
    mode = element.get("preserveAspectRatio", "")
    scale = max(scales) if "slice" in mode or "none" in mode else min(scales)
    x, y = (width - box.width * scale) / 2, (height - box.height * scale) / 2
    return Matrix(scale, 0, 0, scale, x - box.left * scale, y - box.top * scale)


def _outline(element: Element) -> list[Point]:
    def get(*names: str) -> list[float]:
        return [_number(element, name) for name in names]

    match element.tag:
        case "path":
            return paths.outline(paths.parse(element.get("d", ""))[0])
        case "line":
            x1, y1, x2, y2 = get("x1", "y1", "x2", "y2")
            return [(x1, y1), (x2, y2)]
        case "rect":
            x, y, width, height = get("x", "y", "width", "height")
            return [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)]
        case "circle" | "ellipse":
            x, y, rx, ry = get(
                "cx", "cy", *(("r", "r") if element.tag == "circle" else ("rx", "ry"))
            )
            return Matrix(rx or ry, 0, 0, ry or rx, x, y).apply(_CIRCLE)
    flat = [float(value) for value in element.get("points", "").split()]
    points = list(zip(flat[::2], flat[1::2], strict=True))
    return points + points[:1] if element.tag == "polygon" else points
