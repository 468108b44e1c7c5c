"""Where outlines meet, by arithmetic.

It labels training and test data, and `review` uses it to withhold a wrong count. No count of its
own ever reaches an answer.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise, product

from chainofimages._core import scope
from chainofimages._svg.values import Point
from chainofimages._tasks.geometry.shapes import Shape

_TOUCH = 1e-10  # outlines this close touch: only rounding parts them
_SAME = 1e-7  # and points this close are one


def new_crossings(shapes: Sequence[Shape]) -> list[list[Point]]:
    """For each shape, the points not yet counted where it meets an earlier one.

    Raises ValueError if two outlines share a stretch, so that there is no count.
    """
    seen: list[complex] = []
    found = []
    for index, new in enumerate(shapes):
        first = len(seen)
        for old in shapes[:index]:
            for point in meetings(new, old):
                scope.check()
                if all(abs(point - other) > _SAME for other in seen):
                    seen.append(point)
        found.append([(point.real, point.imag) for point in seen[first:]])
    return found


def meetings(one: Shape, other: Shape) -> Iterator[complex]:
    """The points that two outlines share. A corner may come twice."""
    if other.radius and not one.radius:
        one, other = other, one
    if other.radius:
        yield from _circles(one, other)
    elif one.radius:
        for side in _sides(other):
            yield from _circle_and_side(complex(*one.points[0]), one.radius, *side)
    else:
        for first, second in scope.checked(product(_sides(one), _sides(other))):
            yield from _two_sides(*first, *second)


def _sides(shape: Shape) -> list[tuple[complex, complex]]:
    corners = [complex(*point) for point in shape.points]
    if len(corners) > 2:
        corners.append(corners[0])
    return [(a, b) for a, b in pairwise(corners) if a != b]


def _half_chords(radius: float, distance: float) -> tuple[float, ...]:
    """Where a line at `distance` from a circle's centre meets it, measured along the line."""
    if abs(abs(distance) - radius) <= _TOUCH:
        return (0,)
    if abs(distance) > radius:
        return ()
    half = math.sqrt(radius**2 - distance**2)
    return -half, half


def _circles(one: Shape, other: Shape) -> Iterator[complex]:
    centre = complex(*one.points[0])
    step = complex(*other.points[0]) - centre
    if abs(step) > _TOUCH:
        along = (abs(step) ** 2 + one.radius**2 - other.radius**2) / (2 * abs(step))
        for across in _half_chords(one.radius, along):
            yield centre + complex(along, across) * step / abs(step)
    elif abs(one.radius - other.radius) <= _TOUCH:
        raise ValueError("two outlines overlap")


def _circle_and_side(centre: complex, radius: float, a: complex, b: complex) -> Iterator[complex]:
    unit = (b - a) / abs(b - a)
    seen = (centre - a) / unit  # as if the side ran along the x axis from the origin
    for half in _half_chords(radius, seen.imag):
        if -_TOUCH <= seen.real + half <= abs(b - a) + _TOUCH:
            yield a + (seen.real + half) * unit


def _two_sides(a: complex, b: complex, c: complex, d: complex) -> Iterator[complex]:
    length = abs(b - a)
    unit = (b - a) / length
    c, d = (c - a) / unit, (d - a) / unit
    if max(abs(c.imag), abs(d.imag)) <= _TOUCH:
        low = max(min(c.real, d.real), 0)
        high = min(max(c.real, d.real), length)
        if high - low > _TOUCH:
            raise ValueError("two outlines overlap")
        if high - low >= -_TOUCH:
            yield a + low * unit
    elif min(c.imag, d.imag) <= _TOUCH and max(c.imag, d.imag) >= -_TOUCH:
        along = c.real + (d.real - c.real) * c.imag / (c.imag - d.imag)
        if -_TOUCH <= along <= length + _TOUCH:
            yield a + along * unit


def touches(shapes: list[Shape]) -> list[Point]:
    """Where the newest shape meets another at a corner or an end, or meets two at once."""
    *olds, new = shapes
    delicate = [complex(*p) for shape in shapes if not shape.radius for p in shape.points]
    delicate += [point for pair in combinations(olds, 2) for point in meetings(*pair)]
    met = (point for old in olds for point in meetings(new, old))
    return [(p.real, p.imag) for p in met if any(abs(p - other) < _SAME for other in delicate)]


def grazes(shapes: list[Shape]) -> bool:
    """Whether the newest shape is a tangent of another: a nudge changes their count."""
    *olds, new = shapes
    pairs = [(new, old) if new.radius else (old, new) for old in olds if new.radius or old.radius]
    for circle, other in pairs:
        larger, smaller = (Shape(circle.points, circle.radius + d) for d in (1e-6, -1e-6))
        if abs(len([*meetings(larger, other)]) - len([*meetings(smaller, other)])) > 1:
            return True
    return False
