"""Path data: where it stops being valid, and its pieces."""

import re
from contextlib import suppress
from typing import Any

from chainofimages._svg.values import NUMBER, Point

_N, _FLAG = rf"[\s,]*+{NUMBER}", r"[\s,]*+[01]"
_ARGUMENTS = {"MLT": _N * 2, "HV": _N, "C": _N * 6, "SQ": _N * 4, "A": _N * 3 + _FLAG * 2 + _N * 2}
_COMMANDS = "|".join(f"[{kinds}](?:{numbers})++" for kinds, numbers in _ARGUMENTS.items())
_VALID = {
    "d": re.compile(rf"(?:(?=\s*+M)(?:[\s,]*+(?:{_COMMANDS}|Z))*+)?", re.ASCII | re.IGNORECASE),
    "points": re.compile(rf"(?:{_N * 2})*+", re.ASCII),
}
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


def outline(name: str, value: str) -> list[Point]:
    """End and control points. The shape lies within their hull."""
    if name == "d":
        return [point for _, points in pieces(value) for point in points]
    flat = list(map(float, re.findall(NUMBER, value)))
    return list(zip(flat[::2], flat[1::2], strict=False))
