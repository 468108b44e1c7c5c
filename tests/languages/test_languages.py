import json
import re

import pytest
from helpers import SVG
from PIL import ImageChops

from chainofimages import Chain, ChainOfImages, DrawingError, Figure, Sketchpad
from chainofimages.languages import (
    ChessBoard,
    FunctionPlot,
    GeoShapes,
    Graphviz,
    TextGrid,
    VegaLite,
)
from chainofimages.testing import ScriptedVLM, check_language

SALES = {"sales": {"day": [1, 2, 3, 4], "sold": [3, 1, 4, 1], "shop": ["N", "S", "N", "S"]}}


def chart(y="sold", **more):
    encoding = {"x": {"field": "day"}, "y": {"field": y}, "color": {"field": "shop"}}
    return json.dumps({"data": {"name": "sales"}, "mark": "line", "encoding": encoding} | more)


def drawn(language, source, data=SALES):
    return Sketchpad(data=data).add(Figure(source, language()))


def labels(step):
    return re.findall(r">([^<>]+)</t(?:ext|span)>", step.svg)


@pytest.mark.parametrize(
    ("language", "source"),
    [
        (TextGrid, "#.#\n.#.\n<&>"),
        (VegaLite, chart()),
        (FunctionPlot, "y = sin(x)/x"),
        (Graphviz, "digraph { a -> b }"),
        (GeoShapes, "POLYGON ((0 0, 4 0, 4 3, 0 0))"),
        (ChessBoard, "4k3/8/8/8/8/8/4P3/4K3 w - - 0 1"),
    ],
)
def test_each_keeps_the_protocol(language, source):
    check_language(language(), source, data=SALES)
    assert drawn(language, source).language == language.name


@pytest.mark.parametrize(
    ("language", "source", "message"),
    [
        (VegaLite, chart("sould"), "'sould'.*sold"),
        (VegaLite, chart(data={"name": "sale"}), "'sale'.*sales"),
        (VegaLite, chart(transform=[{"filter": "datum.day > 99"}]), "empty|no rows|nothing"),
        (VegaLite, '{"mark": ', "JSON"),
        (FunctionPlot, "y = __import__('os').getcwd()", "__import__|read"),
        (FunctionPlot, "y = 9**9**9**9", "no value|nowhere|finite"),
        (Graphviz, "graph { a -> }", "parse DOT"),
        (GeoShapes, "POLYGON ((0 0, 1", "WKT|POLYGON"),
        (ChessBoard, "4k3/8/8 w", "FEN"),
        (TextGrid, "  \n ", "empty|no char"),
    ],
)
def test_a_bad_source_says_what_to_change(language, source, message):
    with pytest.raises(DrawingError, match=message):
        drawn(language, source)


def test_a_source_reaches_no_file_and_no_server(server, tmp_path):
    (tmp_path / "secret.csv").write_text("day,sold,shop\n1,2,hidden\n")
    for url in (f"{server.url}/files/picture.png", str(tmp_path / "secret.csv")):
        with pytest.raises(DrawingError, match=r"(?i)url"):
            drawn(VegaLite, chart(data={"url": url}))
        graph = drawn(Graphviz, f'graph {{ a [image="{url}", URL="{url}"] }}')
        assert "a" in labels(graph) and url not in graph.svg
    assert server.requests == []


def test_pictures_are_labelled():
    assert {"day", "sold", "N", "S"} <= set(labels(drawn(VegaLite, chart())))
    assert {"a", "b", "alone"} <= set(labels(drawn(Graphviz, "graph { a -- b; alone }")))
    assert "Park" in labels(drawn(GeoShapes, "Park: POLYGON ((0 0, 4 0, 4 3, 0 0))\nPOINT (1 2)"))


def test_a_lone_spike_survives_thinning():
    source = '{"data": {"name": "t"}, "mark": "line", "encoding": {"x": {"field": "index"}, "y": {"field": "value", "scale": {"domain": [0, 10]}}}}'
    flat, spiked = ([1.0] * 12_345 + [top] + [1.0] * 7_654 for top in (1.0, 9.0))
    steps = [drawn(VegaLite, source, {"t": values}) for values in (flat, spiked)]
    left, top, right, bottom = ImageChops.difference(*(step.image for step in steps)).getbbox()
    assert right - left < 8 and bottom - top > 150 and len(steps[1].svg) < 100_000


def test_a_pole_leaves_a_gap():
    def strokes(formula):
        paths = re.findall(r' d="([^"]{400,})"', drawn(FunctionPlot, formula).svg)
        return sum(path.count("M") for path in paths)

    assert (strokes("y = x^2"), strokes("y = 1/(x - 0.3)")) == (1, 2)


def test_a_prompted_model_is_taught_the_languages_and_told_of_the_table(tmp_path):
    vlm = ScriptedVLM(
        *(f"```vega-lite\n{chart(y, data={'name': 'big'})}\n```" for y in ("sould", "sold")),
        "Answer: N",
    )
    table = {name: column * 500 for name, column in SALES["sales"].items()}
    chain = ChainOfImages(vlm=vlm, languages=[VegaLite()]).run("Who leads?", data={"big": table})
    opening = vlm.calls[0][-1].text
    assert VegaLite.guide in opening and "2,000 rows" in opening and len(opening) < 2000
    assert "'sould'" in vlm.calls[1][-1].text and chain.answer == "N"
    chain.save(tmp_path / "a.chain")
    (step,) = Chain.load(tmp_path / "a.chain").steps
    assert (step.language, json.loads(step.source)["mark"]) == ("vega-lite", "line")


def test_the_check_fails_a_language_that_raises_the_wrong_error():
    class Brittle:
        name, guide = "brittle", "One number."

        def to_svg(self, source, *, data):
            return SVG.replace("20", str(int(source)))

    with pytest.raises(AssertionError, match="DrawingError"):
        check_language(Brittle(), "20")


@pytest.mark.parametrize("kind", ["temporal", "ordinal"])
@pytest.mark.parametrize(
    "test",
    [
        {"field": "day", "range": ["2024-03-02", "2024-03-04"]},
        {"and": [{"field": "day", "gte": "2024-03-02"}, {"field": "day", "lt": "2024-03-05"}]},
        "datum.day > '2024-03-01' && datum['day'] <= '2024-03-04'",
    ],
)
def test_a_filter_compares_dates_written_as_text(test, kind):
    table = {"day": [f"2024-03-0{n}" for n in range(1, 9)], "sold": list(range(101, 109))}
    encoding = {"x": {"field": "day", "type": kind}, "text": {"field": "sold"}}
    source = chart(mark="text", encoding=encoding, transform=[{"filter": test}])
    shown = labels(drawn(VegaLite, source, {"sales": table}))
    assert [text for text in shown if re.fullmatch(r"10\d", text)] == ["102", "103", "104"]
