"""`DataDrawer`, and the tables that `data=` takes."""

import inspect
import json
import re
import sys

import pandas
import polars
import pytest

from chainofimages import ChainOfImages, ChainOfImagesError, Restatement, Sketchpad
from chainofimages.drawers import DataDrawer
from chainofimages.testing import ScriptedDrawer, ScriptedVLM

SERIES = ", ".join(str(100 + n % 7) for n in range(80))
CLEAN = {"city": ["Århus", "Köln"], "rain": [1.5, 1200.25], "day": ["2024-01-31", "2024-02-01"]}


def ask(question, data=None, **options):
    vlm = ScriptedVLM("Answer: 1")
    chain = ChainOfImages(drawer=DataDrawer(**options), vlm=vlm).run(question, data=data)
    return chain, vlm.calls[0][-1].text


@pytest.mark.parametrize(
    ("language", "question"),
    [
        ("grid", "#  # ###\n#  #  #\n####  #\n#  #  #\n#  # ###\nWhat does it say?"),
        ("grid", "Which animal?\n```\n /\\_/\\\n( o.o )\n > ^ <\n```"),
        ("vega-lite", f"Is there an outlier in [{SERIES}]?"),
        ("vega-lite", "Any trend?\n" + "\n".join(str(n * 1.5) for n in range(30))),
        ("vega-lite", "| year | sales |\n|---|---|\n| 2020 | 5 |\n| 2021 | 7 |\n| 2022 | 4 |\nBest year?"),
        ("vega-lite", "year,sales\n2020,5\n2021,7\n2022,4\n2023,9\nBest year?"),
        ("dot", "The edges are (0, 1), (1, 2), (2, 3), (3, 0). Is there a cycle in the graph?"),
        ("dot", "a -> b\nb -> c\nc -> a\nIs it cyclic?"),
        ("dot", "Is the graph with adjacency matrix [[0, 1, 1], [1, 0, 0], [1, 0, 0]] connected?"),
        ("vega-lite", "Plot this\nname,value\na,1\nb,2\nc,5\nreturn the largest name"),
        ("plot", "Is $f(x) = x^3 - 2x$ even or odd?"),
        ("plot", "y = x² − 4x + 3\nWhere is its minimum?"),
        ("geo", "Does POLYGON ((0 0, 2 0, 2 2, 0 0)) contain POINT (1 0.5)?"),
        ("geo", 'How long is {"type": "LineString", "coordinates": [[0, 0], [3, 4]]}?'),
        ("fen", "Who is better in 4k3/8/8/8/8/8/4P3/4K3 w - - 0 1?"),
        (None, 'What does <path d="M 10,10 L 50,10 L 30,40 Z"/> draw?'),
    ],
)  # fmt: skip
def test_each_kind_of_data_gets_one_picture(language, question):
    chain, asked = ask(question)
    assert [step.language for step in chain.steps] in ([language], [language or "svg"])
    assert question.strip() in asked and not chain.warnings


@pytest.mark.parametrize(
    "question",
    [
        "In 1914, 3 of the 12 ships left at 6.30. Why?",
        "Shopping:\n- milk\n- eggs\n- tea\nWhat is missing?",
        f"What does this do?\n{inspect.getsource(json.load)}",
        "for (int i = 0; i < n; i++) {\n    x = a[i] * 2;\n    p->next = q;\n}\nAny bug?",
    ],
    ids=["prose", "list", "python", "c"],
)
def test_prose_and_code_are_simply_asked(question):
    chain, asked = ask(question)
    assert (chain.steps, chain.warnings, chain.answer) == (
        (),
        (),
        "1",
    ) and question.strip() in asked


def test_the_picture_can_take_the_numbers_place():
    chain, asked = ask(f"Is there an outlier in [{SERIES}]?", keep_text=False)
    assert "101, 102" not in asked and "picture 1" in asked and SERIES in chain.question
    _, asked = ask("Any outlier?", {"load": list(range(7000, 9000))})
    assert "2,000 rows" in asked and "8123" not in asked
    assert "7003" in ask("Any outlier?", {"load": list(range(7000, 7010))})[1]


@pytest.mark.parametrize("graph", ["{'a': ['b'], 'b': ['c'], 'c': []}", "[(0, 1), (1, 2)]"])
def test_the_picture_takes_the_place_of_a_graphs_brackets_too(graph):
    _, asked = ask(f"The graph is {graph}. Is there a cycle?", keep_text=False)
    assert "The graph is [a graph, shown in picture 1]. Is there a cycle?" in asked


def test_data_that_cannot_be_drawn_stays_as_text_with_a_warning(monkeypatch):
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    chain, asked = ask(f"Is there an outlier in [{SERIES}]?", keep_text=False)
    assert not chain.steps and SERIES in asked and "charts" in chain.warnings[0]


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        [dict(zip(CLEAN, row, strict=True)) for row in zip(*CLEAN.values(), strict=True)],
        pandas.DataFrame(CLEAN).set_index("city"),
        polars.DataFrame(CLEAN).with_columns(polars.col("day").str.to_date()),
    ],
    ids=["columns", "rows", "pandas", "polars"],
)
def test_a_table_however_it_is_held(table):
    assert Sketchpad(data={"t": table}).data["t"] == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        "city,rain,day\nÅrhus,1.5,2024-01-31\nKöln,1200.25,2024-02-01",
        '\ufeffcity,rain,day\r\n"Århus",1.5,2024-01-31\r\nKöln,"1,200.25",2024-02-01\r\n\r\n',
        "city;rain;day\nÅrhus;1,5;31.01.2024\nKöln;1.200,25;01.02.2024\n;;\n",
        "Rain by city\n\ncity\train\tday\nÅrhus\t1.5\t2024-01-31\nKöln\t1200.25\t2024-02-01\n",
        "sep=;\ncity; rain; day\nÅrhus; 1.5; 2024-01-31\nKöln; 1200.25; 2024-02-01\n",
    ],
)
def test_a_csv_file_however_it_is_saved(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert Sketchpad(data={"t": tmp_path / "t.csv"}).data["t"] == CLEAN


@pytest.mark.parametrize(
    ("table", "message"),
    [({"a": [1], "b": [1, 2]}, "differ in length"), ([], "no rows"), (7, "must be a list")],
)
def test_a_bad_table_is_named(table, message):
    with pytest.raises(ChainOfImagesError, match=f"'t'.*{message}"):
        Sketchpad(data={"t": table})


@pytest.mark.parametrize(
    ("question", "edges"),
    [
        ("New York -> Los Angeles\nLos Angeles -> Reno\nReno -> New York\nA loop?", "New York>Los Angeles,Los Angeles>Reno,Reno>New York"),
        ("Flights: Paris -> Rome, Rome -> Oslo, Oslo -> Paris", "Paris>Rome,Rome>Oslo,Oslo>Paris"),
        ("Dependencies:\napi -> auth, db\nauth -> db, cache\njob -> db", "api>auth,api>db,auth>db,auth>cache,job>db"),
        ("auth-api -> user-db, web-app -> auth-api, web-app -> user-db", "auth-api>user-db,web-app>auth-api,web-app>user-db"),
        ("Edges: A -- B (5), B -- C (3), A -- C (10). Shortest way?", "A>B5,B>C3,A>C10"),
    ],
)  # fmt: skip
def test_a_graph_keeps_its_names_edges_and_weights(question, edges):
    chain, _ = ask(question)
    drawn = re.findall(r'"(.+?)" -[->] "(.+?)"(?: \[label="(.+?)")?', chain.steps[0].source)
    assert ",".join(f"{a}>{b}{weight}" for a, b, weight in drawn) == edges and not chain.warnings


def test_what_a_picture_leaves_out_is_told_to_the_user_and_the_model():
    table = {"day": list(range(90)), "wind": [5] * 90, "rain": ["<0.1", *"12" * 44, "2"]}
    chain, asked = ask("Wettest day?", {"t": table})
    assert "'<0.1' is not a number" in chain.warnings[0] and "leaves out the columns rain" in asked


def test_a_formula_keeps_the_domain_on_its_line():
    chain, _ = ask("f(x) = sin(x)/x for 0 < x < 20\nHow many roots has it?")
    assert chain.steps[0].source == "f(x) = sin(x)/x for 0 < x < 20"


@pytest.mark.parametrize(
    "question",
    [
        "The curve y = x^2 + 1 meets a line. Where?",
        "Let $y = x^2 + 4kx + 1$. Find $k$.",
        r"Suppose $(x-1) \cdot p(x) = x^2 - 1$. Find $p(3)$.",
        r"Let $g(x) = \log(x + 2)$. Is it rising?",
        r"Let $g(x) = x^2$ for $x \ge 3$. What is its least value?",
        "Solve\n\\begin{cases}\n2a + b - c &= 1, \\\\\na - b + c &= 4, \\\\\na + b + c &= 9.\n\\end{cases}",
        "[asy]\ndraw((0,0)--(1,0));\ndraw((1,0)--(1,1));\ndraw((1,1)--(0,0));\n[/asy]\nFind the area.",
    ],
)
def test_mathematics_that_is_not_understood_whole_is_not_drawn(question):
    assert not ask(question)[0].steps


def test_it_starts_from_an_earlier_drawers_restatement():
    vlm = ScriptedVLM("Answer: 3")
    drawers = [ScriptedDrawer(Restatement("What is the peak for [patient]?")), DataDrawer()]
    ChainOfImages(drawer=drawers, vlm=vlm).run("What is the peak for Bo Li?", data={"t": [1, 3, 2]})
    sent = vlm.calls[0][-1].text
    assert "[patient]" in sent and "Bo Li" not in sent
