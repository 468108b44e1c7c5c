"""A model that talks to a person, with the application's own messages and files."""

import io
import json
from itertools import pairwise

import openai
import pytest
from helpers import SVG, scan
from pdfs import pdf, text
from pydantic import BaseModel
from servers import KEY

from chainofimages import Chain, ChainOfImages, ChainOfImagesError, Message
from chainofimages._core.pixels import encode
from chainofimages.drawers import SearchDrawer
from chainofimages.languages import FunctionPlot
from chainofimages.testing import ScriptedDrawer, ScriptedVLM
from chainofimages.vlms import AnthropicChat, OpenAIChat, convert_messages


def told(call):
    return "\n".join(message.text for message in call if message.role != "assistant")


def test_a_greeting_is_one_call_and_the_instructions_stand():
    vlm = ScriptedVLM("Hello! Let me check what you need.")
    chain = ChainOfImages(vlm=vlm, chat=True, instructions="Give hints only.").run("hi")
    assert (chain.answer, chain.steps, chain.warnings) == (
        "Hello! Let me check what you need.",
        (),
        (),
    )
    ((system, asked),) = vlm.calls
    assert (
        system.text.startswith("Give hints only.")
        and asked.text == "hi"
        and "Answer:" not in system.text
    )


@pytest.mark.parametrize("chat", [True, False])
def test_how_to_draw_is_said_once_and_each_request_starts_with_the_last(chat):
    vlm = ScriptedVLM(*[SVG, "Answer: 2"] * 6)
    system = ChainOfImages(
        vlm=vlm, chat=chat, instructions="Be kind.", languages=[FunctionPlot()], size=32
    )
    chain = ()
    for number in range(6):
        chain = system.run(f"Question {number}?", history=chain)
    assert all(list(after[: len(before)]) == list(before) for before, after in pairwise(vlm.calls))
    for phrase in ("y points down", "`plot`", "To look at a region", "`edit ID`"):
        assert told(vlm.calls[-1]).count(phrase) == 1


@pytest.mark.parametrize("chat", [True, False])
def test_the_schema_costs_no_call_of_its_own(chat):
    class Count(BaseModel):
        dots: int

    vlm = ScriptedVLM(SVG, '{"dots": 1}')
    assert ChainOfImages(vlm=vlm, chat=chat).run("?", answer_type=Count).value.dots == 1
    assert "dots" in told(vlm.calls[0]) and len(vlm.calls) == 2


def test_history_may_be_dictionaries_and_our_pictures_come_back_as_pictures():
    first = ChainOfImages(vlm=ScriptedVLM(f"See. {SVG}", "A dot."), chat=True).run("Draw.")
    photo = {"type": "image_url", "image_url": {"url": encode(scan((40, 40))).url}}
    history = [
        {"role": "developer", "content": "Use French."},
        {"role": "user", "content": [{"type": "text", "text": "Draw."}, photo]},
        {"role": "assistant", "content": first.to_markdown()},
    ]
    vlm = ScriptedVLM("Rouge.")
    ChainOfImages(vlm=vlm, chat=True, instructions="Be brief.").run("Colour?", history=history)
    (call,) = vlm.calls
    assert [(m.role, len(m.images)) for m in call] == [
        ("system", 0), ("user", 1), ("assistant", 0), ("user", 1), ("assistant", 0), ("user", 0)
    ]  # fmt: skip
    assert call[0].text.startswith("Be brief.\n\nUse French.") and "base64" not in str(
        [m.text for m in call]
    )


@pytest.mark.parametrize(
    "message",
    [
        {"role": "tool", "content": "4"},
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "photo.png"}}]},
        {"role": "user", "content": [{"type": "input_audio", "input_audio": {}}]},
    ],
)
def test_a_message_that_is_not_supported_is_refused(message):
    with pytest.raises(ChainOfImagesError, match="not supported"):
        ChainOfImages(vlm=ScriptedVLM("No.")).run("?", history=[message])


def test_a_vlm_round_the_official_client_is_three_lines(server):
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY)

    def vlm(messages):
        turns = convert_messages(messages, format="openai-responses")
        return client.responses.create(model="m", input=turns, tools=[]).output_text

    assert ChainOfImages(drawer=ScriptedDrawer(SVG), vlm=vlm).run("?").answer == "1 pictures"


def test_an_export_keeps_the_instructions_and_the_history_through_a_file_object():
    system = ChainOfImages(drawer=ScriptedDrawer(SVG), instructions="Use French.")
    sales = b"Sales in thousands\n\nshop,n\nA,1\nB,inf\n"
    chain = system.run(
        "And now?", history=[Message("user", "Before."), Message("assistant", "Yes.")],
        images={"shop.png": scan((9, 9))}, data={"sales": sales},
    )  # fmt: skip
    chain.save(file := io.BytesIO())
    loaded = Chain.load(file)
    assert [turn["role"] for turn in loaded.to_messages()] == [
        "system",
        "user",
        "assistant",
        "user",
    ]
    assert "shop.png" in json.dumps(loaded.to_messages()) and vars(loaded.data["sales"]) == vars(
        chain.data["sales"]
    )
    assert "Use French." in json.dumps(loaded.to_messages(format="anthropic")[0])


def test_a_file_that_the_question_names_is_searched_first_and_no_other_name_is_sent(tmp_path):
    names = ["ann-smith.pdf", "old-may.pdf", "may.pdf"]
    for number, name in enumerate(names):
        (tmp_path / name).write_bytes(pdf(text(f"Total due {number}00")))
    vlm = ScriptedVLM("Answer: 200", "Answer: 100")
    system = ChainOfImages(drawer=SearchDrawer(pages=1), vlm=vlm)
    chain = system.run("What is the total in May.pdf?", images=[tmp_path / name for name in names])
    assert (
        chain.steps[0].region.image == 2
        and "smith" not in told(vlm.calls[0])
        and "old-" not in told(vlm.calls[0])
    )
    chain = system.run(
        "What is the total in April?",
        images={"March": tmp_path / names[0], "April": tmp_path / names[1]},
    )
    assert chain.steps[0].region.image == 1 and "March" in told(vlm.calls[1])


@pytest.mark.parametrize("kind", [OpenAIChat, AnthropicChat])
def test_headers_are_sent_and_kept_secret(server, kind):
    vlm = kind(
        "m", base_url=f"{server.url}/v1", api_key=KEY, headers={"X-Team": "team-secret-1234"}
    )
    server.script = [(400, {"error": {"message": "Bad team-secret-1234"}}, {})]
    with pytest.raises(ChainOfImagesError) as caught:
        vlm.chat([Message("user", "Hi")])
    assert server.requests[0].headers["x-team"] == "team-secret-1234"
    assert "team-secret" not in f"{caught.value} {vlm!r}"


def test_anthropics_headers_from_the_environment_go_only_where_its_key_may(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "anthropic-workspace-id: wrkspc_7")
    AnthropicChat("m", base_url=server.url, api_key=KEY).chat([Message("user", "Hi")])
    assert server.requests[0].headers["anthropic-workspace-id"] == "wrkspc_7"
    assert "wrkspc_7" not in str(
        AnthropicChat("m", base_url="https://example.invalid", api_key=KEY)._service._headers
    )


def test_cached_tokens_are_counted(server):
    usage = {
        "prompt_tokens": 90,
        "completion_tokens": 2,
        "prompt_tokens_details": {"cached_tokens": 64},
    }
    server.script = [(200, {"choices": [{"message": {"content": "Hi"}}], "usage": usage}, {})]
    vlm = OpenAIChat("m", base_url=f"{server.url}/v1", api_key=KEY)
    assert ChainOfImages(vlm=vlm, chat=True).run("Hi").usage.cached_tokens == 64
