"""What an application needs round a run: whole answers, conversations, types, async and budgets."""

import asyncio
import json
import logging
from itertools import count

import pytest
from helpers import DOT, OPEN, SVG, scan
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel

from chainofimages import Chain, ChainOfImages, ChainOfImagesError, Message, Reply, Usage
from chainofimages.drawers import PromptedDrawer
from chainofimages.testing import ScriptedDrawer, ScriptedVLM


def reading(vlm, **options):
    return ChainOfImages(drawer=ScriptedDrawer(SVG), vlm=vlm, size=20, **options)


@pytest.mark.parametrize(
    "answer",
    ["a**2 * b**2", "__name__", "1. Sit\n2. Stay", "- tea\n- milk", '{\n  "n": 3\n}', "0 1\n1 0"],
)
@pytest.mark.parametrize(
    "wrapped",
    [
        "So.\nAnswer:\n{}",
        "<think>Answer: 9</think>{}",
        "◁think▷Answer: 9◁/think▷Answer: {}",
        "[THINK]Hm.[/THINK]{}",
        "<|channel>thought\nAnswer: 9<channel|>{}",
        "It is <|begin_of_box|>{}<|end_of_box|>",
    ],
)
def test_the_answer_is_whole(wrapped, answer):
    assert reading(ScriptedVLM(wrapped.format(answer))).run("What?").answer == answer


@pytest.mark.parametrize(
    ("replies", "pictures"),
    [
        (['<rect width="9" height="9"/>', "Answer: 2"], 1),
        (["Next, let me draw the diagonal.", "Answer: 2"], 1),
        (["Close-up: the top corner", "Answer: 2"], 1),
        (["Close-up: 0, 0, 0.6, 0.6\nClose-up: 0.4, 0.4, 1, 1", "Answer: 2"], 3),
        ([f"{OPEN}{DOT}<!-- Image -->{DOT}</svg>", "Answer: 2"], 2),
        ([f"<think>{SVG}</think>Answer: 2"], 1),
        (["2"], 1),
    ],
)
def test_only_a_finished_turn_is_the_answer(replies, pictures):
    chain = ChainOfImages(vlm=ScriptedVLM(SVG, *replies), size=20).run("How many?")
    assert (chain.answer, len(chain.steps)) == ("2", pictures)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Answer: 4. The line crosses it twice.", "4"),
        ("Answer: 4\nThe line crosses it twice.", "4"),
        ("Answer: 1. Turn left at once. 2. Stop.", "1. Turn left at once. 2. Stop."),
        ("Crop: wheat", "Crop: wheat"),
        ("Let me check: yes, 4", "Let me check: yes, 4"),
    ],
)
def test_an_answer_is_not_mistaken_for_something_else(reply, answer):
    assert ChainOfImages(vlm=ScriptedVLM(SVG, reply), size=20).run("What?").answer == answer


def test_the_model_hears_what_was_dropped_and_its_reasoning_is_kept():
    vlm = ScriptedVLM(f"A dot will do. {OPEN}{DOT}<script>1</script></svg>", "Answer: 1")
    chain = ChainOfImages(vlm=vlm, size=64).run("How many?")
    assert "script" in vlm.calls[1][-1].text and "64" in vlm.calls[1][-1].text
    assert chain.steps[0].text.startswith("A dot will do.")


def test_instructions_and_history_reach_every_call():
    vlm, history = (
        ScriptedVLM("yes", SVG, "Answer: 1"),
        [Message("user", "Hi"), Message("assistant", "Hello")],
    )
    system = ChainOfImages(drawer=PromptedDrawer(vlm, gate=True), vlm=vlm, instructions="Be brief.")
    system.run("How many?", history=history)
    assert len(vlm.calls) == 3  # The model that drew has answered, and is not asked again.
    assert all(list(call[:3]) == [Message("system", "Be brief."), *history] for call in vlm.calls)


class Count(BaseModel):
    dots: int


def test_the_schema_goes_with_the_question_and_a_wrong_reply_goes_back_once():
    vlm = ScriptedVLM(SVG, "Answer: one", '{"dots": "one"}', '```json\n{"dots": 1}\n```')
    chain = ChainOfImages(vlm=vlm, size=20).run("How many?", answer_type=Count)
    assert chain.value == Count(dots=1) and "dots" in vlm.calls[0][-1].text
    assert "valid integer" in vlm.calls[-1][-1].text
    assert Chain.from_dict(json.loads(json.dumps(chain.to_dict()))).value == {"dots": 1}

    stubborn = ScriptedVLM("In [1], several")
    with pytest.raises(ChainOfImagesError, match="answer_type") as caught:
        reading(stubborn).run("How many?", answer_type=list[int])
    assert len(stubborn.calls) == 2 and caught.value.partial.reply == "In [1], several"


def test_a_chain_goes_through_json():
    chain = reading(ScriptedVLM("Answer: 1")).run("How many?", images=[scan((40, 40))])
    assert Chain.from_dict(json.loads(json.dumps(chain.to_dict()))) == chain
    with pytest.raises(ChainOfImagesError, match="chain"):
        Chain.from_dict({"question": 3})


def test_an_async_vlm_runs_on_the_callers_loop():
    loops = []

    async def vlm(messages):
        loops.append(asyncio.get_running_loop())
        return SVG if len(messages) == 1 else "Answer: 1"

    async def main():
        chain = await ChainOfImages(vlm=vlm, size=20).arun("How many?")
        return chain.answer, loops == [asyncio.get_running_loop()] * 2

    assert asyncio.run(main()) == ("1", True)
    with pytest.raises(ChainOfImagesError, match="arun"):
        ChainOfImages(vlm=vlm).run("How many?")


def test_cancelling_a_run_cancels_its_async_call():
    async def main():
        started, stopped = asyncio.Event(), asyncio.Event()

        async def vlm(messages):
            started.set()
            try:
                await asyncio.sleep(999)
            finally:
                stopped.set()

        task = asyncio.create_task(ChainOfImages(vlm=vlm).arun("How many?"))
        await started.wait()
        task.cancel()
        return await asyncio.wait_for(stopped.wait(), 60)

    assert asyncio.run(main())


def test_many_questions_bring_their_own_images_and_stream_without_end():
    system = reading(lambda messages: str(len(messages[0].images)))
    asked = ["Plain?", {"question": "With one?", "images": [scan((9, 9))]}, {"text": "?"}]
    plain, with_one, bad = system.run_many(asked)
    assert (plain.answer, with_one.answer) == ("1", "2") and "'text'" in str(bad)
    taken = count()
    results = system.stream_many((f"Number {n}?" for n in taken), concurrency=2)
    index, chain = next(results)
    results.close()
    assert chain.question == f"Number {index}?" and next(taken) < 10


def test_older_pictures_can_be_left_out():
    vlm = ScriptedVLM(*[SVG] * 5, "Answer: 1")
    ChainOfImages(drawer=PromptedDrawer(vlm, keep_pictures=1), size=20).run(
        "?", images=[scan((9, 9))]
    )
    assert [sum(len(m.images) for m in call) for call in vlm.calls] == [1, 2, 2, 2, 2, 2]


def test_near_its_budget_the_model_is_told_to_answer():
    def vlm(messages):
        text = "Answer: 1" if "Answer now" in messages[-1].text else SVG
        return Reply(text, usage=Usage(input_tokens=900, output_tokens=100))

    chain = ChainOfImages(vlm=vlm, max_tokens=4500, size=20).run("How many?")
    assert chain.answer == "1" and 2 <= len(chain.steps) <= 3 and not chain.warnings


def test_logs_and_spans_hold_no_prompt(caplog, capsys):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    with caplog.at_level(logging.DEBUG, "chainofimages"):
        ChainOfImages(vlm=ScriptedVLM(SVG, "Answer: walrus"), size=20).run("Is it a walrus?")
    *inner, run = spans = exporter.get_finished_spans()
    exporter.shutdown = exporter.export = lambda *_: None  # The provider cannot be unset.
    assert run.name == "chainofimages.run" and len(inner) == 3
    assert {span.parent.span_id for span in inner} == {run.context.span_id}
    assert caplog.text and "walrus" not in caplog.text + "".join(s.to_json() for s in spans)
    assert capsys.readouterr() == ("", "")
