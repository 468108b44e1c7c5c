"""The sketchpad as an MCP server, which opens files on request and forgets old pictures.

`chainofimages mcp` runs it over standard input and output."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from chainofimages import (
    Canvas,
    ChainOfImagesError,
    Earlier,
    Sight,
    Sketchpad,
    StrPath,
    ToolResult,
    __version__,
)
from chainofimages._core import scope
from chainofimages._core.documents import ABOUT
from chainofimages._core.errors import excerpt
from chainofimages._core.pixels import encode
from chainofimages._core.sight import ANY_SERVICE
from chainofimages._engine.canvas import describe_images
from chainofimages._engine.operation import Argument, Tool
from chainofimages._engine.sketchpad import as_object, schema_of, tools_of
from chainofimages._runtime import threads
from chainofimages._runtime.extras import needs
from chainofimages._tables.given import SUFFIXES, in_words

_KEPT_PICTURES, _KEPT_FILES = 32, 4
_MOST_LISTED = 100
_NETWORK_PATHS = ("\\\\", "//")  # Windows would connect in order to look at one.


with needs("mcp"):
    from mcp import types
    from mcp.server.lowlevel import Server

__all__ = ["server"]
# Claude Desktop refuses a result of more than 1 MB.
_MOST_PICTURE_BYTES, _MOST_TEXT = 850_000, 20_000


class FolderPad(Sketchpad):
    def __init__(
        self, folders: Sequence[StrPath], *, sight: Sight | None = None, **options: Any
    ) -> None:
        super().__init__(sight=sight or ANY_SERVICE, **options)
        self._workspace.folders = [
            Path(os.path.realpath(Path(folder).expanduser())) for folder in folders
        ]
        for folder in self._workspace.folders:
            if not folder.is_dir():
                raise ChainOfImagesError(f"{folder} is not a folder.")
        self._table_files: dict[str, Path] = {}

    def offered(self) -> list[Tool]:
        offered = tools_of(Canvas("", self._workspace))
        if self._workspace.folders:
            about = (
                "Open an image or a PDF to zoom into, search or draw on, or a table to chart, from "
                f'{self._where()}. A folder, such as ".", lists its files.'
            )
            offered.append(
                Tool("open", about, {"path": Argument("string", "Its path.", required=True)})
            )
        return offered

    def serve(self, name: str, arguments: str | Mapping[str, Any]) -> ToolResult:
        with self._workspace.lock:
            try:
                if name == "open" and self._workspace.folders:
                    with scope.Scope(self._workspace.settings.timeout).entered():
                        return self._open(self._find(str(as_object(arguments).get("path") or ".")))
                return super().serve(name, arguments)
            except (ChainOfImagesError, OSError) as error:
                return ToolResult(str(error), refused=True)
            finally:
                self._forget_the_oldest()

    def _forget_the_oldest(self) -> None:
        """The limits start anew, too."""
        _keep_the_latest(self._workspace.steps, _KEPT_PICTURES)
        _keep_the_latest(self._workspace.documents, _KEPT_FILES)
        _keep_the_latest(self._workspace.data, _KEPT_FILES)
        self._workspace.counted_steps = self._workspace.counted_pixels = 0

    def _where(self) -> str:
        return ", ".join(map(str, self._workspace.folders))

    def _find(self, name: str) -> Path:
        """Every link is followed before the check. A path outside gets one answer, there or not."""
        missing = ChainOfImagesError(f"There is no {excerpt(name, 200)} in {self._where()}.")
        if name.startswith(_NETWORK_PATHS):
            raise missing
        for folder in self._workspace.folders:
            try:
                path = Path(os.path.realpath(folder / name, strict=True))
            except (OSError, ValueError):  # as at a loop of links
                continue
            if any(map(path.is_relative_to, self._workspace.folders)) and (
                path.is_file() or path.is_dir()
            ):
                return path
        raise missing

    def _open(self, path: Path) -> ToolResult:
        if path.is_dir():
            return ToolResult(_listing(path))
        if path.suffix.lower() in SUFFIXES:
            name = self._table_name(path)
            self._workspace.data.pop(name, None)  # so that it counts as the latest
            self._workspace.attach((), {name: path})
            return ToolResult(in_words({name: self._workspace.data[name]}, whole=False))
        self._workspace.attach([path], None)
        canvas = Canvas("", self._workspace)
        number, image = len(canvas.documents) - 1, canvas.images[-1]
        self._workspace.earlier = Earlier(images=number, steps=len(canvas.steps))
        if ABOUT in image.info:
            about = f"attachment:{number} {image.info[ABOUT]}"
        else:
            about = describe_images(canvas, number)
        return ToolResult(about, canvas.attachment_sight.fit(image))

    def _table_name(self, path: Path) -> str:
        """Its file's stem, with a number if another file has had that."""
        stem = path.stem.encode(errors="replace").decode()
        name, count = stem, 1
        while self._table_files.setdefault(name, path) != path:
            count += 1
            name = f"{stem}_{count}"
        return name


def _keep_the_latest(items: dict[Any, Any], count: int) -> None:
    for key in list(items)[:-count]:
        del items[key]


def _listing(folder: Path) -> str:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    names = sorted(f"{path.name}/" if path.is_dir() else path.name for path in visible)
    if len(names) > _MOST_LISTED:
        names[_MOST_LISTED:] = [f"and {len(names) - _MOST_LISTED:,} more"]
    return "\n".join(names) or "It is empty."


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
