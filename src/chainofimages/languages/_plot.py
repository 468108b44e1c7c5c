"""The graphs of functions, sampled here and charted by Vega-Lite."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import Table
from chainofimages._runtime.extras import require
from chainofimages._tables.formulas import Formula
from chainofimages._tables.numbers import plain
from chainofimages.languages._charts.drawing import draw_chart
from chainofimages.languages._shared import COLOURS, in_worker

_SAMPLES, _HALVINGS, _REACH = 600, 36, 5.0
_END = r"[-+]?(?:inf\w*+|∞|oo|[\d.]*+ ?\*? ?(?:pi|π)(?:/\d++)?|\d++(?:\.\d++)?(?:/\d++)?|\.\d++)"
_LESS, _MORE = r"\s*+(?:<=?|≤|\\leq?)\s*+", r"\s*+(?:>=?|≥|\\geq?)\s*+"
RANGE = re.compile(
    rf"(?P<a>{_END}){_LESS}(?P<v>[xy]){_LESS}(?P<b>{_END})"
    rf"|\b(?P<v2>[xy]){_MORE}(?P<a2>{_END})|\b(?P<v3>[xy]){_LESS}(?P<b3>{_END})"
    r"|(?:\b(?P<v4>[xy])\s*+(?:in|∈|\\in|=|:)|\b(?:on|over)(?: the interval)?)\s*+[\[(]\s*+"
    rf"(?P<a4>{_END})\s*+,\s*+(?P<b4>{_END})\s*+[\])]"
    rf"|(?:\b(?P<v5>[xy]) )?\b(?:from|between) (?:x ?= ?)?(?P<a5>{_END}) (?:to|and) (?:x ?= ?)?"
    rf"(?P<b5>{_END})"
)
_Interval = tuple[float, float]
_ALL: _Interval = (-math.inf, math.inf)
_MARGIN, _LONGEST_NAME = 0.06, 48
_UNUSUAL = 14  # One value in so many, at each end, does not count towards a curve's usual spread.
_JUMP, _POLE, _ROOM_FOR_POLES = 1e-3, 1e4, 0.6  # in such spreads


class _Sample(NamedTuple):
    x: float
    y: float | None
    marks: list[Any]  # They change wherever the curve might break.


class _Curve(NamedTuple):
    name: str
    formula: Formula
    domain: _Interval


@dataclass(frozen=True)
class FunctionPlot:
    """Formulas in x, one a line. Needs the `charts` extra."""

    name = "plot"
    guide = (
        'Functions of x, one a line, as in "y = sin(x)/x" or "g(x) = log(x)^2 for x > 0". A line '
        'such as "x from -10 to 10" or "y from 0 to 1" sets the view.'
    )

    def __post_init__(self) -> None:
        require("charts", "vl_convert")

    def to_svg(self, source: str, /, *, data: Mapping[str, Table]) -> str:
        """Curves with gaps at their poles and jumps. By default x runs from -5 to 5."""
        return in_worker(_draw, source)


def _spans(line: str) -> tuple[str, dict[str, _Interval]]:
    """The line less its ranges, and those by their variable."""
    spans: dict[str, _Interval] = {}
    for match in RANGE.finditer(line):
        given = {name[0]: text for name, text in match.groupdict().items() if text}
        low, high = spans.get(variable := given.get("v", "x"), _ALL)
        low = _bound(given.get("a"), low)
        high = _bound(given.get("b"), high)
        if not low < high:
            raise DrawingError(f"The range {excerpt(match[0])} is empty.")
        spans[variable] = low, high
    rest = re.sub(r"\b(?:for|where|when|if|with|and)\b|\(\s*\)", " ", RANGE.sub(" ", line))
    return rest.strip(" ,.:"), spans


def _bound(text: str | None, default: float) -> float:
    value = None if text is None or re.search("inf|∞|oo", text) else Formula(text).at(0)[0]
    return default if value is None else value


def _draw(source: str) -> str:
    curves, view = _read(source)
    shown = [_finite(view.get("x", curve.domain)) for curve in curves]
    left = min(low for low, _ in shown)
    right = max(high for _, high in shown)
    points, heights = {}, []
    for name, formula, (low, high) in curves:
        points[name], seen = _sample(formula, max(left, low), min(right, high))
        if not seen:
            raise DrawingError(
                f"{excerpt(name.strip())} has no value for x from {left:g} to {right:g}."
            )
        heights += seen
    margin = (max(heights) - min(heights)) * _MARGIN or max(abs(heights[0]), 1)
    bottom, top = view.get("y", _ALL)
    if bottom == -math.inf:
        bottom = min(heights) - margin
    if top == math.inf:
        top = max(heights) + margin
    return draw_chart(json.dumps(_spec(points, (left, right), (bottom, top))), {})


def _read(source: str) -> tuple[list[_Curve], dict[str, _Interval]]:
    """The curves, and the ranges that are to be shown."""
    curves: list[_Curve] = []
    view: dict[str, _Interval] = {}
    for line in filter(str.strip, re.split(r"[\n;]", plain(source))):
        text, spans = _spans(line)
        if not text:
            view |= spans
            continue
        left, _, right = text.rpartition("=")
        if left and not re.fullmatch(r"\s*(?!x\b)[\w']+\s*(?:\(\s*x\s*\))?\s*", left):
            raise DrawingError(f'Write {excerpt(text)} as "y = ..." or "f(x) = ...".')
        name = text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…"
        # The spaces tell apart two curves of one name.
        curves.append(_Curve(name + " " * len(curves), Formula(right), spans.get("x", _ALL)))
        if len(curves) > len(COLOURS):
            break
    if not 0 < len(curves) <= len(COLOURS):
        raise DrawingError(f"Give 1 to {len(COLOURS)} functions, one a line, as in y = x^2.")
    return curves, view


def _finite(span: _Interval) -> _Interval:
    low, high = span
    low = low if low > -math.inf else min(-_REACH, high - _REACH)
    return low, high if high < math.inf else max(_REACH, low + _REACH)


def _sample(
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


def _spec(
    curves: Mapping[str, list[tuple[float, float | None]]], xs: _Interval, ys: _Interval
) -> dict[str, Any]:
    reach, rows, piece = 50 * (ys[1] - ys[0]), [], 0
    for name, points in curves.items():
        for x, y in points:
            if y is None:
                piece += 1
            else:
                bounded = min(max(y, ys[0] - reach), ys[1] + reach)
                rows.append({"x": x, "y": bounded, "f": name, "piece": piece})
    across, up = (
        {
            "field": name,
            "type": "quantitative",
            "scale": {"domain": span, "nice": False, "zero": False},
        }
        for name, span in (("x", xs), ("y", ys))
    )
    legend = {"title": None, "direction": "vertical", "labelLimit": 380}
    lines: dict[str, Any] = {"x": across, "y": up, "detail": {"field": "piece", "type": "nominal"}}
    lines["color"] = {"field": "f", "sort": None, "legend": legend}
    axes = [
        {
            "data": {"values": [{}]},
            "mark": {"type": "rule", "color": "#555"},
            "encoding": {name: {"datum": 0, "type": "quantitative"}},
        }
        for name, (low, high) in (("x", xs), ("y", ys))
        if low < 0 < high
    ]
    curve = {
        "data": {"values": rows},
        "mark": {"type": "line", "clip": True, "strokeWidth": 2.2},
        "encoding": lines,
    }
    return {"width": 380, "height": 340, "layer": [*axes, curve]}
