"""The sketchpad as tools, through the official clients, MCP, pydantic-ai and Inspect."""

import asyncio
import sys

import anthropic
import openai
import pytest
from helpers import RED, SVG, middle, scan
from servers import KEY, opened

from chainofimages import ChainOfImages, Sketchpad
from chainofimages._sketchpad.rolling import RollingPad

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
        for call in message.tool_calls:
            messages += pad.call(call.function.name, call.function.arguments, id=call.id)


def responses(pad, server):
    client, form = openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY), "openai-responses"
    items = [{"role": "user", "content": "Look."}]
    while True:
        reply = client.responses.create(model="m", input=items, tools=pad.tools(format=form))
        if (call := reply.output[0]).type != "function_call":
            return reply.output_text
        items += [call, *pad.call(call.name, call.arguments, format=form, id=call.call_id)]


def messages(pad, server):
    client, form = anthropic.Anthropic(base_url=server.url, api_key=KEY), "anthropic"
    turns = [{"role": "user", "content": "Look."}]
    while True:
        reply = client.messages.create(
            model="m", max_tokens=99, messages=turns, tools=pad.tools(format=form)
        )
        if (call := reply.content[-1]).type != "tool_use":
            return call.text
        result = pad.call(call.name, call.input, format=form, id=call.id)
        turns += [
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": result},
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


def test_mcp_serves_the_tools_and_opens_only_what_it_was_given(tmp_path):
    from mcp import ClientSession, StdioServerParameters, stdio_client

    (shared := tmp_path / "shared").mkdir()
    scan().save(shared / "page.png")
    scan().save(tmp_path / "private.png")
    (shared / "link.png").symlink_to(tmp_path / "private.png")
    (shared / "sales.csv").write_text("day,sold\n1,3\n2,5\n")
    chart = {"data": {"name": "sales"}, "mark": "bar", "encoding": {"y": {"field": "sold"}}}
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "chainofimages", "mcp", str(shared)]
    )

    async def main():
        with (tmp_path / "errors").open("w") as errors:
            async with stdio_client(command, errors) as streams, ClientSession(*streams) as client:
                await client.initialize()
                tools = (await client.list_tools()).tools
                assert [tool.name for tool in tools] == ["draw", "edit", "zoom", "open"]
                assert "dot" in tools[0].input_schema["properties"]["language"]["enum"]
                for path in ("../private.png", "link.png", str(tmp_path / "private.png")):
                    assert (await client.call_tool("open", {"path": path})).is_error
                for path in ("page.png", "sales.csv"):
                    assert not (await client.call_tool("open", {"path": path})).is_error
                drawn = await client.call_tool("draw", {"source": chart, "language": "vega-lite"})
                assert drawn.content[1].type == "image"
                return (await client.call_tool("zoom", SPECK)).content[1].data

    assert middle(opened(asyncio.run(main()))) == RED


def test_a_servers_sketchpad_forgets_old_pictures():
    pad = RollingPad([], size=8)
    assert not any(pad._serve("draw", {"source": SVG}).refused for _ in range(400))
    assert len(pad.steps) == len(pad._drawings) == 32
    whole = {"left": 0, "top": 0, "right": 1, "bottom": 1}
    assert [pad._serve("zoom", whole | {"picture": n}).refused for n in (1, 400)] == [True, False]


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
