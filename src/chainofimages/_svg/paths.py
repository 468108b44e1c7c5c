"""Path data: where it stops being valid, and its pieces."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import Any

from chainofimages._svg.values import NUMBER, Point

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


def split(name: str, value: str) -> tuple[str, str]:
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
