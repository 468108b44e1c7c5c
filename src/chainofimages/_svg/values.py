"""SVG's numbers, lengths, colours, transforms and path data."""

import math
import re
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import Any

from fontTools.misc.transform import Transform

from chainofimages._core.documents import Region
from chainofimages._svg.limits import MAX_NUMBER

NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_LENGTH = re.compile(rf"({NUMBER})\s*([a-z%]*)", re.ASCII)
_SEPARATOR = re.compile(r"[\s,]+")
_TRANSFORM = re.compile(r"[\s,]*+(\w++)\s*+\(([^()]*+)\)")
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4}
_PIXELS |= {"rem": 16, "deg": 1}
_MARGIN = 0.04  # round a drawing that is fitted to the canvas, as a share of its longer side
Point = tuple[float, float]
_N, _FLAG = rf"[\s,]*+{NUMBER}", r"[\s,]*+[01]"
_ARGUMENTS = {"MLT": _N * 2, "HV": _N, "C": _N * 6, "SQ": _N * 4, "A": _N * 3 + _FLAG * 2 + _N * 2}
_COMMANDS = "|".join(f"[{kinds}](?:{numbers})++" for kinds, numbers in _ARGUMENTS.items())
_VALID = {
    "d": re.compile(rf"(?:(?=\s*+M)(?:[\s,]*+(?:{_COMMANDS}|Z))*+)?", re.ASCII | re.IGNORECASE),
    "points": re.compile(rf"(?:{_N * 2})*+", re.ASCII),
}
_SAMPLES = [n / 6 for n in range(1, 7)]
_ARCS = re.compile(r"([Aa])([^A-DF-Za-df-z]*+)")
_ARC = re.compile(rf"[\s,]*+({NUMBER})[\s,]*+({NUMBER}){_N}{_FLAG * 2}({_N * 2})")


def square_around(box: Region) -> Region:
    """The frame of a drawing that is fitted to the canvas."""
    x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    half = max(box.width, box.height) * (0.5 + _MARGIN)
    if half <= 1e-12 * max(abs(x), abs(y), 1e-3):
        half = max(abs(x), abs(y), 1)
    return Region(x - half, y - half, x + half, y + half)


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
    value = float(match[1]) * unit
    if abs(value) > MAX_NUMBER:
        raise ValueError(text)
    return value


def view_box(text: str) -> Region:
    x, y, width, height = (length(part) for part in split(text))
    box = Region(x, y, x + width, y + height)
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


def transform(text: str) -> Any:
    """From SVG's functions or CSS's, which have units."""
    matrix = Transform()
    position = 0
    text = text.strip()
    while position < len(text) and text != "none":
        if not (match := _TRANSFORM.match(text, position)):
            raise ValueError(text)
        position = match.end()
        match match[1].lower(), [length(found[0]) for found in _LENGTH.finditer(match[2])]:
            case "matrix", [_, _, _, _, _, _] as numbers:
                matrix = matrix.transform(numbers)
            case "translatex" | "translatey" as name, [distance]:
                matrix = matrix.translate(**{name[-1]: distance})
            case "translate" | "scale" as name, [_] | [_, _] as numbers:
                matrix = getattr(matrix, name)(*numbers)
            case "rotate", [degrees, *centre] if len(centre) in (0, 2):
                x, y = centre or (0, 0)
                matrix = matrix.translate(x, y).rotate(math.radians(degrees)).translate(-x, -y)
            case "skewx" | "skewy" as name, [degrees]:
                matrix = matrix.skew(**{name[-1]: math.radians(degrees)})
            case _:
                raise ValueError(text)
    return matrix


def ticks(low: float, high: float, side: float, most: int) -> list[float]:
    """Round numbers between `low` and `high`, of which at most `most` fit into `side`."""
    power = 10.0 ** math.floor(math.log10(side / most))
    step = next(power * n for n in (1, 2, 2.5, 5, 10, 20) if power * n >= side / most)
    return [index * step for index in range(math.floor(low / step) + 1, math.ceil(high / step))]


def valid_part(name: str, value: str) -> tuple[str, str]:
    """A `d` or a `points` up to its first fault, where SVG stops drawing, and the rest."""
    end = match.end() if (match := _VALID[name].match(value)) else 0
    return value[:end], value[end:].strip(" ,\t\r\n")


def pieces(data: str) -> list[tuple[str, Any]]:
    """Valid path data as a pen's moves, lines and curves, in absolute points."""
    from fontTools.pens.recordingPen import RecordingPen
    from fontTools.svgLib.path import parse_path

    pen = RecordingPen()
    data = _ARCS.sub(_straightened, data)
    with suppress(ValueError, ArithmeticError, IndexError):  # such as an arc too vast to compute
        parse_path(data, pen)
    return list(pen.value)


def _straightened(arcs: re.Match[str]) -> str:
    """An arc with no radius is a line."""
    letter = arcs[1]
    line = "L" if arcs[1] == "A" else "l"
    return "".join(
        line + arc[3] if min(abs(float(arc[1])), abs(float(arc[2]))) < 1e-6 else letter + arc[0]
        for arc in _ARC.finditer(arcs[2])
    )


def outlines(data: str) -> list[list[Point]]:
    """Each subpath, with its curves in straight pieces."""
    found: list[list[Point]] = []
    for kind, points in pieces(data):
        if kind == "moveTo":
            found.append([])
        if kind == "closePath":
            found[-1].append(found[-1][0])
        elif kind in ("curveTo", "qCurveTo"):
            found[-1] += [_on_curve([found[-1][-1], *points], share) for share in _SAMPLES]
        else:
            found[-1] += points
    return found


def _on_curve(points: list[Point], share: float) -> Point:
    """De Casteljau's construction."""
    while len(points) > 1:
        points = [(a + share * (c - a), b + share * (d - b)) for (a, b), (c, d) in pairwise(points)]
    return points[0]


def points_in(value: str) -> list[Point]:
    flat = list(map(float, re.findall(NUMBER, value)))
    return list(zip(flat[::2], flat[1::2], strict=False))
