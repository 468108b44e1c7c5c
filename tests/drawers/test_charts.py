"""Which chart a question gets."""

import json

import pytest

from chainofimages.drawers._data.charts.chart_choice import plan_for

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


WEATHER = {
    "date": [f"{2012 + n // 30}-01-{1 + n % 30:02}" for n in range(90)],
    "weather": ["rain"] * 20 + ["sun"] * 70,
    "wind": [n % 7 for n in range(90)],
}


def captions(table, question):
    return [source.caption for source in plan_for(table, question, "t").sources]


def bars(source):
    return [tuple(row.values()) for row in json.loads(source.text)["data"]["values"]]


@pytest.mark.parametrize(
    ("table", "question", "shown"),
    [
        (CARS, "Does weight go up with horse power?", ["horse_power against weight"]),
        (CARS, "How many cars has each origin?", ["number of rows for each origin", "mean", "mean"]),
        (CARS, "Total weight for Japan?", ["mean of weight", "sum of weight", "lowest and highest"]),
        (CARS, "Which has most weight?", ["number of rows in each range", "for each name"]),
        (PRICES, "When did the price peak?", ["price along date, with a line for each symbol"]),
    ],
)  # fmt: skip
def test_the_named_columns_get_the_form_that_their_types_call_for(table, question, shown):
    found = captions(table, question)
    assert len(found) == len(shown)
    assert all(words in caption for words, caption in zip(shown, found, strict=True))


@pytest.mark.parametrize("question", ["Commonest weather in 2012?", "Weather, except in 2012?"])
def test_a_named_value_is_a_group_and_no_filter(question):
    counts = plan_for(WEATHER, question, "t").sources[0]
    assert bars(counts) == [
        ("2012 · rain", 20),
        ("2012 · sun", 10),
        ("2013 · sun", 30),
        ("2014 · sun", 30),
    ]
    assert "all 90 rows" in counts.caption and "leaves out the columns wind" in counts.caption


def test_a_long_chart_keeps_both_its_ends_and_what_is_named():
    (source,) = plan_for(CARS, "Has car 7 more weight than the others?", "t").sources
    weights = sorted(CARS["weight"], reverse=True)
    assert [weight for _, weight in bars(source) if weight in weights[:15]] == weights[:15]
    assert bars(source)[-1][1] == weights[-1] and "car 7" in dict(bars(source))
    assert "but the 15 highest and the 15 lowest" in source.caption


def test_no_chart_is_drawn_where_it_would_hide_what_is_asked_for():
    table = {
        "land": [f"land {n % 60}" for n in range(300)],
        "year": [2000 + n // 60 for n in range(300)],
        "gdp": [n * 37 % 101 for n in range(300)],
    }
    assert "No one chart" in plan_for(table, "Which land had most gdp in 2003?", "t").refusal


def test_an_overview_says_what_it_leaves_out():
    plan = plan_for(CARS, "Anything odd?", "t")
    assert "the column 'origin'" in plan.left_out and '"line"' not in "".join(
        source.text for source in plan.sources
    )


def test_two_measures_of_things_that_merely_have_a_year_are_scattered():
    table = CARS | {"year": [1970 + n // 10 for n in range(90)]}
    (source,) = plan_for(table, "Do cars with more horse power have less weight?").sources
    assert "circle" in str(json.loads(source.text)["mark"])


def test_an_ordinary_word_names_no_code():
    table = {"code": ["ARE", "ATS", *(f"X{n}" for n in range(88))], "weight": CARS["weight"]}
    assert "question names" not in captions(table, "Are they at a weight above 1000?")[-1]
    assert "question names" in captions(table, "What is the weight of ARE?")[-1]
