"""SVG's numbers, lengths, colours and transforms. A value with no clear meaning is a ValueError."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from chainofimages._svg.limits import MAX_NUMBER

NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_LENGTH = re.compile(rf"({NUMBER})\s*([a-z%]*)", re.ASCII)
_SEPARATOR = re.compile(r"[\s,]+")
_TRANSFORM = re.compile(r"[\s,]*+(\w++)\s*+\(([^()]*+)\)")
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4}
_PIXELS |= {"rem": 16, "deg": 1}
_MARGIN = 0.04  # round a drawing that is fitted to the canvas, as a share of its longer side

Point = tuple[float, float]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, points: list[Point]) -> "Box":
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def square(self) -> "Box":
        """The frame of a drawing that is fitted to the canvas."""
        x, y = (self.left + self.right) / 2, (self.top + self.bottom) / 2
        half = max(self.width, self.height) * (0.5 + _MARGIN)
        if half <= 1e-12 * max(abs(x), abs(y), 1e-3):
            half = max(abs(x), abs(y), 1)
        return Box(x - half, y - half, x + half, y + half)


class Matrix(NamedTuple):
    a: float = 1
    b: float = 0
    c: float = 0
    d: float = 1
    e: float = 0
    f: float = 0

    def __matmul__(self, inner: "Matrix") -> "Matrix":
        a, b, c, d, e, f = self
        p, q, r, s, t, u = inner
        return Matrix(
            a * p + c * q, b * p + d * q, a * r + c * s, b * r + d * s,
            a * t + c * u + e, b * t + d * u + f,
        )  # fmt: skip

    def apply(self, points: list[Point]) -> list[Point]:
        a, b, c, d, e, f = self
        return [(a * x + c * y + e, b * x + d * y + f) for x, y in points]

    @property
    def scale(self) -> float:
        return max(math.hypot(self.a, self.b), math.hypot(self.c, self.d))


def number(text: str) -> float:
    value = float(text)
    if not abs(value) <= MAX_NUMBER:
        raise ValueError(text)
    return value


def spell(*values: float) -> str:
    return " ".join([f"{value:.9g}" for value in values])


def split(text: str) -> list[str]:
    return _SEPARATOR.split(text.strip())


def length(text: str, whole: float = 1, em: float = 16) -> float:
    """A length in user units. `whole` is what 100% stands for."""
    match = _LENGTH.fullmatch(text.strip().lower())
    if not match:
        raise ValueError(text)
    unit = _PIXELS.get(match[2]) or {"%": whole / 100, "em": em, "ex": em / 2}.get(match[2])
    if unit is None:
        raise ValueError(text)
    value = number(match[1]) * unit
    if abs(value) > MAX_NUMBER:
        raise ValueError(text)
    return value


def view_box(text: str) -> Box:
    x, y, width, height = (length(part) for part in split(text))
    box = Box(x, y, x + width, y + height)
    if min(box.width, box.height) < 1 / MAX_NUMBER:
        raise ValueError(text)
    return box


@lru_cache(maxsize=512)
def colour(text: str) -> str:
    """A colour in a spelling that both rasterizers read."""
    from tinycss2 import color4

    parsed = color4.parse_color(text) if len(text) <= 100 else None
    if parsed is None:
        raise ValueError(text)
    if isinstance(parsed, str):
        return "currentColor"
    try:
        channels = parsed.to("srgb").coordinates
    except NotImplementedError:
        raise ValueError(text) from None
    red, green, blue = (round(255 * min(max(value or 0, 0), 1)) for value in channels)
    if parsed.alpha < 1:
        return f"rgba({red},{green},{blue},{parsed.alpha:.3f})"
    return f"#{red:02x}{green:02x}{blue:02x}"


def transform(text: str) -> Matrix:
    matrix, position, text = Matrix(), 0, text.strip()
    while position < len(text) and text != "none":
        if not (match := _TRANSFORM.match(text, position)):
            raise ValueError(text)
        listed = _LENGTH.finditer(match[2])
        matrix @= _operation(match[1].lower(), [length(found[0]) for found in listed])
        position = match.end()
    if not all(abs(value) <= MAX_NUMBER for value in matrix):
        raise ValueError(text)
    return matrix


def _operation(name: str, arguments: list[float]) -> Matrix:
    match name, arguments:
        case "matrix", [_, _, _, _, _, _]:
            return Matrix(*arguments)
        case "translate", [x, y]:
            return Matrix(e=x, f=y)
        case "translate" | "translatex", [x]:
            return Matrix(e=x)
        case "translatey", [y]:
            return Matrix(f=y)
        case "scale", [_] | [_, _]:
            return Matrix(a=arguments[0], d=arguments[-1])
        case "rotate", [degrees]:
            sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
            return Matrix(cosine, sine, -sine, cosine)
        case "rotate", [degrees, x, y]:
            return Matrix(e=x, f=y) @ _operation(name, [degrees]) @ Matrix(e=-x, f=-y)
        case "skewx", [degrees]:
            return Matrix(c=math.tan(math.radians(degrees)))
        case "skewy", [degrees]:
            return Matrix(b=math.tan(math.radians(degrees)))
    raise ValueError(name)
