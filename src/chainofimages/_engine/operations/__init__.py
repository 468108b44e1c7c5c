"""The operations. The loop, the prompted drawer, the tools and MCP walk this list."""

from typing import Any

from chainofimages._core.values import Request
from chainofimages._engine.operation import Operation, ReplyText
from chainofimages._engine.operations.draw import Draw, EditElement
from chainofimages._engine.operations.scene import Paint
from chainofimages._engine.operations.search import FindWords, SearchPages
from chainofimages._engine.operations.zoom import Zoom

__all__ = ["OPERATIONS", "Operation", "ReplyText", "operation_for"]

OPERATIONS: list[Operation[Any]] = [
    Draw(),
    EditElement(),
    Zoom(),
    FindWords(),
    SearchPages(),
    Paint(),
]


def operation_for(request: Request) -> Operation[Any]:
    for operation in OPERATIONS:
        if isinstance(request, operation.requests):
            return operation
    raise TypeError(f"No operation serves a {type(request).__name__}.")
