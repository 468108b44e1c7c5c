"""The sketchpad as an MCP server. `chainofimages mcp` runs it over standard input and output."""

import asyncio
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from chainofimages._core.encoding import encode
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.stored import StrPath
from chainofimages._runtime.extras import needs
from chainofimages._sketchpad.results import Result
from chainofimages._sketchpad.rolling import RollingPad
from chainofimages._sketchpad.tools import Tool

with needs("mcp"):
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

__all__ = ["server"]

_PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}


def server(folders: Sequence[StrPath] = (), **options: Any) -> Server[Any]:
    """`draw`, `edit` and `zoom`, and `open` for the images and CSV files under `folders`.

    The keywords are those of `Sketchpad`. It keeps the latest 32 pictures, 4 images and 4 tables.
    """
    pad = RollingPad(folders, **options)
    tools = pad._tools()
    if pad.folders:
        where = ", ".join(map(str, pad.folders))
        about = f"Open an image to zoom into or draw on, or a CSV file to chart, from {where}."
        tools.append(Tool("open", f'{about} A folder, such as ".", lists its files.', _PATH))

    def serve(name: str, arguments: dict[str, Any]) -> Result:
        try:
            if name == "open" and pad.folders:
                return pad.open(str(arguments.get("path", ".")))
            return pad._serve(name, arguments)
        except (ChainOfImagesError, OSError) as error:
            return Result(str(error), refused=True)

    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        listed = [
            types.Tool(name=name, description=about, input_schema=schema)
            for name, about, schema in tools
        ]
        return types.ListToolsResult(tools=listed)

    async def call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        result = await asyncio.to_thread(serve, call.name, call.arguments or {})
        content: list[Any] = [types.TextContent(text=result.text)]
        if result.image:
            encoded = await asyncio.to_thread(encode, result.image)
            content.append(types.ImageContent(data=encoded.base64, mime_type=encoded.media_type))
        return types.CallToolResult(content=content, is_error=result.refused)

    return Server(
        "chainofimages",
        version=version("chainofimages"),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _over_stdio(served: Server[Any]) -> None:
    async with stdio_server() as (read, write):
        await served.run(read, write, served.create_initialization_options())
