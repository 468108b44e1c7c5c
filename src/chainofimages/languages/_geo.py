"""Shapes in WKT and GeoJSON, on shapely, which sees none before its depth is known."""

import html
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import cycle, pairwise
from typing import Any, NamedTuple

from chainofimages._core.documents import Region
from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import Table
from chainofimages._runtime.extras import require
from chainofimages._svg.limits import MAX_NUMBER
from chainofimages._svg.values import Point, square_around, ticks
from chainofimages.languages._shared import COLOURS, SIDE, in_worker

_KINDS = "(?:Multi)?(?:Point|LineString|Polygon)|GeometryCollection"
_START = re.compile(
    rf"(?P<wkt>\b(?i:{_KINDS}|LinearRing)(?: ?(?:ZM|Z|M))?\s?\((?=[\s(]*+"
    rf"(?:[-+.\d]\S*+ ++[-+.\d]|[A-Z]{{5}}))"
    r"(?<!polygon \()(?<!point \())"
    rf"""|\{{(?=\s*+["'](?:type|coordinates|geometry|geometries|features|properties|bbox|crs|id|name)["']\s*+:)"""
)
_IS_GEOJSON = re.compile(rf"""["']type["']\s*+:\s*+["'](?:{_KINDS}|Feature(?:Collection)?)["']""")
_BRACKET = re.compile(r'"(?:[^"\\\n]|\\.)*+"|[(){}\[\]]')
_MAX_DEPTH = 32  # shapely crashes on deeply nested collections
_LEFT, _TOP, _PLOT = 62, 8, 376  # the plot's corner and its side
_FAR_EAST = 120  # degrees
_FROM_THE_BACK = (("Polygon",), ("LineString", "LinearRing"), ("Point",))
Projection = Callable[..., Point]  # from a shape's coordinates to the picture's


class Geometry(NamedTuple):
    start: int
    end: int
    name: str
    value: Any  # WKT, or parsed GeoJSON


def geometries_in(text: str) -> Iterator[Geometry]:
    position = 0
    while match := _START.search(text, position):
        start = match.start()
        end = _end(text, match.end() - 1)
        source = text[start:end]
        before = text[max(position, start - 60) : start]
        position = end
        label = re.search(r"(\w[\w '-]{0,29})\s*[:=]\s*$", before.rpartition(". ")[2])
        name = label[1].strip() if label else ""
        if match["wkt"]:
            yield Geometry(start, end, name, source)
        elif _IS_GEOJSON.search(source):
            try:  # Python prints a dictionary with single quotes.
                value = json.loads(source if '"' in source else source.replace("'", '"'))
            except ValueError as error:
                raise DrawingError(f"The GeoJSON {excerpt(source)} is not valid: {error}") from None
            if _IS_GEOJSON.search(json.dumps({"type": value.get("type")})):
                yield Geometry(start, end, name, value)
            else:  # some other object, with shapes inside it
                position = start + 1


def _end(text: str, opening: int) -> int:
    depth = 0
    for match in _BRACKET.finditer(text, opening):
        if match[0] in ("(", "{", "["):
            depth += 1
        elif match[0] in (")", "}", "]"):
            depth -= 1
        if depth > _MAX_DEPTH:
            raise DrawingError(f"A shape's brackets are nested deeper than {_MAX_DEPTH} levels.")
        if not depth:
            return match.end()
    return len(text)


@dataclass(frozen=True)
class GeoShapes:
    """Points, lines and polygons in WKT or GeoJSON, on plain axes. Needs the `maps` extra."""

    name = "geo"
    guide = (
        "Shapes in WKT or GeoJSON, each after an optional name, as in Park: POLYGON ((0 0, 4 0, "
        "4 3, 0 0)). A line with only a table's name draws the shapes in that table."
    )

    def __post_init__(self) -> None:
        require("maps", "shapely")

    def to_svg(self, source: str, /, *, data: Mapping[str, Table]) -> str:
        """Each shape in a colour of its own, with x and y at the same scale."""
        lines = (
            _shapes_of(data[n]) if (n := line.strip()) in data else line
            for line in source.split("\n")
        )
        return in_worker(_draw, "\n".join(lines))


def _shapes_of(table: Table) -> str:
    lines = []
    for row in zip(*table.values(), strict=True):
        texts = [cell for cell in row if isinstance(cell, str)]
        shapes = [text for text in texts if any(geometries_in(text))]
        name = next((text for text in texts if text not in shapes), "")
        lines += [f"{name}: {shape}" for shape in shapes]
    return "\n".join(lines)


def _read(source: str) -> Iterator[tuple[str, Any]]:
    import shapely
    from shapely.geometry import shape

    def features(name: str, value: Any) -> Iterator[tuple[str, Any]]:
        members = value["features"] if value["type"] == "FeatureCollection" else [value]
        for feature in members:
            names = (v for k, v in (feature.get("properties") or {}).items() if k.lower() == "name")
            if geometry := feature.get("geometry", feature):
                yield str(next(names, name)), shape(geometry)

    for found in geometries_in(source):
        try:
            if isinstance(found.value, str):
                yield found.name, shapely.from_wkt(found.value)
            else:
                yield from features(found.name, found.value)
        except (
            shapely.errors.ShapelyError,
            ValueError,
            TypeError,
            LookupError,
            AttributeError,
            NotImplementedError,
        ) as error:
            text = excerpt(source[found.start : found.end])
            raise DrawingError(f"Cannot read the shape {text}: {error!s:.200}") from None


def _parts(geometry: Any) -> list[Any]:
    if hasattr(geometry, "geoms"):
        return [part for inner in geometry.geoms for part in _parts(inner)]
    return [] if geometry.is_empty else [geometry]


def _crosses_the_antimeridian(part: Any) -> bool:
    west, south, east, north = part.bounds
    is_on_earth = max(-west, east) <= 180 and max(-south, north) <= 90
    outline = part.exterior if part.geom_type == "Polygon" else part
    sides = pairwise(point[0] for point in outline.coords)
    return is_on_earth and any(
        a * b < 0 and _FAR_EAST <= min(abs(a), abs(b)) < 180 for a, b in sides
    )


def _draw(source: str) -> str:
    shapes = [(name, parts) for name, geometry in _read(source) if (parts := _parts(geometry))]
    if not shapes:
        raise DrawingError("There is no shape. Write WKT such as POINT (1 2), or GeoJSON.")
    if any(_crosses_the_antimeridian(part) for _, parts in shapes for part in parts):
        raise DrawingError(
            "A side could go across the antimeridian, or the long way round. Add a corner along "
            "it, or write the western longitudes with 360 added."
        )
    corners = [c for _, parts in shapes for p in parts for c in (p.bounds[:2], p.bounds[2:])]
    if not all(abs(value) < MAX_NUMBER for corner in corners for value in corner):
        raise DrawingError("A coordinate is not a finite number.")
    box = square_around(Region.bounding(corners))

    def place(x: float, y: float, *_: float) -> Point:
        scale = _PLOT / box.width
        return round(_LEFT + (x - box.left) * scale, 3), round(_TOP + (box.bottom - y) * scale, 3)

    coloured = list(zip(shapes, cycle(COLOURS)))
    marks = [
        _mark(part, colour, place)
        for layer in _FROM_THE_BACK
        for (_, parts), colour in coloured
        for part in parts
        if part.geom_type in layer
    ]
    if len(shapes) <= len(COLOURS):
        names, rows = _legend(
            [(name or parts[0].geom_type, colour) for (name, parts), colour in coloured]
        )
    else:
        names = _labels(shapes, place)
        rows = 0
    frame = (
        f'<rect x="{_LEFT}" y="{_TOP}" width="{_PLOT}" height="{_PLOT}" fill="none" stroke="#555"/>'
    )
    body = frame + _axes(box, place) + "".join(marks) + names
    return (
        f'<svg viewBox="0 0 {SIDE + 12} {_TOP + _PLOT + 26 + 18 * rows}" '
        f'font-size="13">{body}</svg>'
    )


def _axes(box: Region, place: Projection) -> str:
    svg = ""
    for value in ticks(box.left, box.right, box.width, 6):
        x = place(value, 0)[0]
        svg += f'<path d="M{x} {_TOP}v{_PLOT}" stroke="#ddd"/>'
        svg += f'<text x="{x}" y="{_TOP + _PLOT + 16}" text-anchor="middle">{value:.7g}</text>'
    for value in ticks(box.top, box.bottom, box.width, 6):
        y = place(0, value)[1]
        svg += f'<path d="M{_LEFT} {y}h{_PLOT}" stroke="#ddd"/>'
        svg += f'<text x="{_LEFT - 4}" y="{y + 4}" text-anchor="end">{value:.7g}</text>'
    return svg


def _mark(part: Any, colour: str, place: Projection) -> str:
    def path(line: Any) -> str:
        return "M" + " ".join("{},{}".format(*place(*point)) for point in line.coords)

    pen = f'stroke="{colour}" stroke-linejoin="round" vector-effect="non-scaling-stroke"'
    if part.geom_type == "Point":  # a dot that stays a dot in a close-up
        return f'<path d="{path(part)}h1e-3" stroke-width="9" stroke-linecap="round" {pen}/>'
    if part.geom_type == "Polygon":
        rings = "z".join(map(path, [part.exterior, *part.interiors]))
        paint = f'fill="{colour}" fill-opacity=".25" fill-rule="evenodd"'
        return f'<path d="{rings}z" {paint} stroke-width="1.6" {pen}/>'
    return f'<path d="{path(part)}" fill="none" stroke-width="1.6" {pen}/>'


def _legend(named: list[tuple[str, str]]) -> tuple[str, int]:
    if len(named) == 1:
        return "", 0
    svg = ""
    for index, (name, colour) in enumerate(named):
        x, y = _LEFT + index % 2 * 190, _TOP + _PLOT + 26 + index // 2 * 18
        svg += f'<rect x="{x}" y="{y}" width="12" height="12" fill="{colour}"/>'
        svg += f'<text x="{x + 17}" y="{y + 11}">{html.escape(name[:22])}</text>'
    return svg, math.ceil(len(named) / 2)


def _labels(shapes: list[tuple[str, list[Any]]], place: Projection) -> str:
    """There are more shapes than colours, so each is named where it lies."""
    svg = ""
    for name, parts in shapes:
        x, y = place(*max(parts, key=lambda part: part.area).envelope.centroid.coords[0])
        if name:
            svg += f'<text x="{x}" y="{y - 6}" text-anchor="middle">{html.escape(name[:22])}</text>'
    return svg
