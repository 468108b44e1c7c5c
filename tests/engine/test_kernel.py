"""One state, and signals that are declared: what a drawer of the user's can rely on."""

from dataclasses import dataclass, replace

import pytest
from helpers import DOT, MARK, OPEN, RED, SVG, Drawer, drawn, middle
from PIL import Image

import chainofimages
from chainofimages import (
    Chain,
    ChainOfImages,
    ChainOfImagesError,
    CloseUp,
    Conclusion,
    Conversation,
    DrawingError,
    LimitError,
    Message,
    Narrated,
    NoAnswer,
    Reply,
    Restatement,
    Scene,
    Sight,
    Sketchpad,
    Usage,
)
from chainofimages.drawers import DataDrawer, LLMDrawer, PromptedDrawer
from chainofimages.rasterizers import Resvg
from chainofimages.testing import BlankRasterizer, ScriptedDrawer, ScriptedVLM, StandInImaginer

UNSTROKED = f'{OPEN}<line x2="90" y2="90"/></svg>'


def told(vlm):
    return "\n".join(message.text for message in vlm.calls[-1])


def test_the_release_has_a_number():
    assert chainofimages.__version__ == "0.5.0"


@dataclass
class Particular:
    size = 64
    rasterizer = BlankRasterizer()

    def draw(self, canvas):
        yield SVG


def test_a_drawers_size_and_rasterizer_are_used_unless_the_user_set_others():
    own = ChainOfImages(drawer=[DataDrawer(), Particular()]).run("What?").steps[0].image
    assert own.size == (64, 64) and middle(own) != RED
    chosen = ChainOfImages(drawer=Particular(), size=448, rasterizer=Resvg()).run("What?")
    assert chosen.steps[0].image.size == (448, 448) and middle(chosen.steps[0].image) == RED


def test_systems_that_draw_differently_have_different_identities():
    assert repr(ChainOfImages(drawer=DataDrawer())) != repr(
        ChainOfImages(drawer=DataDrawer(), size=448)
    )
    assert "size=64" in repr(ChainOfImages(drawer=Particular()))


def test_false_pictures_reach_no_model():
    vlm = ScriptedVLM("Answer: 1")
    chain = drawn(SVG, NoAnswer("Wrong shapes.", false_pictures=True), vlm=vlm)
    assert (chain.answer, vlm.calls, chain.warnings) == (None, [], ("Wrong shapes.",))
    with pytest.raises(DrawingError, match="Wrong shapes"):
        chain.to_messages()


def test_a_withheld_answer_stays_in_the_transcript_and_a_vlm_may_still_look():
    items = SVG, "Answer: 7", NoAnswer("It is wrong.")
    alone = drawn(*items)
    assert (alone.answer, alone.reply, alone.transcript) == (None, None, f"{SVG}Answer: 7")
    assert Chain.from_dict(alone.to_dict()).transcript == alone.transcript
    assert drawn(*items, vlm=ScriptedVLM("Answer: 1")).answer == "1"


def test_a_restatement_is_what_the_vlm_is_asked():
    vlm = ScriptedVLM("Answer: 1")
    chain = drawn(Restatement("Which corner?"), vlm=vlm)
    assert (told(vlm), chain.prompt, chain.question) == ("Which corner?", "Which corner?", "Where?")


def test_nothing_in_a_conclusion_is_drawn():
    chain = drawn(Conclusion(f"Answer: `{SVG}`"))
    assert (chain.steps, chain.answer) == ((), SVG)


def test_a_later_drawer_with_no_last_word_keeps_the_earlier_answer():
    drawers = [ScriptedDrawer(SVG, "Answer: 7"), DataDrawer()]
    assert ChainOfImages(drawer=drawers).run("How many?").answer == "7"
    withheld = [ScriptedDrawer(SVG, "Answer: 7", NoAnswer("No.")), DataDrawer()]
    assert ChainOfImages(drawer=withheld).run("How many?").answer is None


def test_a_model_that_drew_and_answered_is_asked_again_only_about_new_pictures():
    vlm = ScriptedVLM(SVG, "Answer: 1", "Answer: 2")
    assert ChainOfImages(drawer=PromptedDrawer(vlm.chat), vlm=vlm.chat).run("?").answer == "1"
    vlm = ScriptedVLM(SVG, "Answer: 1", "Answer: 2")
    drawers = [PromptedDrawer(vlm), ScriptedDrawer(SVG)]
    assert ChainOfImages(drawer=drawers, vlm=vlm).run("?").answer == "2"


@pytest.mark.parametrize(
    "items",
    [
        [UNSTROKED],
        [f'{OPEN}<circle cx="50" cy="50" r="9" fill="white"/>{MARK}</svg>'],
        [DOT + MARK],
        [SVG, DOT + MARK],
    ],
)
def test_a_blank_or_missing_picture_gives_no_answer(items):
    vlm = ScriptedVLM("Answer: 0")
    chain = drawn(*items, vlm=vlm)
    assert chain.answer is None and chain.warnings and not vlm.calls
    assert drawn(*items, "Answer: 0").answer is None


def test_a_control_and_an_empty_start_are_not_blank_drawings():
    for rasterizer in (
        BlankRasterizer(),
        lambda svg, size: Image.new("RGB", (size, size), "white"),
    ):
        assert drawn(SVG, rasterizer=rasterizer, vlm=ScriptedVLM("Answer: 1")).answer == "1"
        assert drawn(UNSTROKED, rasterizer=rasterizer, vlm=ScriptedVLM("Answer: 1")).answer is None
    assert drawn(OPEN + MARK + DOT + MARK, vlm=ScriptedVLM("Answer: 1")).answer == "1"


def test_a_model_does_not_answer_from_its_own_damaged_picture():
    damaged = f'{OPEN}{DOT}<circle cx="500" r="2"/></svg>'
    assert ChainOfImages(vlm=ScriptedVLM(damaged, "Answer: 1")).run("How many?").answer is None
    assert ChainOfImages(vlm=ScriptedVLM(damaged, SVG, "Answer: 1")).run("How many?").answer == "1"


@pytest.mark.parametrize(
    ("shape", "is_damaged"),
    [
        ('<circle cx="130" cy="130" r="40"/>', True),
        ('<circle cx="120" cy="120" r="40"/>', False),
        ('<circle cx="50" cy="50" r="90" fill="none" stroke="red"/>', True),
        ('<circle cx="50" cy="50" r="90" opacity=".1"/>', False),
        ('<path d="M90 130L130 90" stroke="red"/>', True),
        ('<rect width="100" height="100" fill="none" stroke="red"/>', False),
        ('<circle cx="9" cy="9"><animate attributeName="r" to="5"/></circle>', True),
        ('<g display="none"><set attributeName="display" to="inline"/><rect/></g>', True),
        ('<rect width="9" height="9" style="opacity: 0; animation: show 1s"/>', True),
        ('<circle cx="9" cy="9" r="3"><animate attributeName="r" to="5"/></circle>', False),
    ],
)
def test_a_shape_that_never_shows_damages_the_picture(shape, is_damaged):
    assert bool(Sketchpad().add(f"{OPEN}{DOT}{shape}</svg>").faults) == is_damaged


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('It has a field "Answer: yes/no" to fill in.', None),
        ("The note says “the answer is no” in red.", None),
        ("Under `Answer:` it is empty.\nAnswer: empty", "empty"),
        ('The rod is 5" long. Answer: 5', "5"),
        ("It's the dog's. Answer: the dog's", "the dog's"),
    ],
)
def test_a_quoted_label_is_only_a_mention(reply, answer):
    assert drawn(SVG, vlm=ScriptedVLM(reply)).answer == (answer or reply)


def test_a_turn_with_no_reply_keeps_the_conversation():
    vlm = ScriptedVLM("Answer: noted")
    talk = ChainOfImages(drawer=DataDrawer(), vlm=vlm)
    first = talk.run("My name is Zed.")
    middles = [ChainOfImages(drawer=ScriptedDrawer(SVG)).run("Draw.", history=first)]
    for failing in (
        {"question": "Hello?"},
        {"question": " "},
        {"question": "?", "images": ["none"]},
    ):
        with pytest.raises(ChainOfImagesError) as failure:
            replace(talk, vlm=ScriptedVLM(RuntimeError("503"))).run(**failing, history=first)
        middles.append(failure.value.partial)
    for chain in middles:
        talk.run("What is my name?", history=Chain.from_dict(chain.to_dict()))
        assert "Zed" in told(vlm)
        assert [turn.role for turn in vlm.calls[-1]] == ["user", "assistant"] * 2 + ["user"]


def test_only_pictures_that_a_run_made_are_forgotten():
    vlm = ScriptedVLM("Answer: 1")
    system = ChainOfImages(drawer=ScriptedDrawer(SVG), vlm=vlm, keep_pictures=1, size=20)
    own = Message("user", ["Picture 1: my receipt", Image.new("RGB", (50, 50), "blue")])
    first = system.run("Total?", history=[own, Message("assistant", "ok")])
    system.run("Again?", history=Chain.from_dict(first.to_dict()))
    assert [image.width for turn in vlm.calls[-1] for image in turn.images] == [50, 20]
    assert "my receipt" in told(vlm) and "Picture 1," not in told(vlm)


def test_a_scene_with_its_own_caption_is_still_the_scene():
    imaginer = StandInImaginer()
    first = drawn(Narrated(Scene("A cow flies."), "", caption="the farm"), imaginer=imaginer)
    ChainOfImages(imaginer=imaginer).run("Where is this?", history=first)
    assert imaginer.prompts == ["A cow flies."] * 2


def test_an_imaginers_bill_is_counted_once():
    image = Image.new("RGB", (8, 8), "red")
    image.info["usage"] = Usage(output_tokens=5)
    chain = drawn(Scene("A cow"), CloseUp(0, 0, 1, 1), imaginer=lambda prompt: image)
    assert chain.usage == chain.steps[0].usage == Usage(output_tokens=5)
    assert "usage" not in chain.steps[0].image.info


def test_a_drawer_of_your_own_talks_to_a_model_within_the_budget():
    vlm = ScriptedVLM(
        Reply("Red.", usage=Usage(input_tokens=90, output_tokens=10), warnings=("Hm.",))
    )

    def draw(canvas):
        yield SVG
        conversation = Conversation(vlm, canvas)
        for _ in range(canvas.context):
            reply = conversation.say(canvas.steps[-1], "Which colour?")
        yield Conclusion(reply, vlm=vlm, messages=conversation.messages)

    system = ChainOfImages(drawer=Drawer(draw), sight=Sight(max_side=50), max_tokens=210)
    chain = system.run("Which colour?", context=2)
    assert (chain.answer, chain.usage.input_tokens, chain.warnings) == ("Red.", 180, ("Hm.",))
    assert vlm.calls[0][0].images[0].size == (50, 50) and told(vlm).startswith("Picture 1")
    with pytest.raises(LimitError, match="max_tokens=210"):
        system.run("Which colour?", context=3)


def test_a_tool_reads_pixels_of_the_size_that_it_announced():
    pad = Sketchpad(images=[Image.new("RGB", (4000, 3000), "white")])
    whole = {"left": 0, "top": 0, "right": 1, "bottom": 1, "image": 0}
    assert "1238 × 928" in str(pad.call("zoom", whole, format="anthropic"))
    corner = {"left": 619, "top": 464, "right": 1238, "bottom": 928, "picture": 1}
    pad.call("zoom", corner, format="anthropic")
    assert pad.steps[1].region == CloseUp(0.5, 0.5, 1, 1, image=0)


def test_geminis_box_has_y_first():
    pad = Sketchpad(images=[Image.new("RGB", (400, 300), "white")])
    pad.call("zoom", {"box_2d": [100, 500, 300, 900]})
    assert pad.steps[0].region == CloseUp(0.5, 0.1, 0.9, 0.3, image=0)


def test_a_models_drawing_is_rendered_once():
    renders = []

    def counting(svg, *, size):
        renders.append(svg)
        return Resvg().rasterize(svg, size=size)

    chain = ChainOfImages(drawer=LLMDrawer(lambda _: SVG), rasterizer=counting).run("Draw a dot.")
    assert len(renders) == 1 and middle(chain.steps[0].image) == RED


def test_a_prompt_of_your_own_goes_with_every_question():
    vlm = ScriptedVLM("Answer: 1")
    ChainOfImages(drawer=PromptedDrawer(vlm)).run("What?")
    usual = vlm.calls[0][0].parts[1]
    photo = [Image.new("RGB", (9, 9))]
    ChainOfImages(drawer=PromptedDrawer(vlm)).run("What?", images=photo)
    assert usual not in told(vlm)
    ChainOfImages(drawer=PromptedDrawer(vlm, draw_prompt=usual)).run("What?", images=photo)
    assert usual in told(vlm)


def test_a_damaged_picture_is_refused_where_a_later_drawer_may_show_it_to_a_model():
    cut_off = ScriptedDrawer(OPEN + DOT + '<circle r="')
    assert ChainOfImages(drawer=cut_off).run("What?").steps[0].faults
    with pytest.raises(DrawingError):
        ChainOfImages(drawer=[cut_off, ScriptedDrawer("Answer: 1")]).run("What?")


def test_calls_that_report_no_tokens_use_up_the_budget_too():
    class Talker:
        def draw(self, canvas):
            for _ in range(5):
                yield Conversation(lambda messages: "word " * 80, canvas).say("Go on.")

    with pytest.raises(LimitError, match="max_tokens=250"):
        ChainOfImages(drawer=Talker(), max_tokens=250).run("What?")


def test_an_earlier_table_is_not_sent_again():
    system = ChainOfImages(drawer=ScriptedDrawer(), vlm=lambda messages: "Answer: 1")
    first = system.run("How many?", data={"t": [4471, 2]})
    second = system.run("And now?", history=first)
    assert "".join(message.text for message in second.messages).count("4471\n") == 1
