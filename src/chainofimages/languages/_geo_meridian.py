"""Shapes that cross the antimeridian, where longitudes jump from 180 to -180."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from chainofimages._core.errors import DrawingError

_SURELY_ACROSS, _PERHAPS_ACROSS = 165, 120  # degrees east and west, of the two ends of one side
_AT_THE_EDGE = 179.99


def crosses(parts: Sequence[Any]) -> bool:
    """Whether the shapes are whole only once 360 is added to their western longitudes."""
    bounds = [part.bounds for part in parts]
    if not all(_is_on_earth(*box) for box in bounds):
        return False
    sides = [
        (a, b)
        for part in parts
        for line in _lines(part)
        for (a, *_), (b, *_) in pairwise(line.coords)
        if a * b < 0
    ]
    reaches = [min(abs(a), abs(b)) for a, b in sides]
    if any(reach < _PERHAPS_ACROSS or reach >= _AT_THE_EDGE for reach in reaches):
        return False  # It passes Greenwich.
    if any(reach < _SURELY_ACROSS for reach in reaches):
        raise DrawingError(
            "A side could go across the antimeridian, or the long way round. Add a corner along "
            "it, or write the western longitudes with 360 added."
        )
    is_cut_in_two = (
        min(b[0] for b in bounds) <= -_AT_THE_EDGE and max(b[2] for b in bounds) >= _AT_THE_EDGE
    )
    return bool(reaches) or is_cut_in_two


def _is_on_earth(west: float, south: float, east: float, north: float) -> bool:
    return max(-west, east) <= 180.001 and max(-south, north) <= 90


def _lines(part: Any) -> Iterator[Any]:
    yield from [part.exterior, *part.interiors] if part.geom_type == "Polygon" else [part]


def moved_east(part: Any) -> Any:
    import shapely

    def moved(points: Any) -> Any:
        points[points[:, 0] < 0, 0] += 360
        return points

    return shapely.transform(part, moved)
