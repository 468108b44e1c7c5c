import random
import subprocess
import sys
from dataclasses import replace

import pytest
from helpers import CROSSING

from chainofimages import ChainOfImages, ChainOfImagesError
from chainofimages._cli import main
from chainofimages._tasks.geometry import transcripts
from chainofimages._tasks.geometry.drawer import GeometryDrawer
from chainofimages._tasks.geometry.parse import parse
from chainofimages._tasks.geometry.review import review
from chainofimages._tasks.geometry.shapes import Shape, wording
from chainofimages.testing import BlankRasterizer, check_drawer

ASK = " How many intersection points are there?"


@pytest.fixture(scope="module")
def system():
    return ChainOfImages.from_pretrained("geometry")


@pytest.mark.parametrize(
    "text",
    [
        "There is a circle centered at (-1.5, 0.5) with radius 2.0.",
        "there is a circle with radius two, centred at ( −1.5 ,.5 )",
        "With radius 2, there is a CIRCLE\r\nat [-3/2; 1/2].",
        "\ufeff1. Circle C1: r=2e0, center O(–1½, +0.50)\n",
        "A circle has its centre at (-1,5; 0,5). Its diameter is 4.",
        "- a circle of radius\u00a02,0 around (y = 0.5, x = - 1.5).",
        r"The circle has center \((-1.5, 0.5)\). The radius is 2.",
        "A circle at （－１.５，０.５） with a radius of 2 units.",
    ],
)
def test_a_circle_however_it_is_typed(text):
    assert parse(text + ASK) == [Shape(((-1.5, 0.5),), 2)]


def test_several_shapes_in_one_sentence():
    text = "Draw triangle ABC with vertices (0,0), (4,0), (0,3) and (0,0), and a line-segment from the origin to (1,000.5; 2)."
    assert parse(text + ASK) == [Shape(((0, 0), (4, 0), (0, 3))), Shape(((0, 0), (1000.5, 2)))]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("There is an oval centered at (0, 0) with radius 1.", "oval"),
        ("There is a star.", "star"),
        ("There is an endless line from (0, 0) to (1, 0).", "endless"),
        (
            "A circle at (0, 0) with radius 2 cm. A circle at (3, 0) with radius 20 mm.",
            "mixes units",
        ),
        ("There is a half circle at (0, 0) with radius 1.", "half"),
        ("There is a line through (0, 0) and (1, 1).", "through"),
        ("There is a polygon with (0,0), (1,1), (2,0) and a point at (5, 5).", "a point"),
        ("There is a circle centered at (0, 0).", "circle"),
        ("There is a circle at (0, 0) with radius -1.", "circle"),
        ("There is a circle at (0, 0) with radius √2.", "√"),
        ("There is a circle at (0, 0) with radius 2².", "²"),
        ("There is a circle at (0, 0) with radius 1,500.", "ambiguous"),
        ("There is a circle at (0, 0, 1) with radius 1.", "0, 0, 1"),
        ("There is a triangle with vertices (0, 0) and (1, 1).", "triangle"),
        ("There are circles at (0, 0) and (1, 1) with radius 1.", "circles"),
        ("There is a segment from (1e99, 0) to (1, 1).", "1e99"),
        ("From (0, 0) to (1, 1).", "No shape"),
        ("x" * 200_001, "at most"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_not_understood_is_named(text, named):
    with pytest.raises(ChainOfImagesError, match=named):
        parse(f"There is a segment from (0, 0) to (1, 1). {text}{ASK}")


@pytest.mark.parametrize(
    "asked",
    [
        "How many shapes are there?",
        "Where do they intersect?",
        "How many shapes intersect?",
        "Calculate the intersection points.",
        "How many times do the first and second shapes cross?",
        "How many times does the circle cross?",
    ],
)
def test_another_question_is_not_answered_as_this_one(asked):
    with pytest.raises(ChainOfImagesError, match=r"[Tt]his task"):
        parse(CROSSING.replace(ASK, f" {asked}"))


def test_a_rectangles_corners_may_come_in_any_order():
    (shape,) = parse("Rectangle 1: corners (0,0), (4,0), (0,3), (4,3).")
    assert shape.points == ((0, 0), (4, 0), (4, 3), (0, 3))


def test_generated_questions_read_back():
    for seed in range(50):
        shapes, _ = transcripts.labelled(random.Random(seed), 4)
        assert parse(wording(shapes)) == shapes


def test_a_point_on_three_shapes_is_labelled_once():
    lines = [Shape(((-1, -y), (1, y))) for y in (0, 1, -1)]
    assert list(map(len, transcripts.new_crossings([*lines, Shape(((0, 1),), 1)]))) == [
        0,
        1,
        0,
        2,
    ]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("A circle at (0, 0) with radius 1.", "0"),
        ("A circle at (0, 0) with radius 1. A circle at (0, 0) with radius 2.", "0"),
        (
            "A circle at (0, 0) with radius 2. A square with corners (-1.6,-1.6) (1.6,-1.6) (1.6,1.6) (-1.6,1.6).",
            "8",
        ),
        (
            "A circle at (5e8, 0) with radius 3. A segment from (499999990, 1) to (500000010, 2).",
            "2",
        ),
        ("A circle at (0, 0) with radius 2e-6. A segment from (0, 0) to (3e-6, 1e-6).", "1"),
        ("A circle at (0, 0) with radius 2. A segment from (-3, 2) to (3, 2).", "1"),
        ("A segment from (0, 0) to (4, 0). A segment from (2, 0) to (3, 3).", "1"),
        # A corner that passes an outline by less than a pixel, and one that stops as short of it.
        (
            "A polygon with vertices (3.2, 1.2), (-0.6, 2.7), (-3.9, 1.5), (-2.1, -2.8), (1.6, -1.6). A polygon with vertices (-2.7, -2.5), (2.5, -3.5), (3.1, 3.1), (-2.4, 2.5).",
            "8",
        ),
        (
            "A circle at (0.2, -1) with radius 3. A polygon with vertices (-1.6, 3), (-2.5, -2.3), (2.5, -4), (4.4, 0.4).",
            "4",
        ),
    ],
)
def test_the_count_is_read_from_the_pictures(system, rasterizer, text, answer):
    assert replace(system, rasterizer=rasterizer).run(text + ASK).answer == answer


@pytest.mark.parametrize(("end", "answer"), [(0.004, "0"), (-0.004, "1")])
def test_a_close_up_settles_a_near_miss(system, end, answer):
    chain = system.run(
        f"A segment from (-5, -1) to (5, 1). A segment from (-1, 4) to (0, {end}).{ASK}"
    )
    region = chain.steps[2].region
    assert chain.answer == answer and region.left < 0.5 < region.right < region.left + 0.3


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("A segment from (-3, 0) to (3, 0). A segment from (0, -3) to (0, 3). A segment from (-2, -2) to (2, 2).", "1"),
        ("A segment from (-2, 1) to (4, -2). A segment from (0, -1) to (0, 3). A circle at (2, 0) with radius 2.", "2"),
        ("A circle at (0, 0) with radius 3. A segment from (-3, -3) to (4, -3).", "1"),
        ("A circle at (0, 0) with radius 3. A circle at (0, 2) with radius 1.", "1"),
        ("A circle at (0, 0) with radius 1. A circle at (3, 0) with radius 2.", "1"),
        ("A segment from (-3, 1) to (3, 1). A segment from (1, 1) to (2, 4).", "1"),
        ("A circle at (1, 1) with radius 1. A square with corners (0, 0), (2, 0), (2, 2), (0, 2).", "4"),
    ],
)  # fmt: skip
def test_exact_touches_count_once(system, text, answer):
    assert system.run(text + ASK).answer == answer


@pytest.mark.parametrize(
    "text",
    [
        "A segment from (-3, 0) to (2, 1). A segment from (-3, 0) to (7, 2).",
        "A circle at (1, 1) with radius 2. A circle at (1, 1) with radius 2.",
    ],
)
def test_outlines_that_share_a_stretch_have_no_count(system, text):
    chain = system.run(text + ASK)
    assert chain.answer is None and "share a stretch" in chain.warnings[-1]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("A circle at (0, 0) with radius 1. A segment from (-200, 0) to (200, 0).", "2"),
        ("A circle at (1000, 0) with radius 0.5. A circle at (0, 0) with radius 1000.", "2"),
        (
            "A triangle with vertices (70, 49), (72, 49), (71, 52). A segment from (-300, 50) to (300, 50).",
            "2",
        ),
    ],
)
def test_a_small_shape_is_counted_in_a_close_up(system, text, answer):
    chain = system.run(text + ASK)
    assert chain.answer == answer and any(step.region for step in chain.steps)


def test_a_paraphrase_is_answered(system):
    chain = system.run(
        "Imagine a lovely ring of radius 2 cm about the origin. A rod goes from (-3, 1) to (3, 1). "
        "In how many places do they meet?"
    )
    assert (chain.answer, chain.warnings) == ("2", ())


@pytest.mark.parametrize(
    ("question", "drawn", "cause"),
    [
        (CROSSING, '<polyline points="-3,0.4 3,0.9"/><circle cx="0" cy="0" r="2.5"/>', "differs"),
        ("A pond 4 m across is at (0, 0). A path joins (-3, 0) and (3, 0).", '<circle cx="0" cy="0" r="4"/><polyline points="-3,0 3,0"/>', "does not give"),
        ("A pond of radius 2 is at (0, 0). A path joins (-3, 0) and (3, 0).", '<circle cx="0" cy="0" r="2"/>', "leaves out the point"),
        ("A pond of radius 2 is at (0, 0). An endless path joins (-3, 0) and (3, 0).", '<circle cx="0" cy="0" r="2"/><polyline points="-3,0 3,0"/>', "endless"),
        ("A pond has (x + 1)² + (y + 2)² = 4. A path joins (-3, 0) and (3, 0).", '<circle cx="1" cy="2" r="2"/><polyline points="-3,0 3,0"/>', "cannot show"),
    ],
)  # fmt: skip
def test_a_models_drawing_must_follow_from_the_question(question, drawn, cause):
    withheld = review(question, f"{drawn}<!--Answer: 2-->")
    assert cause in withheld.reason and withheld.false_pictures


def test_a_check_withholds_a_wrong_count_and_never_gives_one():
    question = "A pond 4 m across is at (0, 0). A path joins (-3, 0) and (3, 0)."
    drawn = '<circle cx="0" cy="0" r="2"/><polyline points="3,0 -3,0"/>'
    assert review(question, f"{drawn}<!--Answer: 2-->") is None
    withheld = review(question, f"{drawn}<!--Answer: 3-->")
    assert not withheld.false_pictures and "2" not in withheld.reason


def test_blank_pictures_carry_no_answer(system):
    chain = system.run(CROSSING)
    assert (chain.answer, len(chain.steps), chain.warnings) == ("2", 2, ())
    assert replace(system, rasterizer=BlankRasterizer()).run(CROSSING).answer is None
    check_drawer(system.drawer, CROSSING)


def test_answering_needs_no_torch():
    code = (
        "import sys; sys.modules.update(shapely=None, torch=None); import chainofimages as c;"
        f"print(c.ChainOfImages.from_pretrained('geometry').run({CROSSING!r}).answer);"
        "print(c.ChainOfImages.from_pretrained('chess').run('1. f3 e5 2. g4').answer)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "2\nQh4#\n"


def test_the_training_command_writes_weights_that_load(tmp_path):
    out = tmp_path / "reader.safetensors"
    assert main(["train", "geometry-reader", "--out", str(out), "--minutes", "0.01"]) == 0
    drawer = GeometryDrawer(weights=out, close_ups=False)
    assert len(ChainOfImages(drawer=drawer, size=64).run(CROSSING).steps) == 2
    assert repr(drawer) != repr(GeometryDrawer(close_ups=False))


def test_training_replaces_no_file_of_the_users(tmp_path, capsys):
    (out := tmp_path / "mine.safetensors").write_text("mine")
    assert main(["train", "geometry-reader", "--out", str(out)]) == 1
    assert "mine.safetensors" in capsys.readouterr().err and out.read_text() == "mine"
