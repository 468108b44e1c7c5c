"""The sketchpad as tools, through the official clients, MCP, pydantic-ai and Inspect."""

import asyncio
import json
from types import SimpleNamespace

import anthropic
import openai
import pytest
from helpers import RED, SVG, middle, scan
from servers import KEY

from chainofimages import ChainOfImages, Sketchpad

SPECK = {"left": 0.748, "top": 0.746, "right": 0.752, "bottom": 0.754, "image": 0}
CALLS = [("draw", {"source": SVG}), ("edit", {"id": "nothing"}), ("zoom", SPECK)]


def completions(pad, server):
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY)
    messages = [{"role": "user", "content": "Look."}]
    while True:
        reply = client.chat.completions.create(model="m", messages=messages, tools=pad.tools())
        messages.append(message := reply.choices[0].message)
        if not message.tool_calls:
            return message.content
        messages += pad.respond(message.tool_calls)


def responses(pad, server):
    client, form = openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY), "openai-responses"
    items = [{"role": "user", "content": "Look."}]
    while True:
        reply = client.responses.create(model="m", input=items, tools=pad.tools(format=form))
        if (call := reply.output[0]).type != "function_call":
            return reply.output_text
        items += [call, *pad.respond(reply.output, format=form)]


def messages(pad, server):
    client, form = anthropic.Anthropic(base_url=server.url, api_key=KEY), "anthropic"
    turns = [{"role": "user", "content": "Look."}]
    while True:
        reply = client.messages.create(
            model="m", max_tokens=99, messages=turns, tools=pad.tools(format=form)
        )
        if (call := reply.content[-1]).type != "tool_use":
            return call.text
        turns += [
            {"role": "assistant", "content": reply.content},
            *pad.respond(reply.content, format=form),
        ]


def pydantic_model(server):
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    return OpenAIChatModel("m", provider=OpenAIProvider(base_url=f"{server.url}/v1", api_key=KEY))


def agent(pad, server):
    from pydantic_ai import Agent

    from chainofimages.integrations.pydantic_ai import toolset

    return asyncio.run(Agent(pydantic_model(server), toolsets=[toolset(pad)]).run("Look.")).output


@pytest.mark.parametrize("loop", [completions, responses, messages, agent])
def test_a_model_draws_errs_and_zooms(server, loop):
    server.tool_calls = list(CALLS)
    server.answer = lambda text, images: str(("No element has" in text, list(map(middle, images))))
    assert loop(Sketchpad(images=[scan()], size=50), server) == str((True, [RED, RED]))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("paint", "{}", "There are: draw, edit, zoom"),
        ("draw", '{"source": ', "not valid JSON"),
        ("draw", "[]", "one JSON object"),
        ("draw", {"svg": SVG}, "It has: source"),
        ("draw", {"source": "a", "language": "tikz"}, "There are: svg"),
        ("zoom", {"left": 0}, "needs top"),
        ("zoom", SPECK | {"left": "west"}, "left must be"),
        ("zoom", SPECK | {"right": 900}, "0 to 1"),
    ],
)
def test_a_bad_call_becomes_text(name, arguments, message):
    (result,) = Sketchpad(images=[scan((9, 9))]).call(name, arguments, format="anthropic", id="1")
    assert result["is_error"] and message in result["content"][0]["text"]


def test_a_turns_calls_are_all_answered_before_any_picture(server):
    calls = [
        {
            "id": f"c{number}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for number, (name, arguments) in enumerate(CALLS)
    ]
    answers = Sketchpad(images=[scan()], size=50).respond(calls)
    assert [message["role"] for message in answers] == ["tool", "tool", "tool", "user"]
    turns = [
        {"role": "user", "content": "Look."},
        {"role": "assistant", "tool_calls": calls},
        *answers,
    ]
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY)
    assert (
        client.chat.completions.create(model="m", messages=turns).choices[0].message.content
        == "Answer: 2 pictures"
    )


@pytest.mark.parametrize("unused", [None, "", 0])
def test_strict_mode_may_send_every_argument(unused):
    pad = Sketchpad(images=[scan()])
    (zoom,) = (tool for tool in pad.tools(format="anthropic") if tool["name"] == "zoom")
    result = pad.serve("zoom", dict.fromkeys(zoom["input_schema"]["properties"], unused) | SPECK)
    assert middle(result.image) == RED


def test_pydantic_ai_hears_of_a_refusal_as_a_failure(server):
    from pydantic_ai import Agent

    from chainofimages.integrations.pydantic_ai import toolset

    server.tool_calls = [("edit", {"id": "nothing"})]
    result = asyncio.run(
        Agent(pydantic_model(server), toolsets=[toolset(Sketchpad())]).run("Look.")
    )
    parts = [part for message in result.all_messages() for part in message.parts]
    assert [part.outcome for part in parts if part.part_kind == "tool-return"] == ["failed"]


def test_a_pydantic_ai_model_is_known_by_its_server(server):
    from chainofimages.integrations.pydantic_ai import PydanticAIChat

    here, there = (
        PydanticAIChat(pydantic_model(at))
        for at in (server, SimpleNamespace(url="http://127.0.0.1:9"))
    )
    assert repr(here) != repr(there) and KEY not in repr(here)


def test_a_pydantic_ai_model_is_a_vlm(server):
    from chainofimages.integrations.pydantic_ai import PydanticAIChat

    server.answer = lambda text, images: f"Answer: {middle(images[0])}" if images else SVG
    blocking, awaited = (ChainOfImages(vlm=PydanticAIChat(pydantic_model(server))) for _ in "ab")
    chains = [blocking.run("Colour?"), asyncio.run(awaited.arun("Colour?"))]
    assert [(c.answer, c.usage.output_tokens) for c in chains] == [(str(RED), 14)] * 2


def test_inspect_scores_a_system_and_logs_its_pictures(tmp_path):
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import answer

    from chainofimages.integrations.inspect_ai import InspectChat, chain_of_images

    outputs = [ModelOutput.from_content("mockllm", text) for text in (SVG, "Answer: red")]
    for output in outputs:
        output.usage = ModelUsage(input_tokens=1, output_tokens=1)
    solver = chain_of_images(ChainOfImages(vlm=InspectChat(), size=20))
    task = inspect_ai.Task([Sample("Colour?", target="red")], solver=solver, scorer=answer("line"))
    model = get_model("mockllm/model", custom_outputs=outputs)
    (log,) = inspect_ai.eval(task, model=model, log_dir=str(tmp_path), display="none")
    assert log.results.scores[0].metrics["accuracy"].value == 1
    sample = log.samples[0]
    assert any(part.type == "image" for part in sample.messages[1].content_list)
    assert sum(event.event == "model" for event in sample.events) == 2


def test_inspects_choice_scorer_and_cached_tokens(tmp_path):
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import choice

    from chainofimages.integrations.inspect_ai import InspectChat, chain_of_images

    outputs = [ModelOutput.from_content("mockllm", "Answer: (B) red") for _ in range(2)]
    for output in outputs:
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, input_tokens_cache_read=40)
    model = get_model("mockllm/model", custom_outputs=outputs)
    system = ChainOfImages(vlm=InspectChat(model))
    sample = Sample("Colour?", choices=["blue", "red"], target="B")
    task = inspect_ai.Task([sample], solver=chain_of_images(system), scorer=choice())
    (log,) = inspect_ai.eval(task, model=model, log_dir=str(tmp_path), display="none")
    assert log.results.scores[0].metrics["accuracy"].value == 1
    assert asyncio.run(system.arun("Colour?")).usage.input_tokens == 41
