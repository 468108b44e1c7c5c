"""Figures that would be wrong or unreadable under their libraries' own defaults."""

import json
import re

import pytest
from helpers import RED

from chainofimages import DrawingError, Figure, Sight, Sketchpad
from chainofimages.languages import FunctionPlot, GeoShapes, Graphviz, VegaLite


def chart(table, mark, x, y, options=None, **more):
    spec = {"data": {"name": "t"}, "mark": mark, "encoding": {"x": x, "y": y}} | more
    return Sketchpad(data={"t": table}, **options or {}).add(Figure(json.dumps(spec), VegaLite()))


def labels(step):
    return re.findall(r">([^<>]+)</text", step.svg)


def red_runs(image):
    """How many stretches from left to right have anything red in them."""
    red = image.point(lambda value: 255 * (value < 150)).getchannel("G")
    black = image.point(lambda value: 255 * (value < 230)).getchannel("R")
    red.paste(0, mask=black)
    return len("".join(map(str, red.getprojection()[0])).replace("0", " ").split())


def test_a_few_marks_come_with_their_exact_values():
    table = {"shop": ["A", "B", "A"], "sold": [1234.5678, 2, 1]}
    step = chart(table, "bar", {"field": "shop"}, {"field": "sold", "aggregate": "sum"})
    assert "shop: A; Sum of sold: 1235.5678" in step.words
    days = {"day": [f"2024-01-{n:02}" for n in range(1, 32)] * 2, "n": list(range(62))}
    filtered = chart(
        days, "line", {"field": "day"}, {"field": "n"}, transform=[{"filter": "datum.n < 3"}]
    )
    assert filtered.words.endswith("day: 2024-01-03; n: 2")
    assert not chart(days, "point", {"field": "day"}, {"field": "n"}).words


def test_a_million_rows_are_aggregated():
    table = {"kind": ["a", "b"] * 500_000, "n": [1, 3] * 500_000}
    assert (
        "kind: b; Sum of n: 1500000"
        in chart(table, "bar", {"field": "kind"}, {"field": "n", "aggregate": "sum"}).words
    )


@pytest.mark.parametrize("count", [100, 30_000])
def test_a_lone_value_shows_and_a_gap_stays_open(count):
    values = [1.0] * count
    values[count * 4 // 10 : count * 6 // 10] = [None] * (count // 5)
    values[count // 2] = 9
    step = chart(
        {"v": values}, {"type": "line", "color": "red"}, {"field": "index"}, {"field": "v"}
    )
    assert red_runs(step.image) == 3


def test_years_stand_for_dates_and_other_numbers_are_refused():
    with pytest.raises(DrawingError, match="not temporal"):
        chart(
            {"when": [20160701], "n": [1]},
            "line",
            {"field": "when", "type": "temporal"},
            {"field": "n"},
        )
    times = [2016, 2018, 2021]
    step = chart(
        {"when": times, "n": [1, 2, 3]},
        "line",
        {"field": "when", "type": "temporal"},
        {"field": "n"},
    )
    assert {"2018", "2020"} <= set(labels(step))


def test_months_have_their_order():
    months = chart(
        {"m": ["March", "January", "April"], "n": [1, 2, 3]}, "bar", {"field": "m"}, {"field": "n"}
    )
    assert labels(months)[:3] == ["January", "March", "April"]


def test_bars_show_on_a_log_scale():
    y = {"field": "n", "scale": {"type": "log"}}
    assert (
        red_runs(
            chart(
                {"k": list("abc"), "n": [10, 700, 90_000]},
                {"type": "bar", "color": "red"},
                {"field": "k"},
                y,
            ).image
        )
        == 3
    )


def test_a_figure_is_as_large_as_its_labels_need():
    depots = {"name": [f"Depot {n}" for n in range(100, 170)], "n": list(range(70))}
    arguments = depots, "bar", {"field": "name"}, {"field": "n"}
    assert chart(*arguments).image.width > 70 * 13
    assert chart(*arguments, {"size": 448}).image.width == 448
    assert chart(*arguments, {"sight": Sight(max_side=800)}).image.width == 800
    with pytest.raises(DrawingError, match="fewer nodes"):
        Sketchpad().add(
            Figure(
                f"digraph {{ rankdir=LR; {' -> '.join(f'node{n}' for n in range(150))} }}",
                Graphviz(),
            )
        )


def test_a_stated_width_and_height_are_kept():
    image = chart(
        {"n": [1, 2]}, "area", {"field": "index"}, {"field": "n"}, width=800, height=200
    ).image
    assert 3 < image.width / image.height < 4


def test_dots_table_labels_and_fill_colour():
    source = 'digraph { a [label=<<table><tr><td>Orders</td></tr><tr><td port="k">a &amp; b</td></tr></table>>]; a:k -> b; b [style=filled, color=red] }'
    step = Sketchpad().add(Figure(source, Graphviz()))
    assert labels(step) == ["Orders", "a &amp; b", "b"]
    assert dict(map(reversed, step.image.getcolors(10**6)))[RED] > 5000


def test_a_shape_across_the_antimeridian_is_drawn_only_with_360_added():
    assert "180" in labels(Sketchpad().add(Figure("LINESTRING (176 -20, 183 -14)", GeoShapes())))
    with pytest.raises(DrawingError, match="antimeridian"):
        Sketchpad().add(Figure("POLYGON ((176 -20, -177 -20, -177 -14, 176 -20))", GeoShapes()))


def test_too_many_formulas_are_refused():
    with pytest.raises(DrawingError, match="at most 8 curves"):
        Sketchpad().add(Figure("y = x\n" * 100_000, FunctionPlot()))
