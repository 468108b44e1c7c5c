import asyncio
import itertools
import subprocess
import sys
import threading
import time

import pytest
from helpers import DOT, MARK, OPEN, RED, SVG, WHITE, Drawer, drawn
from PIL import Image

from chainofimages import (
    Chain,
    ChainOfImages,
    ChainOfImagesError,
    CloseUp,
    DrawingError,
    LimitError,
    Reply,
    Scene,
    Step,
    Usage,
)
from chainofimages.rasterizers import Resvg
from chainofimages.testing import ScriptedDrawer, ScriptedVLM, StandInImaginer


def test_a_drawer_sees_its_picture_after_the_marker():
    def draw(canvas):
        yield OPEN + DOT + MARK
        yield f"</svg>Answer: {canvas.steps[-1].image.getpixel((224, 224))}"

    chain = ChainOfImages(drawer=Drawer(draw)).run("Which colour?")
    assert (chain.answer, len(chain.steps), chain.warnings) == (str(RED), 1, ())
    assert set(chain.timings) == {"drawer", "rasterizer", "total"}


def test_the_vlm_answers_without_the_drawers_words():
    vlm = ScriptedVLM(Reply("I count. Answer: 2", usage=Usage(input_tokens=5, output_tokens=1)))
    chain = drawn(
        Reply(f"{OPEN}<!--I guess 77-->{DOT}</svg>Answer: 77", usage=Usage(output_tokens=9)),
        vlm=vlm,
    )
    (message,) = vlm.calls[0]
    assert (chain.answer, chain.reply) == ("2", "I count. Answer: 2")
    assert chain.usage == Usage(input_tokens=5, output_tokens=10)
    assert "77" not in message.text and "Where?" in message.text and len(message.images) == 1


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("It is a dot.\nAnswer: red", "red"),
        ("**Answer:** red.", "red"),
        ("**Final answer: red**", "red"),
        ("Answer:\n\n**red**\n\nI hope that helps.", "red"),
        ("So the answer is 3.5.", "3.5"),
        (r"Answer: $\boxed{\text{red}}$", "red"),
        (r"We get \boxed{\frac{1}{2}} in the end", r"\frac{1}{2}"),
        ("Answer: 1? No.\nAnswer: -2", "-2"),
        ("<think>Answer: 1</think>Two", "Two"),
        ("The answer is Dr. Jo March.", "Dr. Jo March"),
        ("Answer: St. Louis", "St. Louis"),
        ("Answer:\n\\[\n3\n\\]", "3"),
        ("## Final Answer\n```\nred\n```", "red"),
        (r"\boxed{2} or \boxed{\frac{\sqrt{3}}{2}}", r"2 or \frac{\sqrt{3}}{2}"),
        ("Answer: Qxf7#", "Qxf7#"),
        ("Just some words.", "Just some words."),
        ("", None),
    ],
)
def test_the_final_answer_is_found(reply, answer):
    assert drawn(SVG, vlm=ScriptedVLM(reply)).answer == answer


def test_a_close_up_is_rendered_again_from_the_vectors(rasterizer):
    line = '<path d="M0 25H100" stroke="red" stroke-width="4" vector-effect="non-scaling-stroke"/>'
    chain = drawn(
        f'{OPEN}<rect x="50%" width="50%" height="10%" fill="red"/>{line}</svg>',
        CloseUp(0.25, 0, 0.75, 0.5),
        rasterizer=rasterizer,
    )
    image = chain.steps[1].image
    assert chain.steps[1].region == CloseUp(0.25, 0, 0.75, 0.5, step=0)
    assert [image.getpixel(at) for at in [(49, 5), (50, 19), (50, 20)]] == [WHITE, RED, WHITE]
    assert [y for y in range(100) if image.getpixel((5, y)) == RED] == [48, 49, 50, 51]


@pytest.mark.parametrize(
    "region", [CloseUp(0.5, 0, 0.5, 1), CloseUp(0, 0, 2, 1), CloseUp(float("nan"), 0, 1, 1)]
)
def test_a_bad_region_is_refused(region):
    with pytest.raises(DrawingError, match="not a region"):
        drawn(SVG, region)


def test_a_refusal_is_thrown_into_the_drawer():
    def draw(canvas):
        try:
            yield OPEN + "<g>" * 99
        except DrawingError:
            yield SVG

    chain = ChainOfImages(drawer=Drawer(draw)).run("Where?")
    assert len(chain.steps) == 1 and "nesting" in chain.warnings[0]


@pytest.mark.parametrize(
    ("item", "limit", "steps"),
    [
        (SVG, {"max_steps": 3}, 3),
        ("words ", {"max_chars": 99}, 0),
        ("", {"max_chars": 99}, 0),
        (SVG, {"max_pixels": 25_000}, 2),
        ("x", {"timeout": 0.01}, 0),
    ],
)
def test_a_drawer_that_never_stops_meets_a_limit(item, limit, steps):
    system = ChainOfImages(drawer=Drawer(lambda canvas: itertools.repeat(item)), size=100, **limit)
    with pytest.raises(LimitError, match=next(iter(limit))) as caught:
        system.run("Where?")
    assert len(caught.value.partial.steps) == steps


class Broken:
    def fail(self, *_, **__):
        raise KeyError("boom")

    draw = rasterize = imagine = chat = fail


@pytest.mark.parametrize(
    ("role", "steps"), [("drawer", 0), ("rasterizer", 0), ("imaginer", 1), ("vlm", 2)]
)
def test_a_backends_failure_carries_its_cause_and_the_partial_chain(role, steps):
    parts = {"drawer": ScriptedDrawer(SVG, Scene("a cat")), "imaginer": StandInImaginer()}
    with pytest.raises(ChainOfImagesError, match=f"The {role} failed") as caught:
        ChainOfImages(**parts | {role: Broken()}).run("Where?")
    assert isinstance(caught.value.__cause__, KeyError)
    assert len(caught.value.partial.steps) == steps


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"drawer": object()}, "draw"),
        ({"vlm": "gpt"}, "chat"),
        ({"imaginer": Resvg()}, "imagine"),
        ({"vlm": print, "rasterizer": Resvg}, "not the class"),
        ({"drawer": Drawer(asyncio.sleep)}, "async"),
        ({"vlm": print, "languages": [object()]}, "to_svg"),
        ({}, "needs a drawer"),
    ],
)
def test_a_wrong_object_is_refused_at_construction(parts, message):
    with pytest.raises(TypeError, match=message):
        ChainOfImages(**parts)


def test_the_users_images_are_made_upright_rgb():
    photo = Image.new("RGBA", (4, 2), (0, 0, 0, 0))
    photo.getexif()[0x112] = 6
    (image,) = ChainOfImages(drawer=ScriptedDrawer()).run("What?", images=[photo]).images
    assert (image.size, image.getpixel((0, 0))) == ((2, 4), WHITE)


def test_closing_a_stream_closes_the_drawer():
    closed = []

    def draw(canvas):
        try:
            yield SVG + SVG
        finally:
            closed.append(True)

    system = ChainOfImages(drawer=Drawer(draw))
    stream = system.stream("Where?")
    next(stream)
    assert not closed
    stream.close()
    assert closed
    assert list(map(type, system.stream("Where?"))) == [Step, Step, Chain]


def test_run_many_keeps_order_bounds_concurrency_and_loses_nothing(capsys):
    together, active, peaks = threading.Barrier(3, timeout=30), set(), []

    def draw(canvas):
        active.add(canvas.question)
        together.wait()
        peaks.append(len(active))
        yield SVG
        active.remove(canvas.question)
        yield f"Answer: {60 // int(canvas.question)}"

    results = ChainOfImages(drawer=Drawer(draw)).run_many(
        map(str, range(6)), concurrency=3, progress=True
    )
    assert len(results[0].partial.steps) == 1
    assert [chain.answer for chain in results[1:]] == ["60", "30", "20", "15", "12"]
    assert max(peaks) == 3 and "6/6" in capsys.readouterr().err


def test_async_calls_leave_the_event_loop_free_and_cancel_cleanly():
    started, closed, threads = threading.Event(), [], []

    def draw(canvas):
        threads.append(threading.current_thread())
        try:
            yield SVG
            while canvas.question == "forever":
                started.set()
                time.sleep(0.001)
                yield " "
        finally:
            closed.append(canvas.question)

    async def main():
        system = ChainOfImages(drawer=Drawer(draw))
        assert [type(event) async for event in system.astream("once")] == [Step, Chain]
        assert len((await system.arun("twice")).steps) == 1
        task = asyncio.create_task(system.arun("forever"))
        await asyncio.to_thread(started.wait)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert closed == ["once", "twice", "forever"] and threading.main_thread() not in threads


def test_importing_loads_no_model_library():
    code = (
        "import sys, chainofimages._cli, chainofimages.testing, chainofimages.evaluation;"
        "print({'torch', 'transformers', 'chess', 'numpy', 'scipy', 'cairosvg'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    "reply",
    [
        "(a) Across the slope.\nAnswer: 42 N\n\n(b) Along it.\nAnswer: 24 N",
        "First, $\\boxed{3}$.\nSecond, $\\boxed{5}$.",
        "Your answer: 3. That is not right, so count again.",
        "The answer is Gen. Lee Roy. He led it.",
    ],
)
def test_in_doubt_the_answer_is_all_that_was_said(reply):
    assert ChainOfImages(drawer=ScriptedDrawer(), vlm=ScriptedVLM(reply)).run("?").answer == reply


@pytest.mark.parametrize(
    "thought",
    [
        "<seed:think>{}</seed:think>",
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
    ],
)
def test_a_draft_in_a_thought_is_neither_drawn_nor_the_answer(thought):
    chain = ChainOfImages(vlm=ScriptedVLM(thought.format(f"{SVG} Answer: 1") + "Two")).run("?")
    assert (chain.answer, chain.steps) == ("Two", ())


def test_a_drawing_in_a_language_that_we_lack_is_no_answer():
    vlm = ScriptedVLM(
        "\\begin{tikzpicture}\\draw (0,0) circle (1);\\end{tikzpicture}", SVG, "Answer: 1"
    )
    assert ChainOfImages(vlm=vlm).run("?").answer == "1" and "TikZ" in vlm.calls[1][-1].text


@pytest.mark.parametrize(("cached", "answer"), [(0, None), (3800, "7")])
def test_a_server_that_dropped_the_question_gives_no_answer(cached, answer):
    second = Reply("Answer: 7", usage=Usage(input_tokens=700, cached_tokens=cached))
    replies = iter([Reply(SVG, usage=Usage(input_tokens=3900)), second])
    (result,) = ChainOfImages(vlm=lambda messages: next(replies)).run_many(["?"])
    assert getattr(result, "partial", result).answer == answer
