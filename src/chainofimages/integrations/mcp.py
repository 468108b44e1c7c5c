"""The sketchpad as an MCP server. `chainofimages mcp` runs it over standard input and output."""

import asyncio
from collections.abc import Sequence
from typing import Any

from chainofimages import __version__
from chainofimages._core import scope
from chainofimages._core.pixels.encoding import encode
from chainofimages._core.values import StrPath
from chainofimages._engine.folders import FolderPad
from chainofimages._engine.tools import ToolResult, schema_of
from chainofimages._runtime import threads
from chainofimages._runtime.extras import needs

with needs("mcp"):
    from mcp import types
    from mcp.server.lowlevel import Server

__all__ = ["server"]

# Claude Desktop refuses a result of more than 1 MB.
_MOST_PICTURE_BYTES, _MOST_TEXT = 850_000, 20_000


def server(folders: Sequence[StrPath] = (), **options: Any) -> Server[Any]:
    """The sketchpad's tools, and `open` for the images, PDFs and tables under `folders`.

    The keywords are those of `Sketchpad`. It keeps the latest 32 pictures, 4 images and 4 tables.
    """
    pad = FolderPad(folders, **options)
    harmless = types.ToolAnnotations(
        read_only_hint=True, destructive_hint=False, open_world_hint=False
    )
    listed = [
        types.Tool(
            name=tool.name,
            description=_in_utf_8(tool.description),
            input_schema=schema_of(tool),
            annotations=harmless,
        )
        for tool in pad.offered()
    ]

    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        this_call = scope.Scope()

        def serve() -> types.CallToolResult:
            with this_call.entered():
                return _delivered(pad.serve(call.name, call.arguments or {}))

        try:
            return await asyncio.wrap_future(threads.start(serve))
        finally:
            this_call.cancelled.set()  # If the client has given up, the next call need not wait.

    return Server(
        "chainofimages",
        version=__version__,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _delivered(result: ToolResult) -> types.CallToolResult:
    content: list[Any] = [types.TextContent(text=_in_utf_8(result.text[:_MOST_TEXT]))]
    if result.image:
        encoded = encode(result.image, _MOST_PICTURE_BYTES)
        content.append(types.ImageContent(data=encoded.base64, mime_type=encoded.media_type))
    return types.CallToolResult(content=content, is_error=result.refused)


def _in_utf_8(text: str) -> str:
    """A file's name may hold bytes that no JSON can."""
    return text.encode(errors="replace").decode()
