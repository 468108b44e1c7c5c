"""What a reader sees of a reply, and when."""

import asyncio
from itertools import pairwise

import pytest
from helpers import SVG, scan
from hypothesis import given
from hypothesis import strategies as st
from langchain_openai import ChatOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from servers import KEY

from chainofimages import (
    Chain,
    ChainOfImages,
    ChainOfImagesError,
    Message,
    Reply,
    ServiceError,
    Step,
    Text,
    Usage,
)
from chainofimages.drawers import PromptedDrawer
from chainofimages.integrations.langchain import LangChainChat
from chainofimages.integrations.pydantic_ai import PydanticAIChat
from chainofimages.testing import ScriptedDrawer, ScriptedVLM
from chainofimages.vlms import AnthropicChat, CachedVLM, OpenAIChat, TransformersChat

DAMAGED = SVG.replace("</svg>", "<video/></svg>")
CLIENTS = {
    "openai": lambda url: OpenAIChat("m", base_url=url, api_key=KEY),
    "anthropic": lambda url: AnthropicChat("m", base_url=url, api_key=KEY),
    "langchain": lambda url: LangChainChat(ChatOpenAI(model="m", base_url=url, api_key=KEY)),
    "pydantic-ai": lambda url: PydanticAIChat(
        OpenAIChatModel("m", provider=OpenAIProvider(url, KEY))
    ),
}


class Cut:
    """Streams its replies, cut at the same places each."""

    def __init__(self, *replies, cuts=range(1000)):
        self.replies, self.cuts, self.given = replies, sorted(cuts), 0

    def chat(self, messages):
        return self.replies[
            min(sum(m.role == "assistant" for m in messages), len(self.replies) - 1)
        ]

    def stream(self, messages):
        reply = self.chat(messages)
        for start, end in pairwise([0, *self.cuts, len(reply)]):
            self.given += len(reply[start:end])
            yield reply[start:end]


def seen(events):
    return "".join(event.text if isinstance(event, Text) else "[picture]" for event in events[:-1])


def streamed(vlm, **options):
    return list(ChainOfImages(vlm=vlm, chat=True, size=32).stream("Why?", text=True, **options))


PROSE = [
    "So 2 < 3. ",
    "**Bold**\n",
    "$\\frac{1}{2}$ ",
    "Find x.\n",
    "```py\nprint(1)\n```\n",
    "Zoom lenses help. ",
    "é😀 ",
    "\n",
]
THOUGHTS = [
    "",
    "<think>HIDDEN</think>",
    f"[THINK]HIDDEN {SVG}[/THINK]\n",
    "<|channel|>analysis<|message|>HIDDEN<|end|><|channel|>final<|message|>",
]
REQUESTS = [
    SVG,
    f"```svg\n{SVG}\n```",
    f'<?xml version="1.0"?>{SVG}',
    "\n**Close-up:** 0, 0, 0.5, 0.5",
    '{"bbox_2d": [0, 0, 0.5, 0.5]}',
]
prose = st.lists(st.sampled_from(PROSE), max_size=4).map("".join)
thought = st.sampled_from(THOUGHTS)


@given(thought, prose, st.sampled_from(REQUESTS), thought, prose, st.sets(st.integers(1, 250)))
def test_a_reader_sees_the_same_however_the_text_is_cut(first, lead, request, second, answer, cuts):
    vlm = Cut(f"{first}{lead}{request}\nHIDDEN guess", f"{second}{answer}Done.", cuts=cuts)
    photo = [scan((40, 40))]
    events = streamed(vlm, images=photo)
    whole = ChainOfImages(vlm=vlm.chat, chat=True, size=32).run("Why?", images=photo)
    assert events[-1].to_markdown() == whole.to_markdown() and events[-1].answer == whole.answer
    before, after = seen(events).split("[picture]")
    assert (before.strip(), after) == (lead.strip(), whole.answer)


def test_words_come_before_the_reply_has_ended_and_only_if_asked_for():
    vlm = Cut(
        "Find the zoom of a lens. It is near, so that \\frac{a}{b} < 3 holds for a long time."
    )
    for event in ChainOfImages(vlm=vlm, chat=True).stream("Why?", images=[scan((9, 9))], text=True):
        if isinstance(event, Text) and "3" in event.text:
            assert vlm.given < len(vlm.replies[0]) - 10
    assert [type(e) for e in ChainOfImages(vlm=Cut(SVG, "Two")).stream("?")] == [Step, Chain]


def test_an_answer_from_a_damaged_picture_reaches_no_reader():
    events = streamed(Cut(DAMAGED, "It is HIDDEN."))
    assert events[-1].answer is None and "HIDDEN" not in seen(events) + events[-1].to_markdown()


def test_only_the_answering_model_is_heard(tmp_path):
    reader = CachedVLM(ScriptedVLM("<think>Hm.</think>It is red."), tmp_path)
    system = ChainOfImages(
        drawer=PromptedDrawer(Cut(f"HIDDEN {SVG}", "Answer: HIDDEN")), vlm=reader
    )
    assert seen(list(system.stream("?", text=True))) == "[picture]It is red."
    alone = ChainOfImages(drawer=ScriptedDrawer(SVG, "Answer: 2"))
    assert seen(list(alone.stream("?", text=True))) == "[picture]Answer: 2"


def test_a_thought_with_no_opening_mark_leaves_the_chain_right():
    events = streamed(Cut("Perhaps three.</think>Four."))
    assert events[-1].answer == events[-1].to_markdown() == "Four." and seen(events).endswith(
        "Four."
    )


def test_an_async_stream_carries_its_usage():
    class Later(Cut):
        async def stream(self, messages):
            yield "One, "
            await asyncio.sleep(0)
            yield Reply("two.", usage=Usage(input_tokens=5, output_tokens=2))

    async def run():
        return [
            event async for event in ChainOfImages(vlm=Later(), chat=True).astream("?", text=True)
        ]

    events = asyncio.run(run())
    assert seen(events) == "One, two." and events[-1].usage.output_tokens == 2


@pytest.mark.parametrize("client", CLIENTS)
def test_each_client_streams_what_it_would_have_said(server, client):
    server.answer = lambda text, images: "It is a red dot." if images else f"Look. {SVG}"
    system = ChainOfImages(vlm=CLIENTS[client](f"{server.url}/v1"), chat=True)

    async def later():
        return [event async for event in system.astream("Why?", text=True)]

    for events in (list(system.stream("Why?", text=True)), asyncio.run(later())):
        assert seen(events) == "Look.\n\n[picture]It is a red dot." and len(events) > 6
        assert events[-1].usage == Usage(input_tokens=22, output_tokens=14)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_stream_that_breaks_off_is_an_error_and_is_not_tried_again(server, client):
    server.breaks = [3]
    server.answer = lambda text, images: "one two three four five"
    with pytest.raises(ChainOfImagesError) as caught:
        streamed(CLIENTS[client](f"{server.url}/v1"))
    assert caught.value.partial.answer is None and len(server.requests) == 1


@pytest.mark.parametrize("client", ["openai", "anthropic"])
def test_a_stream_is_tried_again_before_any_text_and_closed_with_its_reader(server, client):
    server.breaks, vlm = [1], CLIENTS[client](f"{server.url}/v1")
    assert streamed(vlm)[-1].answer and len(server.requests) == 2
    server.pace, server.answer = 0.2, lambda text, images: "word " * 500
    events = ChainOfImages(vlm=vlm, chat=True).stream("Why?", text=True)
    next(events)
    events.close()
    assert server.hung_up.wait(10)


def test_an_error_within_a_stream_keeps_its_status(server):
    event = b'data: {"error": {"code": 402, "message": "No credit."}}\n\n'
    server.script = [(200, event, {"content-type": "text/event-stream"})]
    with pytest.raises(ServiceError, match="No credit") as caught:
        streamed(CLIENTS["openai"](f"{server.url}/v1"))
    assert caught.value.status == 402


def test_a_local_model_streams_what_it_would_have_said():
    vlm = TransformersChat("HuggingFaceTB/SmolLM2-135M-Instruct", max_new_tokens=60)
    messages = [Message("user", "Say in one short sentence what colour grass is.")]
    *pieces, last = vlm.stream(messages)
    whole = vlm.chat(messages)
    assert len(pieces) > 2 and ("".join(pieces) + last.text, last.usage) == (
        whole.text,
        whole.usage,
    )
