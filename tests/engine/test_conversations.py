"""What each model sees, what it is offered, and what stays from one question to the next."""

import asyncio
import json

import pytest
from helpers import MARK, OPEN, RED, SVG, Drawer, drawn, middle, scan
from PIL import Image
from servers import KEY, opened

from chainofimages import (
    Chain,
    ChainOfImages,
    DrawingError,
    LimitError,
    Message,
    Scene,
    Sight,
    Sketchpad,
)
from chainofimages.drawers import DataDrawer, PromptedDrawer
from chainofimages.testing import ScriptedDrawer, ScriptedVLM, StandInImaginer
from chainofimages.vlms import AnthropicChat, OpenAIChat

NAMED = SVG.replace("<circle", '<circle id="dot"')


@pytest.mark.parametrize(
    ("boxes", "request_"),
    [
        ("pixels", "Close-up: 748, 373, 752, 377"),
        ("thousandths", "Close-up: left=748, top=746, right=752, bottom=754"),
        (
            "thousandths",
            '<tool_call>{"name": "image_zoom_in_tool", "arguments": {"bbox_2d": [748, 746, 752, 754]}}</tool_call>',
        ),
        ("fractions", '{"box_2d": [746, 748, 754, 752]}'),
        ("pixels", "Close-up: 0.748, 0.746, 0.752, 0.754"),
    ],
)
def test_a_box_lands_where_the_model_saw_it(boxes, request_):
    vlm = ScriptedVLM(request_, "Answer: red")
    chain = ChainOfImages(vlm=vlm, sight=Sight(boxes=boxes, max_side=1000)).run(
        "Colour?", images=[scan()]
    )
    first = vlm.calls[0][-1]
    assert (
        first.images[0].size == (1000, 500) and "1000 × 500" in first.text and boxes in first.text
    )
    assert (middle(chain.steps[0].image), chain.answer) == (RED, "red")


def test_a_box_is_the_answer_only_if_one_was_asked_for():
    box = '{"bbox_2d": [1, 2, 30, 40]}'
    chain = ChainOfImages(vlm=ScriptedVLM(box)).run(
        "Give the speck's bounding box.", images=[scan()]
    )
    assert (chain.answer, chain.steps) == (box, ())
    assert ChainOfImages(vlm=ScriptedVLM(box)).run("What is there?", images=[scan()]).answer is None


def test_a_box_with_two_readings_gets_advice():
    result = Sketchpad(images=[scan()]).serve(
        "zoom", {"left": 100, "top": 100, "right": 600, "bottom": 600}
    )
    assert result.refused and "fractions" in result.text


def test_each_service_gets_sizes_that_its_models_take(server):
    photo = Image.new("RGB", (4000, 3000), RED)
    assert (
        OpenAIChat("m").sight.boxes == "thousandths" and AnthropicChat("m").sight.boxes == "pixels"
    )
    assert OpenAIChat("m", base_url="https://example.com/v1").sight.boxes == "fractions"
    server.answer = lambda text, images: f"Answer: {images[0].width} × {images[0].height}"
    chain = ChainOfImages(vlm=AnthropicChat("m", base_url=server.url, api_key=KEY)).run(
        "Size?", images=[photo]
    )
    assert (
        chain.answer in json.dumps(server.requests[0].body, ensure_ascii=False)
        and chain.images[0].width == 4000
    )
    url = chain.to_messages()[0]["content"][1]["image_url"]["url"]
    assert opened(url.partition(",")[2]).width <= 2048


def test_only_a_first_question_with_nothing_else_must_be_drawn():
    vlm = ScriptedVLM(SVG, "Answer: 1", "You are welcome.")
    system = ChainOfImages(vlm=vlm, size=32)
    second = system.run("Thanks!", history=system.run("How many dots?"))
    assert (
        "Before you answer, draw" in vlm.calls[0][-1].text
        and "Before you answer" not in vlm.calls[2][-1].text
    )
    assert (second.answer, second.steps, second.warnings) == ("You are welcome.", (), ())


def test_an_earlier_chains_pictures_can_be_edited_and_zoomed(tmp_path):
    edit = '```edit dot\n<circle cx="50" cy="50" r="20" fill="blue"/>\n```'
    vlm = ScriptedVLM(
        NAMED,
        "Answer: 1",
        edit,
        "Close-up of attachment:0: 0.748, 0.746, 0.752, 0.754",
        "Answer: 2",
    )
    system = ChainOfImages(vlm=vlm, size=32)
    system.run("First?", images=[scan()], data={"t": [1, 2]}).save(tmp_path / "a.chain")
    second = system.run("Second?", history=Chain.load(tmp_path / "a.chain"))
    assert [middle(step.image) for step in second.steps] == [
        (0, 0, 255),
        RED,
    ] and "t" in second.data
    assert list(second.messages) == [*vlm.calls[-1], Message("assistant", "Answer: 2")]


def test_the_history_grows_no_faster_than_the_turns():
    system, chain = (
        ChainOfImages(drawer=ScriptedDrawer(SVG), vlm=ScriptedVLM("Answer: 1"), size=8),
        (),
    )
    for turn in range(1, 6):
        chain = system.run("Again?", history=chain)
        assert (len(chain.messages), sum(len(message.images) for message in chain.messages)) == (
            2 * turn,
            turn,
        )


def test_a_model_zooms_on_another_drawers_chart_and_is_asked_once():
    vlm = ScriptedVLM("Close-up: 0.5, 0, 1, 1", "Answer: 7")
    chain = ChainOfImages(drawer=[DataDrawer(), PromptedDrawer(vlm)], vlm=vlm).run(
        "Peak?", data={"t": [1, 7, 2]}
    )
    assert (chain.answer, chain.steps[1].region.step, len(vlm.calls)) == ("7", 0, 2)


def test_the_budget_is_checked_before_a_request_is_sent():
    vlm = ScriptedVLM("Answer: 1")
    with pytest.raises(LimitError, match="not sent"):
        ChainOfImages(vlm=vlm, max_tokens=1000).run(
            "And?", history=[Message("user", "word " * 5000)]
        )
    with pytest.raises(LimitError, match="history"):
        ChainOfImages(vlm=vlm).run("And?", history=[Message("user", "x" * 2_000_001)])
    assert not vlm.calls


def test_cue_and_keep_pictures_say_what_the_reader_gets():
    vlm = ScriptedVLM("Answer: 1")
    drawn(
        OPEN,
        *[f'<rect width="9" height="9"/>{MARK}'] * 5,
        "</svg>",
        vlm=vlm,
        cue="Look.",
        keep_pictures=1,
    )
    caption, _, question = vlm.calls[0][-1].parts
    assert caption.startswith("Picture 5") and question == "Where?\nLook."


def test_context_reaches_the_drawer_and_nothing_else():
    plan, vlm = {"colour": ["red"], "secret": "hunter2"}, ScriptedVLM("Answer: 1")
    drawer = Drawer(lambda canvas: [SVG] if canvas.context is plan else [])
    chain = ChainOfImages(drawer=drawer, vlm=vlm).run("Where?", context=plan)
    assert chain.steps and "hunter2" not in json.dumps(chain.to_dict()) + vlm.calls[0][-1].text


def test_a_reader_gets_no_damaged_picture_and_the_drawer_may_try_again():
    def draw(canvas):
        try:
            yield SVG.replace('r="20"', 'r="20"/><path d="M1 1L9 x"')
        except DrawingError:
            yield SVG

    chain = ChainOfImages(drawer=Drawer(draw), vlm=ScriptedVLM("Answer: 1")).run("Where?")
    assert [step.faults for step in chain.steps] == [()]
    only_rendered = drawn(SVG.replace("</svg>", '<path d="M1 1'))
    assert only_rendered.steps[0].faults
    with pytest.raises(DrawingError, match="damaged"):
        only_rendered.to_messages()


@pytest.mark.parametrize(
    "plan", ["Let me zoom in on the corner.", "I will now draw the second circle."]
)
def test_a_model_that_may_have_only_planned_is_asked_once(plan):
    assert ChainOfImages(vlm=ScriptedVLM(SVG, plan, "Answer: 3")).run("How many?").answer == "3"
    insisting = ScriptedVLM(SVG, plan)
    assert ChainOfImages(vlm=insisting).run("What does the note say?").answer == plan
    assert len(insisting.calls) == 3 and "repeat" in insisting.calls[-1][-1].text
    reading = ScriptedVLM(plan, "Sorry.")
    assert drawn(SVG, vlm=reading).answer == plan and len(reading.calls) == 1


@pytest.mark.parametrize(
    ("question", "history", "scene"),
    [
        (
            "Name tags hang from the ceiling. Name the place.",
            [],
            "Name tags hang from the ceiling.",
        ),
        ("Description: A cow flies. Question: Where is this?", [], "A cow flies."),
        (
            "Where is this?",
            [Message("user", "A cow flies."), Message("assistant", "Odd.")],
            "A cow flies.",
        ),
    ],
)
def test_the_scene_is_what_was_described(question, history, scene):
    imaginer = StandInImaginer()
    ChainOfImages(imaginer=imaginer).run(question, history=history)
    assert imaginer.prompts == [scene]


@pytest.mark.parametrize(
    "failed",
    [Image.new("RGB", (8, 8)), Image.new("RGBA", (8, 8)), Image.new("F", (8, 8), float("nan"))],
)
def test_a_failed_scene_is_thrown_into_the_drawer(failed):
    vlm = ScriptedVLM("Answer: 1")
    with pytest.raises(DrawingError, match="imaginer's picture"):
        drawn(Scene("A cow."), imaginer=lambda prompt: failed, vlm=vlm)
    assert not vlm.calls


def test_backends_may_be_functions_and_an_imaginer_async():
    async def paint(prompt):
        return Image.new("RGB", (8, 8), RED)

    async def draw(canvas):
        yield SVG

    system = ChainOfImages(
        drawer=ScriptedDrawer(Scene("A cow."), SVG),
        imaginer=paint,
        rasterizer=lambda svg, size: Image.new("RGB", (size, size), "blue"),
    )
    assert [middle(step.image) for step in asyncio.run(system.arun("What?")).steps] == [
        RED,
        (0, 0, 255),
    ]
    with pytest.raises(TypeError, match="async"):
        ChainOfImages(drawer=Drawer(draw))


@pytest.mark.parametrize(
    "arguments",
    [
        {"question": "f(x) = x\n" * 200_000},
        {"question": "When?", "data": {"t": ({"day": "1", "n": n} for n in range(9_000_000))}},
    ],
    ids=["text", "table"],
)
def test_our_own_work_ends_at_the_deadline(arguments):
    with pytest.raises(LimitError, match="timeout"):
        ChainOfImages(drawer=DataDrawer(), timeout=0.2).run(**arguments)
