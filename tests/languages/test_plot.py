"""Plots for school mathematics. The view is 370 units square, and y = 0 is not its top."""

import re

import pytest

from chainofimages import DrawingError, Figure, Sketchpad
from chainofimages.languages import FunctionPlot, TextGrid

VIEW = "\nx from -10 to 10\ny from -10 to 10"


def colour_at(source, x, y):
    step = Sketchpad().add(Figure(source + VIEW, FunctionPlot()))
    left, top, width, _ = map(float, re.search(r'viewBox="([^"]*)"', step.svg)[1].split())
    scale = step.image.width / width
    return step.image.getpixel((scale * (185 + 18.5 * x - left), scale * (185 - 18.5 * y - top)))


@pytest.mark.parametrize(
    ("source", "inked", "bare"),
    [
        ("y < 2x+1", (3, 5), (3, 9)),
        ("y >= 2x^2 - 4", (1, 1), (3, 7)),
        ("x^2 + y^2 = 25", (3, 4), (3, 3)),
        ("x^2 + y^2 > 25", (5, 5), (1, 1)),
        ("x = 3", (3, 7), (5, 7)),
        ("A (3, -7)", (3, -7), (3, 7)),
        ("h(t) = t + 2 for t > 0", (5, 7), (-5, -3)),
        ("y = 9 sin(30x°)", (3, 9), (3, -9)),
        ("y = 3 (x - 5)^(1/3)", (-3, -6), (-3, 7)),
        ("1/(x - 3) + y = 0", (3.5, -2), (3, 1)),
    ],
)
def test_each_kind_of_line_is_drawn_where_it_lies(source, inked, bare):
    assert colour_at(source, *inked)[0] < 220 and colour_at(source, *bare) == (255, 255, 255)


@pytest.mark.parametrize(
    "source", ["x^2 + y^2 = 4", "y = sqrt(4 - x^2)\ny = -sqrt(4 - x^2)\nequal axes"]
)
def test_a_circle_is_round(source):
    svg = FunctionPlot().to_svg(source, data={})
    curves = "".join(re.findall(r'<path d="([^"]*,[^"]*)"', svg))
    xs, ys = zip(
        *(map(float, pair) for pair in re.findall(r"([-\d.]+),([-\d.]+)", curves)), strict=True
    )
    assert max(xs) - min(xs) == pytest.approx(max(ys) - min(ys), rel=0.02)


@pytest.mark.parametrize(
    "source",
    [
        "y = x + k",
        "y = x^2 if x is even",
        "1 < y < x",
        "y = x for x > 1 or less",
        "y = x\nh(t) = t",
        "y = sin(x)\nx from 0° to 90°",
        "x^2 + y^2 = -1",
    ],
)
def test_a_line_that_is_not_read_whole_is_refused(source):
    with pytest.raises(DrawingError):
        FunctionPlot().to_svg(source, data={})


def test_a_table_of_words_stays_letters():
    assert "Ann" in TextGrid().to_svg(
        "      tea jam figs\nAnn    X   O   X\nBob    O   X   X", data={}
    )
