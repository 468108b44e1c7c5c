"""Path data: where it stops being valid, and the points that bound it."""

import cmath
import math
import re
from collections.abc import Iterator
from functools import lru_cache

from chainofimages._svg.values import NUMBER, Point, number

_COMMAND = re.compile(r"[\s,]*+([MmLlHhVvCcSsQqTtAaZz])")
_NUMBER = re.compile(rf"[\s,]*+({NUMBER})", re.ASCII)
_FLAG = re.compile(r"[\s,]*+([01])")
_COUNTS = {"M": 2, "L": 2, "H": 1, "V": 1, "C": 6, "S": 4, "Q": 4, "T": 2, "A": 7, "Z": 0}
_TINY = 1e-12

Segment = tuple[str, list[float]]


@lru_cache(maxsize=16)
def parse(data: str) -> tuple[list[Segment], str]:
    """Return the segments up to the first fault, as SVG prescribes, and the text left over."""
    segments: list[Segment] = []
    position, command = 0, ""
    while True:
        end = position
        if match := _COMMAND.match(data, end):
            command, end = match[1], match.end()
        elif command in "Zz":
            break
        if not segments and command not in "Mm":
            break
        arguments: list[float] = []
        for index in range(_COUNTS[command.upper()]):
            pattern = _FLAG if command in "Aa" and index in (3, 4) else _NUMBER
            if not (match := pattern.match(data, end)):
                return segments, data[position:].strip(" ,\t\r\n")
            arguments.append(number(match[1]))
            end = match.end()
        if command in "Aa" and min(map(abs, arguments[:2])) < _TINY:
            # Left as an arc, it would be a line to one rasterizer and a vast ellipse to the other.
            segments.append(("L" if command == "A" else "l", arguments[5:]))
        else:
            segments.append((command, arguments))
        position, command = end, {"M": "L", "m": "l"}.get(command, command)
    return segments, data[position:].strip()


def fault(name: str, value: str) -> str:
    """What is left of a `d` or a `points` from its first fault on."""
    return parse(value if name == "d" or not value else f"M{value}")[1].removeprefix(
        "M" * (name != "d")
    )


def outline(data: str) -> list[Point]:
    """End and control points in drawing order. The path lies within their hull."""
    points: list[complex] = []
    here = start = 0j
    for command, values in parse(data)[0]:
        origin = here if command.islower() else 0j
        match command.upper():
            case "Z":
                points.append(start)
            case "H":
                points.append(complex(origin.real + values[0], here.imag))
            case "V":
                points.append(complex(here.real, origin.imag + values[0]))
            case "A":
                points += _arc(here, origin + complex(*values[5:]), *values[:5])
            case kind:
                if kind in "ST" and len(points) > 1:
                    points.append(2 * here - points[-2])
                points += [origin + complex(*values[i : i + 2]) for i in range(0, len(values), 2)]
        here = points[-1]
        if command in "Mm":
            start = here
    return [(point.real, point.imag) for point in points]


def _arc(start: complex, end: complex, *shape: float) -> Iterator[complex]:
    rx, ry, degrees, large, sweep = abs(shape[0]), abs(shape[1]), *shape[2:]
    # Ends that coincide here may part in a rasterizer's arithmetic, and span a whole ellipse.
    chord = start - end if abs(start - end) > _TINY else _TINY
    # Solve on the unit circle, then stretch and turn back.
    turn = cmath.rect(1, math.radians(degrees))
    half = chord / 2 / turn
    half = complex(half.real / rx, half.imag / ry)
    grow = max(abs(half), 1)
    rx, ry, half = rx * grow, ry * grow, half / grow
    centre = half * (1j if large == sweep else -1j) * math.sqrt(max(abs(half) ** -2 - 1, 0))
    first, small = cmath.phase(half - centre), 2 * math.asin(min(abs(half), 1))
    angle = (math.tau - small if large else small) * (1 if sweep else -1)
    for step in range(1, 8):
        point = centre + cmath.rect(1, first + angle * step / 8)
        yield complex(point.real * rx, point.imag * ry) * turn + (start + end) / 2
    yield end
