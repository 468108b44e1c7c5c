"""The MCP server, through the official client."""

import asyncio
import os
import random
import sys
import threading

import pytest
from helpers import RED, SVG, middle, scan
from mcp import Client, ClientSession, StdioServerParameters, stdio_client
from pdfs import pdf, text
from PIL import Image
from servers import opened

from chainofimages._core import scope
from chainofimages.integrations.mcp import server

SPECK = {"left": 0.748, "top": 0.746, "right": 0.752, "bottom": 0.754}


def results(served, *calls):
    async def main():
        async with Client(served) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(main())


def test_the_command_serves_every_tool_over_standard_input_and_output(tmp_path):
    scan().save(tmp_path / "page.png")
    (tmp_path / "sales.csv").write_text("day,sold\n1,3\n2,5\n")
    (tmp_path / os.fsdecode(b"caf\xe9.csv")).write_text("a,b\n1,2\n")
    chart = {"data": {"name": "sales"}, "mark": "bar", "encoding": {"y": {"field": "sold"}}}
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "chainofimages", "mcp", str(tmp_path)]
    )

    async def main():
        async with (
            stdio_client(command, sys.__stderr__) as streams,
            ClientSession(*streams) as client,
        ):
            await client.initialize()
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == [
                "draw",
                "edit",
                "zoom",
                "find",
                "search",
                "open",
            ]
            assert all(tool.annotations.read_only_hint for tool in tools)
            assert "dot" in tools[0].input_schema["properties"]["language"]["enum"]
            assert "caf?.csv" in (await client.call_tool("open", {"path": "."})).content[0].text
            await client.call_tool("open", {"path": "sales.csv"})
            drawn = await client.call_tool("draw", {"source": chart, "language": "vega-lite"})
            assert drawn.content[1].type == "image"
            await client.call_tool("open", {"path": "page.png"})
            return (await client.call_tool("zoom", SPECK)).content[1].data

    assert middle(opened(asyncio.run(main()))) == RED


@pytest.mark.parametrize(
    "path", ["../outside/c.csv", "door/c.csv", "loop/../door/c.csv", "{outside}/c.csv"]
)
def test_nothing_outside_the_folders_is_opened(tmp_path, path):
    (shared := tmp_path / "shared").mkdir()
    (outside := tmp_path / "outside").mkdir()
    (outside / "c.csv").write_text("secret,n\nx,1\n")
    (shared / "loop").symlink_to("loop")
    (shared / "door").symlink_to(outside)
    (result,) = results(server([shared]), ("open", {"path": path.format(outside=outside)}))
    assert result.is_error and "secret" not in result.content[0].text


def test_each_file_keeps_a_name_of_its_own(tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "t.csv").write_text(f"{folder},n\nx,1\n")
        scan((20, 10)).save(tmp_path / folder / "p.png")
    paths = ["a/t.csv", "b/t.csv", "a/t.csv", "a/p.png", "b/p.png"]
    told = [
        r.content[0].text
        for r in results(server([tmp_path]), *(("open", {"path": p}) for p in paths))
    ]
    starts = [
        'The table "t" ',
        'The table "t_2" ',
        'The table "t" ',
        "attachment:0 ",
        "attachment:1 ",
    ]
    assert all(map(str.startswith, told, starts))


def test_a_pdf_is_opened_and_searched(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf(text("Preface"), text("Warranty terms")))
    shown, found = results(
        server([tmp_path]), ("open", {"path": "a.pdf"}), ("find", {"text": "warranty"})
    )
    assert "2 pages" in shown.content[0].text and "page 2" in found.content[0].text


def test_a_result_stays_under_a_megabyte(tmp_path):
    Image.frombytes("RGB", (1500, 1500), random.Random(0).randbytes(3 * 1500**2)).save(
        tmp_path / "noise.jpg", quality=98
    )
    (result,) = results(server([tmp_path]), ("open", {"path": "noise.jpg"}))
    assert not result.is_error and len(result.model_dump_json()) < 10**6


def test_old_pictures_are_forgotten():
    whole = {"left": 0, "top": 0, "right": 1, "bottom": 1}
    calls = [
        *[("draw", {"source": SVG})] * 40,
        *(("zoom", whole | {"picture": n}) for n in (1, 40)),
    ]
    assert [r.is_error for r in results(server(size=8, max_steps=5), *calls)] == [False] * 40 + [
        True,
        False,
    ]


def test_a_cancelled_call_stops_its_work():
    started, stopped = threading.Event(), threading.Event()

    def endless(svg, *, size):
        started.set()
        try:
            scope.sleep(60)
        finally:
            stopped.set()

    async def main():
        async with Client(server(rasterizer=endless)) as client:
            call = asyncio.create_task(client.call_tool("draw", {"source": SVG}))
            await asyncio.to_thread(started.wait)
            call.cancel()
            return await asyncio.to_thread(stopped.wait, 30)

    assert asyncio.run(main())
