"""Replace, add or remove one element of a drawing."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

from chainofimages._core.errors import DrawingError
from chainofimages._core.values import Request, Step
from chainofimages._replies.fences import Fence
from chainofimages._sketchpad.contents import Contents
from chainofimages._sketchpad.operation import Argument, Operation, Tool, Turn, Written
from chainofimages._sketchpad.operations.draw import CAPTION
from chainofimages._sketchpad.renderer import Renderer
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

    def make(self, request: Edit, contents: Contents, renderer: Renderer) -> Step:
        if request.step is None:
            index = contents.latest_whole(drawn=True)
        else:
            index = contents.whole_of(request.step)
        drawing = None if index is None else contents.step(index).drawing
        if drawing is None:
            reason = "there is none yet" if request.step is None else "that picture is not one"
            raise DrawingError(f"An edit needs a drawing, and {reason}.")
        xml, warnings = edited(drawing, request.id, request.svg)
        return renderer.render(Picture("", xml, warnings), contents, caption=CAPTION)

    def text_of(self, request: Edit) -> str:
        return request.svg or ""

    def tool(self, contents: Contents) -> Tool:
        arguments = {
            "id": Argument("string", "The element's id. A new id adds an element on top.", True),
            "svg": Argument("string", "The new element. Leave it out to remove the old one."),
            "picture": Argument("integer", "The N of Picture N. By default, the latest drawing."),
        }
        about = "Replace, add or remove one element of a drawing, and look at the result."
        return Tool("edit", about, arguments)

    def read_call(self, arguments: Mapping[str, Any], contents: Contents) -> Edit:
        step = arguments["picture"] - 1 if arguments.get("picture") else None
        return Edit(arguments["id"], arguments.get("svg"), step=step)

    def introduce(self, contents: Contents) -> Iterator[str]:
        if any(step.drawing and not step.language for step in contents.steps.values()):
            yield _SYNTAX

    def suggest(self, step: Step, number: int, contents: Contents) -> Iterator[str]:
        if step.drawing is not None:
            yield _SYNTAX

    def find_in(self, turn: Turn, contents: Contents) -> Iterator[Written]:
        for fence in turn.fences:
            if fence.tag == "edit":
                yield Written(fence.start, fence.end, partial(_read, fence))

    def advise(self, unread: str, contents: Contents) -> str | None:
        return f"A request was not understood. {_SYNTAX}" if _ATTEMPT.search(unread) else None


def _read(fence: Fence, contents: Contents) -> Edit:
    named = _ID_ATTRIBUTE.search(fence.info) or _BARE_ID.match(fence.info)
    named = named or _ID_ATTRIBUTE.search(fence.body)
    if not named:
        raise DrawingError(f"The edit names no element. {_SYNTAX}")
    return Edit(named[1], fence.body.rstrip() or None)
