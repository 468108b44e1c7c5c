"""A plot's source. Each line is read whole, or refused."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._tables.numbers import FUNCTIONS, Formula, letters_in, plain
from chainofimages.languages._shared import COLOURS

Interval = tuple[float, float]
ALL: Interval = (-math.inf, math.inf)
_MOST_POINTS = 50
_END = r"[-+]?(?:inf\w*+|∞|oo|[\d.]*+ ?\*? ?(?:pi|π)(?:/\d++)?|\d++(?:\.\d++)?(?:/\d++)?°?|\.\d++)"
_LESS, _MORE, _NAME = r"\s*+(?:<=?|≤|\\leq?)\s*+", r"\s*+(?:>=?|≥|\\geq?)\s*+", r"\b[a-zθ]"
RANGE = re.compile(
    rf"(?P<a>{_END}){_LESS}(?P<v>[a-zθ]){_LESS}(?P<b>{_END})"
    rf"|(?P<v2>{_NAME}){_MORE}(?P<a2>{_END})|(?P<v3>{_NAME}){_LESS}(?P<b3>{_END})"
    rf"|(?:(?P<v4>{_NAME})\s*+(?:in|∈|\\in|=|:)|\b(?:on|over)(?: the interval)?)\s*+[\[(]\s*+"
    rf"(?P<a4>{_END})\s*+,\s*+(?P<b4>{_END})\s*+[\])]"
    rf"|(?:(?P<v5>{_NAME}) )?\b(?:from|between) (?:x ?= ?)?(?P<a5>{_END}) (?:to|and) (?:x ?= ?)?"
    rf"(?P<b5>{_END})"
)
_JOINT = re.compile(r",? (?:for|where|when|if|with|and) |, | (?=on |over |from )| (?=[({])")
_RELATION = re.compile(r"(<=|>=|[=<>≤≥])")
_DEFINED = re.compile(r"(?P<name>[A-Za-z][\w']*+)\s*+(?:\(\s*+(?P<variable>[a-zθ])\s*+\))?")
_POINT = re.compile(
    r"(?i:point\s++)?(?:(?P<before>[^\W\d][\w']*+)\s*+[=:]?\s*+)?\((?P<x>[^,]++),(?P<y>[^,]+?)\)"
    r"""(?:(?:\s++|\s*+[:,]\s*+)(?:label[ =:]++)?["']?(?P<after>[^\W\d][^"'()=]*+)["']?)?"""
)
_EQUAL_AXES = re.compile(r"(?i)(?:equal|same) (?:axes|scales?|aspect)|(?:axis|axes|aspect):? equal")


class Curve(NamedTuple):
    text: str
    formula: Formula  # y for each x, or if it `is_implicit`, the left side less the right
    is_implicit: bool
    relation: str  # "=", "<", "<=", ">" or ">=", of y to the formula or of the formula to 0
    domain: Interval
    has_two_variables: bool = False  # It is implicit, and no vertical or horizontal line.


class Point(NamedTuple):
    x: float
    y: float
    label: str


@dataclass
class Plot:
    curves: list[Curve] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    view: dict[str, Interval] = field(default_factory=dict)  # by variable; "" is the one across
    variables: set[str] = field(default_factory=set)  # that run across
    has_equal_axes: bool = False

    @property
    def variable(self) -> str:
        return min(self.variables, default="x")

    @property
    def is_in_degrees(self) -> bool:
        return any(
            re.search(rf"{self.variable}\)? ?(?:°|deg|\^\{{?\\circ)", x.text) for x in self.curves
        )


def read(source: str) -> Plot:
    plot = Plot()
    for line in filter(None, (text.strip(" \t\r.") for text in re.split(r"[\n;]", plain(source)))):
        _read_line(re.sub(r"\\([lg])eq?\b", lambda m: "≤" if m[1] == "l" else "≥", line), plot)
        if len(plot.curves) > len(COLOURS) or len(plot.points) > _MOST_POINTS:
            raise DrawingError(f"Give at most {len(COLOURS)} curves and {_MOST_POINTS} points.")
    if not plot.curves and not plot.points:
        raise DrawingError("Give a function or a point, one a line, as in y = x^2.")
    if len(plot.variables) > 1:
        raise DrawingError(f"Use one variable, not {' and '.join(sorted(plot.variables))}.")
    if (
        "°" in source
        and plot.curves
        and not any("°" in x.text for x in plot.curves)
        and not plot.is_in_degrees
    ):
        raise DrawingError("Angles are in radians unless they are marked, as in sin(x°).")
    return plot


def _read_line(line: str, plot: Plot) -> None:
    view = _ranges(line)
    if _EQUAL_AXES.fullmatch(line):
        plot.has_equal_axes = True
    elif view and all(math.isfinite(end) for ends in view.values() for end in ends):
        plot.view |= view
    elif point := _POINT.fullmatch(line):
        label = " ".join(filter(None, point.group("before", "after")))
        plot.points.append(Point(_number(point["x"]), _number(point["y"]), label))
    else:
        text, domain = _with_domain(line)
        plot.curves.append(_curve(line, text, domain, plot))


def _ranges(text: str) -> dict[str, Interval]:
    """By variable, if the text is nothing else."""
    found: dict[str, Interval] = {}
    if _JOINT.sub("", RANGE.sub("\0", text)).strip("\0(){} "):
        return found
    for match in RANGE.finditer(text):
        given = {name[0]: part for name, part in match.groupdict().items() if part}
        low, high = found.get(variable := given.get("v", ""), ALL)
        found[variable] = low, high = _end(given.get("a"), low), _end(given.get("b"), high)
        if not low < high:
            raise DrawingError(f"The range {excerpt(match[0])} is empty.")
    return found


def _end(text: str | None, default: float) -> float:
    return default if text is None or re.search("inf|∞|oo", text) else _number(text)


def _number(text: str) -> float:
    """An angle on an axis of degrees is just its number."""
    if (value := Formula(text.strip().removesuffix("°"), "").at()[0]) is None:
        raise DrawingError(f"{excerpt(text)} has no value.")
    return value


def _with_domain(line: str) -> tuple[str, dict[str, Interval]]:
    for joint in _JOINT.finditer(line):
        if domain := _ranges(line[joint.end() :]):
            return line[: joint.start()], domain
    return line, {}


def _curve(line: str, text: str, domain: dict[str, Interval], plot: Plot) -> Curve:
    parts = _RELATION.split(text)
    if len(parts) > 3:
        raise DrawingError(f"{excerpt(line)} has several relations. Give each a line of its own.")
    left, relation, right = parts if len(parts) == 3 else ("y", "=", text)
    relation = {"≤": "<=", "≥": ">="}.get(relation, relation)
    letters, defined = letters_in(right), _DEFINED.fullmatch(left.strip())
    variable = defined and (
        defined["variable"] or letters or ("" if left.strip()[0] == "y" else None)
    )
    is_a_function = defined and variable is not None and len(variable) < 2 and variable != "y"
    if is_a_function and defined and not _is_a_side(left, variable or "x"):
        plot.variables |= {variable} if variable else set()
        curve = Curve(line, Formula(right, variable or "x"), False, relation, ALL)
    else:
        plot.variables.add(variable := "x")
        both = f"({left}) - ({right})"
        curve = Curve(line, Formula(both, "xy"), True, relation, ALL, letters_in(both) == "xy")
    if domain.keys() - {"", variable or plot.variable}:
        raise DrawingError(
            f"In {excerpt(line)}, only {variable or plot.variable} can have a range."
        )
    return curve._replace(domain=next(iter(domain.values()), ALL))


def _is_a_side(left: str, variable: str) -> bool:
    """Whether it is one side of an equation, as `xy` and `sin(x)` are, and no function's name."""
    try:
        return (
            variable in letters_in(left.partition("(")[0])
            or left.split("(")[0].strip() in FUNCTIONS
        )
    except DrawingError:
        return False
