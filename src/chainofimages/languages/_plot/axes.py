"""Find where a plot's curves lie, choose its view, and draw it on labelled axes."""

import html
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from chainofimages._core.documents import Region
from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._svg.values import Point, ticks
from chainofimages._tables.numbers import Formula
from chainofimages.languages._plot.reading import Curve, Interval, Plot, read
from chainofimages.languages._shared import COLOURS

_SAMPLES, _HALVINGS = 600, 36
_UNUSUAL = 14  # One value in so many, at each end, does not count towards a curve's usual spread.
_JUMP, _POLE, _ROOM_FOR_POLES = 1e-3, 1e4, 0.6  # in such spreads
_ON_THE_CURVE = 0.45  # of the values a cell away, below which a change of sign is no pole or jump
_REACH, _FULL_TURN = 5.0, 360.0  # from the origin, by default
_REACHES = (5, 12, 30, 120, 1200)  # within which an implicit curve is looked for
_COARSE, _FINE = 61, 181  # cells a side
_MARGIN, _LONGEST_NAME, _TICKS = 0.06, 52, 11
_SIDE, _LEFT, _TOP, _ROW = 370, 58, 14, 18  # in the picture's units
_FAR = 50  # sides, beyond which a point is drawn no further away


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


def draw(source: str) -> str:
    plot = read(source)
    view = _view_of(plot)  # Its `top` is the least y.
    if plot.has_equal_axes or any(curve.has_two_variables for curve in plot.curves):
        half = max(view.width, view.height) / 2
        view = view.grown(half - view.width / 2, half - view.height / 2)
    body = legend = ""
    for row, (curve, colour) in enumerate(zip(plot.curves, COLOURS, strict=False)):
        dashes = ' stroke-dasharray="7 5"' if curve.relation in ("<", ">") else ""
        pen = f'fill="none" stroke="{colour}" stroke-width="2.2"{dashes}'
        if curve.relation != "=":
            outline = _path(Field(curve, view, _FINE).region(), view)
            body += f'<path d="{outline}" fill="{colour}" fill-opacity=".18" fill-rule="evenodd"/>'
        body += f'<path d="{_path(_lines_of(curve, view), view)}" {pen}/>'
        y: float = _SIDE + 50 + _ROW * row
        name = curve.text if len(curve.text) <= _LONGEST_NAME else f"{curve.text[:_LONGEST_NAME]}…"
        legend += f'<path d="M0 {y - 4}h20" {pen}/>{_label(26, y, name, "start")}'
    for point in plot.points:
        x, y = _placed(point[:2], view)
        if not (0 <= x <= _SIDE and 0 <= y <= _SIDE):
            raise DrawingError(f"The point ({point.x:g}, {point.y:g}) lies outside the view.")
        legend += f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4"/>'
        legend += _label(
            x + (-7 if x > _SIDE * 0.8 else 7),
            y - 6,
            point.label,
            "end" if x > _SIDE * 0.8 else "start",
        )
    height = _TOP + _SIDE + 42 + _ROW * len(plot.curves)
    return (
        f'<svg viewBox="{-_LEFT} {-_TOP} {_LEFT + _SIDE + 20} {height}" font-size="12">'
        f'<clipPath id="view"><rect width="{_SIDE}" height="{_SIDE}"/></clipPath>'
        f'{_axes(plot, view)}<g clip-path="url(#view)">{body}</g>{legend}</svg>'
    )


def _view_of(plot: Plot) -> Region:
    """What the source asks for, and otherwise room for every curve and point."""
    across = (plot.variable, "", "x")
    asked = next((plot.view[name] for name in across if name in plot.view), None)
    up = next((span for name, span in plot.view.items() if name not in across), None)
    held = [point[:2] for point in plot.points]
    for curve in plot.curves:
        held += _extent(curve, asked, up) if curve.is_implicit else []
    functions = [curve for curve in plot.curves if not curve.is_implicit]
    reach = _FULL_TURN if plot.is_in_degrees else _REACH
    xs = [end for curve in functions for end in _finite(curve.domain, reach)]
    left, right = asked or _around([*xs, *(x for x, _ in held)], margin=bool(held))
    ys = [y for _, y in held]
    for curve in functions:
        _, seen = sampled(curve.formula, max(left, curve.domain[0]), min(right, curve.domain[1]))
        if not seen:
            raise DrawingError(f"{excerpt(curve.text)} has no value from {left:g} to {right:g}.")
        ys += seen
    bottom, top = up or _around(ys, margin=True)
    return Region(left, bottom, right, top)


def _extent(curve: Curve, across: Interval | None, up: Interval | None) -> list[Point]:
    """All of an implicit curve if it is closed, and otherwise the part that is nearest."""
    nearest: list[Point] = []
    for reach in _REACHES:
        (left, right), (bottom, top) = across or (-reach, reach), up or (-reach, reach)
        points = [
            x
            for line in Field(curve, Region(left, bottom, right, top), _COARSE).lines()
            for x in line
        ]
        if points and max(abs(end) for point in points for end in point) < 0.97 * reach:
            return points
        nearest = nearest or points
    if not nearest:
        raise DrawingError(
            f"No point of {excerpt(curve.text)} was found. Set a view that has some."
        )
    if curve.has_two_variables:
        return nearest
    return [(0, 0), *nearest]  # A vertical or a horizontal line is placed by the origin.


def _finite(span: Interval, reach: float) -> Interval:
    low, high = span
    low = low if low > -math.inf else min(-reach, high - reach)
    return low, high if high < math.inf else max(reach, low + reach)


def _around(values: Sequence[float], *, margin: bool) -> Interval:
    low, high = min(values), max(values)
    room = _MARGIN * (high - low) * margin if high - low > 1e-9 * abs(high) else max(abs(low), 1)
    return low - room, high + room


def _lines_of(curve: Curve, view: Region) -> Iterable[list[Point]]:
    if curve.is_implicit:
        return Field(curve, view, _FINE).lines()
    low, high = max(view.left, curve.domain[0]), min(view.right, curve.domain[1])
    return pieces_of(sampled(curve.formula, low, high)[0])


def _placed(point: Sequence[float], view: Region) -> Point:
    across, down = (point[0] - view.left) / view.width, (view.bottom - point[1]) / view.height
    return _SIDE * across, _SIDE * min(max(down, -_FAR), _FAR)


def _path(lines: Iterable[Sequence[Sequence[float]]], view: Region) -> str:
    return "".join(
        "M" + "L".join("{:.2f},{:.2f}".format(*_placed(point, view)) for point in line)
        for line in lines
    )


def _axes(plot: Plot, view: Region) -> str:
    labels, lines = _label(_SIDE / 2, _SIDE + 31, plot.variable, "middle"), {"#ddd": "", "#555": ""}
    # An axis of degrees has its ticks at multiples of 9, such as 45 and 90.
    unit, sign = (0.9, "°") if plot.is_in_degrees else (1, "")
    for value in ticks(view.left / unit, view.right / unit, view.width / unit, _TICKS):
        x, _ = _placed((value * unit, 0), view)
        lines["#ddd" if value else "#555"] += f"M{x:.1f} 0v{_SIDE}"
        labels += _label(x, _SIDE + 15, _number(value * unit) + sign, "middle")
    for value in ticks(view.top, view.bottom, view.height, _TICKS):
        _, y = _placed((0, value), view)
        lines["#ddd" if value else "#555"] += f"M0 {y:.1f}h{_SIDE}"
        labels += _label(-5, y + 4, _number(value), "end")
    paths = "".join(f'<path d="{data}" stroke="{colour}"/>' for colour, data in lines.items())
    return f'{paths}<rect width="{_SIDE}" height="{_SIDE}" fill="none" stroke="#999"/>{labels}'


def _number(value: float) -> str:
    return f"{value:.7g}".replace("-", "−")


def _label(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{html.escape(text)}</text>'
