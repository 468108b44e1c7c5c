"""Plots for school mathematics: functions, implicit curves, inequalities and points."""

from collections.abc import Mapping
from dataclasses import dataclass

from chainofimages._core.values import Table
from chainofimages._runtime.extras import require
from chainofimages.languages._plot.axes import draw
from chainofimages.languages._shared import in_worker


@dataclass(frozen=True)
class FunctionPlot:
    """Functions, equations, inequalities and points, one a line. Needs the `charts` extra."""

    name = "plot"
    guide = (
        'One thing a line: a function, as in "y = sin(x°)" or "h(t) = 20t - 5t^2 for t > 0"; an '
        'equation, as in "x^2 + y^2 = 1" or "x = 2"; an inequality to shade, as in "y < 2x + 1"; '
        'or a point, as in "A (1, 2)". A line such as "x from -10 to 10" sets the view, and "equal '
        'axes" gives both one scale.'
    )

    def __post_init__(self) -> None:
        require("charts", "contourpy")

    def to_svg(self, source: str, /, *, data: Mapping[str, Table]) -> str:
        """Curves have gaps at their poles and jumps. By default x runs from -5 to 5."""
        return in_worker(draw, source)
