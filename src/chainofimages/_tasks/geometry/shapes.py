"""The shapes of a question, and how they are drawn."""

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from chainofimages import Region
from chainofimages._svg.values import Point, square_around

USUALLY_ASKED = "How many intersection points are there?"
CANVAS = 1000
_CURVES = 12  # to a precise circle, which is then true to a part in a million

# The newest shape is red and the earlier ones blue. Both are translucent, so that overlaps show,
# and keep their width in pixels, so that a close-up parts lines that seemed to touch.
STYLE = (
    "<style>g>*{fill:none;stroke:#0050ff;stroke-opacity:.6;stroke-width:1.5;"
    "stroke-linejoin:round;vector-effect:non-scaling-stroke}g>:last-child{stroke:#ff1e00}</style>"
    '<g transform="scale(1,-1)">'
)


@dataclass(frozen=True)
class Shape:
    """A circle (one point and a radius), a segment (two points) or a polygon (more)."""

    points: tuple[Point, ...]
    radius: float = 0.0

    def moved(self, x: float, y: float, scale: float = 1) -> "Shape":
        """The shape with (x, y) added to each point, and then scaled."""
        points = tuple(((px + x) * scale, (py + y) * scale) for px, py in self.points)
        return Shape(points, self.radius * scale)

    def element(self, spell: Callable[[float], str] = "{:.10g}".format) -> str:
        points = [(spell(x), spell(y)) for x, y in self.points]
        if self.radius:
            return f'<circle cx="{points[0][0]}" cy="{points[0][1]}" r="{spell(self.radius)}"/>'
        listed = " ".join(f"{x},{y}" for x, y in points)
        return f'<{"polyline" if len(points) == 2 else "polygon"} points="{listed}"/>'

    def precise_element(self) -> str:
        """Rasterizers draw a <circle> as four curves, which a close-up shows to be off."""
        if not self.radius:
            return self.element()
        turn = math.tau / _CURVES
        handle = complex(1, 4 / 3 * math.tan(turn / 4))
        spokes = [cmath.rect(self.radius, turn * index) for index in range(_CURVES + 1)]
        controls = [p for a, b in pairwise(spokes) for p in (a * handle, b * handle.conjugate(), b)]
        x, y = self.points[0]
        start, *rest = (f"{x + p.real:.9g},{y + p.imag:.9g}" for p in (spokes[0], *controls))
        return f'<path d="M{start}C{" ".join(rest)}z"/>'


def frame_of(shapes: Sequence[Shape]) -> Region:
    """The square that shows all the shapes."""
    reach = [(x + r, y + r) for s in shapes for x, y in s.points for r in (-s.radius, s.radius)]
    return square_around(Region.bounding(reach))


def fit(shapes: Sequence[Shape], side: float = CANVAS) -> list[Shape]:
    """Move and scale the shapes onto the canvas, since rasterizers compute in single precision."""
    frame = frame_of(shapes)
    return [shape.moved(-frame.left, -frame.top, side / frame.width) for shape in shapes]


def header(width: int = CANVAS) -> str:
    return f'<svg viewBox="0 {-width} {width} {width}">{STYLE}'


def wording(shapes: Sequence[Shape]) -> str:
    """The question as BIG-bench words it."""

    def sentence(shape: Shape) -> str:
        if shape.radius:
            return f"There is a circle centered at {shape.points[0]} with radius {shape.radius}."
        if len(shape.points) == 2:
            return f"There is a line segment from {shape.points[0]} to {shape.points[1]}."
        return f"There is a polygon with coordinates {list(shape.points)}."

    return " ".join([*map(sentence, shapes), USUALLY_ASKED])
