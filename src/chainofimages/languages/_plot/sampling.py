"""Where a plot's curves and regions lie."""

import math
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from chainofimages._core.documents import Region
from chainofimages._svg.values import Point
from chainofimages._tables.formulas import Formula
from chainofimages.languages._plot.reading import Curve

_SAMPLES, _HALVINGS = 600, 36
_UNUSUAL = 14  # One value in so many, at each end, does not count towards a curve's usual spread.
_JUMP, _POLE, _ROOM_FOR_POLES = 1e-3, 1e4, 0.6  # in such spreads
_ON_THE_CURVE = 0.45  # of the values a cell away, below which a change of sign is no pole or jump


class _Sample(NamedTuple):
    x: float
    y: float | None
    marks: list[Any]  # They change wherever the curve might break.


def sampled(
    formula: Formula, low: float, high: float
) -> tuple[list[tuple[float, float | None]], list[float]]:
    """The points, with `None` in each gap, and the values that the view must hold."""
    if low >= high:
        return [], []
    xs = [low + (high - low) * index / _SAMPLES for index in range(_SAMPLES + 1)]
    samples = [_Sample(x, *formula.at(x)) for x in xs]
    values = sorted(sample.y for sample in samples if sample.y is not None)
    if not values:
        return [], []
    usual_low = values[len(values) // _UNUSUAL]
    usual_high = values[-len(values) // _UNUSUAL]
    spread = (usual_high - usual_low) or 1
    far = _POLE * (spread + abs(usual_high))
    points = [(samples[0].x, samples[0].y)]
    has_pole = False
    for before, after in pairwise(samples):
        if before.marks != after.marks:
            left, right = _either_side_of_a_break(formula, before, after)
            limits = [y for y in (left.y, right.y) if y is not None]
            is_pole = any(abs(y) > far and not values[0] <= y <= values[-1] for y in limits)
            if is_pole or len(limits) < 2 or abs(limits[0] - limits[1]) > _JUMP * spread:
                points += [(left.x, left.y), (left.x, None), (right.x, right.y)]
            has_pole |= is_pole
        points.append((after.x, after.y))
    if has_pole:
        return points, [usual_low - _ROOM_FOR_POLES * spread, usual_high + _ROOM_FOR_POLES * spread]
    return points, [values[0], values[-1]]


def _either_side_of_a_break(
    formula: Formula, left: _Sample, right: _Sample
) -> tuple[_Sample, _Sample]:
    for _ in range(_HALVINGS):
        x = (left.x + right.x) / 2
        middle = _Sample(x, *formula.at(x))
        if middle.marks == left.marks:
            left = middle
        else:
            right = middle
    return left, right


def pieces_of(points: list[tuple[float, float | None]]) -> list[list[Point]]:
    runs = groupby(points, lambda point: point[1] is None)
    return [[(x, y or 0) for x, y in run] for is_a_gap, run in runs if not is_a_gap]


class Field:
    """A curve's left side less its right, on a grid over the view."""

    def __init__(self, curve: Curve, view: Region, cells: int) -> None:
        import contourpy

        self._curve = curve
        left, right = max(view.left, curve.domain[0]), min(view.right, curve.domain[1])
        self._steps = max(right - left, 0) / cells, view.height / cells
        xs = [left + self._steps[0] * index for index in range(cells + 1)]
        ys = [view.top + self._steps[1] * index for index in range(cells + 1)]
        values = [[self._at(x, y) if left < right else math.nan for x in xs] for y in ys]
        self._contours: Any = contourpy.contour_generator(xs, ys, values, fill_type="OuterOffset")

    def _at(self, x: float, y: float) -> float:
        if self._curve.is_implicit:
            value = self._curve.formula.at(x, y)[0]
            return math.nan if value is None else value
        value = self._curve.formula.at(x)[0]
        return math.nan if value is None else y - value

    def lines(self) -> Iterator[list[Point]]:
        for line in self._contours.lines(0):
            for is_on, run in groupby(map(tuple, line.tolist()), self._is_on_the_curve):
                if is_on:
                    yield list(run)

    def _is_on_the_curve(self, point: Point) -> bool:
        (x, y), (across, up) = point, self._steps
        near = ((x - across, y), (x + across, y), (x, y - up), (x, y + up))
        sizes = [abs(value) for place in near if not math.isnan(value := self._at(*place))]
        return abs(self._at(x, y)) <= _ON_THE_CURVE * max(sizes, default=0)

    def region(self) -> Iterator[list[Point]]:
        """The outlines of where its inequality holds."""
        levels = (-math.inf, 0) if "<" in self._curve.relation else (0, math.inf)
        for points, offsets in zip(*self._contours.filled(*levels), strict=True):
            yield from (points[start:end].tolist() for start, end in pairwise(offsets))
