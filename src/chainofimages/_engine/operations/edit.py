"""Replace, add or remove one element of a drawing."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

from chainofimages._core.errors import DrawingError
from chainofimages._core.text import Fence
from chainofimages._core.values import Request, Step
from chainofimages._engine.canvas import Canvas, latest_whole, step_at, whole_of
from chainofimages._engine.operation import Argument, Operation, ReplyText, Tool, Written
from chainofimages._engine.operations.draw import CAPTION
from chainofimages._engine.renderer import Renderer
from chainofimages._svg.edits import edited
from chainofimages._svg.scan import Picture

_SYNTAX = (
    "To change one element, write a code fence tagged `edit ID` that holds the new element. A new "
    "ID adds it, and an empty fence removes it."
)
_ID_ATTRIBUTE = re.compile(r"""\bid\s*+=\s*+["']([^"']++)""")
_BARE_ID = re.compile(r"\s*+(?:id=|#)?(\S+)")
_ATTEMPT = re.compile(
    r"(?im)^[\s*_#>-]{0,9}+edit(?=[^\n]{0,99}[\d<(])\b(?:[^\n:.]{0,40}:| ?\()"
    r"""|"(?:name|tool)"\s*+:\s*+"edit"""
)


@dataclass(frozen=True)
class Edit(Request):
    """Replaces the latest drawing's element of this `id`, or adds it. With no `svg`, removes it."""

    id: str
    svg: str | None = None
    _: KW_ONLY
    step: int | None = None
    """Change this step's drawing instead, counted from 0."""


class EditElement(Operation[Edit]):
    requests = (Edit,)
    supersedes = True

    def make(self, request: Edit, canvas: Canvas, renderer: Renderer) -> Step:
        if request.step is None:
            index = latest_whole(canvas, drawn=True)
        else:
            index = whole_of(canvas, request.step)
        drawing = None if index is None else step_at(canvas, index).drawing
        if drawing is None:
            reason = "there is none yet" if request.step is None else "that picture is not one"
            raise DrawingError(f"An edit needs a drawing, and {reason}.")
        xml, warnings = edited(drawing, request.id, request.svg)
        return renderer.render(Picture("", xml, warnings), canvas, caption=CAPTION)

    def text_of(self, request: Edit) -> str:
        return request.svg or ""

    def tool(self, canvas: Canvas) -> Tool:
        arguments = {
            "id": Argument("string", "The element's id. A new id adds an element on top.", True),
            "svg": Argument("string", "The new element. Leave it out to remove the old one."),
            "picture": Argument("integer", "The N of Picture N. By default, the latest drawing."),
        }
        about = "Replace, add or remove one element of a drawing, and look at the result."
        return Tool("edit", about, arguments)

    def read_call(self, arguments: Mapping[str, Any], canvas: Canvas) -> Edit:
        step = arguments["picture"] - 1 if arguments.get("picture") else None
        return Edit(arguments["id"], arguments.get("svg"), step=step)

    def introduce(self, canvas: Canvas) -> Iterator[str]:
        if any(step.drawing and not step.language for step in canvas.steps):
            yield _SYNTAX

    def suggest(self, step: Step, canvas: Canvas) -> Iterator[str]:
        if step.drawing is not None:
            yield _SYNTAX

    def find_in(self, turn: ReplyText, canvas: Canvas) -> Iterator[Written]:
        for fence in turn.fences:
            if fence.tag == "edit":
                yield Written(fence.start, fence.end, partial(_read, fence))

    def advise(self, unread: str, canvas: Canvas) -> str | None:
        return f"A request was not understood. {_SYNTAX}" if _ATTEMPT.search(unread) else None


def _read(fence: Fence, canvas: Canvas) -> Edit:
    named = _ID_ATTRIBUTE.search(fence.info) or _BARE_ID.match(fence.info)
    named = named or _ID_ATTRIBUTE.search(fence.body)
    if not named:
        raise DrawingError(f"The edit names no element. {_SYNTAX}")
    return Edit(named[1], fence.body.rstrip() or None)
