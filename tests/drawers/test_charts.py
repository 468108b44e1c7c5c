"""Which chart a question gets."""

import json

import pytest

from chainofimages.drawers._data.finders.charts.choosing import plan_for

CARS = {
    "name": [f"car {n}" for n in range(90)],
    "origin": ["Japan", "Europe", "USA"] * 30,
    "horse_power": [50 + n * 37 % 100 for n in range(90)],
    "weight": [900 + n * 53 % 700 for n in range(90)],
}
PRICES = {
    "symbol": ["AAA", "BBB"] * 12,
    "date": [f"2020-{1 + n // 2:02}-01" for n in range(24)],
    "price": [10 + n * 7 % 11 for n in range(24)],
}


@pytest.mark.parametrize(
    ("table", "question", "mark", "fields"),
    [
        (
            CARS,
            "Does weight go up with horse power?",
            "circle",
            {"x": "weight", "y": "horse_power"},
        ),
        (
            CARS,
            "Which origin has the highest average weight?",
            "bar",
            {"y": "origin", "x": "mean weight"},
        ),
        (CARS, "What is the total weight for Japan?", "bar", {"y": "origin", "x": "sum weight"}),
        (CARS, "How many cars has each origin?", "bar", {"y": "origin", "x": "count"}),
        (CARS, "When is the weight highest?", "bar", {"x": "weight", "y": "count"}),
        (
            PRICES,
            "When did the price peak?",
            "line",
            {"x": "date", "y": "price", "color": "symbol"},
        ),
    ],
)
def test_the_named_columns_get_the_form_that_their_types_call_for(table, question, mark, fields):
    (source,) = plan_for(table, question, "t").sources
    spec = json.loads(source.text)
    assert mark in (spec["mark"], isinstance(spec["mark"], dict) and spec["mark"]["type"])
    shown = {
        key: f"{c.get('aggregate', '')} {c.get('field', '')}".strip()
        for key, c in spec["encoding"].items()
    }
    assert shown == fields


def test_an_overview_says_what_it_leaves_out():
    plan = plan_for(CARS, "Anything odd?", "t")
    assert plan.left_out == ["the column 'name'"] and '"line"' not in "".join(
        source.text for source in plan.sources
    )


def test_two_measures_of_things_that_merely_have_a_year_are_scattered():
    table = CARS | {"year": [1970 + n // 10 for n in range(90)]}
    (source,) = plan_for(table, "Do cars with more horse power have less weight?").sources
    assert "circle" in str(json.loads(source.text)["mark"])


def test_an_ordinary_word_names_no_code():
    table = {"code": ["ARE", "ATS", *(f"X{n}" for n in range(88))], "weight": CARS["weight"]}
    assert not plan_for(table, "Are they at a weight above 1000?").left_out
    assert plan_for(table, "What is the weight of ARE?").left_out
