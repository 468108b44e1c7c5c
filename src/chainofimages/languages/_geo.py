"""Shapes in WKT and GeoJSON, on shapely."""

import html
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import Table
from chainofimages._svg.values import Box, ticks
from chainofimages.languages._geo_text import geometries_in
from chainofimages.languages._shared import COLOURS, SIDE, in_worker, require

_LEFT, _TOP, _PLOT = 62, 8, 376  # the plot's corner and its side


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
        for feature in value["features"] if value["type"] == "FeatureCollection" else [value]:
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


def _draw(source: str) -> str:
    shapes = [(name, parts) for name, geometry in _read(source) if (parts := _parts(geometry))]
    if not shapes:
        raise DrawingError("There is no shape. Write WKT such as POINT (1 2), or GeoJSON.")
    corners = [c for _, parts in shapes for p in parts for c in (p.bounds[:2], p.bounds[2:])]
    if not all(abs(value) < 1e15 for corner in corners for value in corner):
        raise DrawingError("A coordinate is not a finite number.")
    box = Box.around(corners).square()

    def place(x: float, y: float, *_: float) -> tuple[float, float]:
        scale = _PLOT / box.width
        return round(_LEFT + (x - box.left) * scale, 3), round(_TOP + (box.bottom - y) * scale, 3)

    def path(line: Any) -> str:
        return "M" + " ".join("{},{}".format(*place(*point)) for point in line.coords)

    layers = {"axes": "", "Polygon": "", "LineString": "", "Point": ""}
    for value in ticks(box.left, box.right, box.width, 6):
        x = place(value, 0)[0]
        layers["axes"] += (
            f'<path d="M{x} {_TOP}v{_PLOT}" stroke="#ddd"/><text x="{x}" y="{_TOP + _PLOT + 16}" '
            f'text-anchor="middle">{value:.7g}</text>'
        )
    for value in ticks(box.top, box.bottom, box.width, 6):
        y = place(0, value)[1]
        layers["axes"] += (
            f'<path d="M{_LEFT} {y}h{_PLOT}" stroke="#ddd"/><text x="{_LEFT - 4}" y="{y + 4}" '
            f'text-anchor="end">{value:.7g}</text>'
        )
    named: list[tuple[str, str]] = []
    for (name, parts), colour in zip(shapes, cycle(COLOURS)):
        pen = (
            f'stroke="{colour}" stroke-width="1.6" stroke-linejoin="round" '
            'vector-effect="non-scaling-stroke"'
        )
        named.append((name or parts[0].geom_type, colour))
        for part in parts:
            if part.geom_type == "Polygon":
                rings = "z".join(map(path, [part.exterior, *part.interiors]))
                layers["Polygon"] += (
                    f'<path d="{rings}z" fill="{colour}" fill-opacity=".25" fill-rule="evenodd" '
                    f"{pen}/>"
                )
            elif part.geom_type == "Point":  # a dot that stays a dot in a close-up
                dot = pen.replace('"1.6"', '"9" stroke-linecap="round"')
                layers["Point"] += f'<path d="{path(part)}h1e-3" {dot}/>'
            else:
                layers["LineString"] += f'<path d="{path(part)}" fill="none" {pen}/>'
    legend, rows = _legend(named) if len(shapes) <= len(COLOURS) else (_labels(shapes, place), 0)
    frame = (
        f'<rect x="{_LEFT}" y="{_TOP}" width="{_PLOT}" height="{_PLOT}" fill="none" stroke="#555"/>'
    )
    height = _TOP + _PLOT + 26 + 18 * rows
    return (
        f'<svg viewBox="0 0 {SIDE + 12} {height}" '
        f'font-size="13">{frame}{"".join(layers.values())}{legend}</svg>'
    )


def _legend(named: list[tuple[str, str]]) -> tuple[str, int]:
    svg = ""
    for index, (name, colour) in enumerate(named if len(named) > 1 else []):
        x, y = _LEFT + index % 2 * 190, _TOP + _PLOT + 26 + index // 2 * 18
        svg += f'<rect x="{x}" y="{y}" width="12" height="12" fill="{colour}"/>'
        svg += f'<text x="{x + 17}" y="{y + 11}">{html.escape(name[:22])}</text>'
    return svg, math.ceil(len(named) / 2) * bool(svg)


def _labels(shapes: list[tuple[str, list[Any]]], place: Any) -> str:
    """There are more shapes than colours, so each is named where it lies."""
    svg = ""
    for name, parts in shapes:
        x, y = place(*max(parts, key=lambda part: part.area).envelope.centroid.coords[0])
        svg += (
            f'<text x="{x}" y="{y - 6}" text-anchor="middle">{html.escape(name[:22])}</text>'
            * bool(name)
        )
    return svg
