"""The operations as tools: their schemas, and the answer to a model's call."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from PIL.Image import Image

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import Request
from chainofimages._engine.canvas import Canvas
from chainofimages._engine.operation import Tool, with_types
from chainofimages._engine.operations import OPERATIONS


class ToolResult(NamedTuple):
    """What one tool call gives: text for the model, and a picture unless it was refused."""

    text: str
    image: Image | None = None
    refused: bool = False


def tools_of(canvas: Canvas) -> list[Tool]:
    return [tool for operation in OPERATIONS if (tool := operation.tool(canvas))]


def schema_of(tool: Tool) -> dict[str, Any]:
    """An option also takes null, since a framework's strict mode makes it required."""
    properties = {}
    for name, argument in tool.arguments.items():
        schema: dict[str, Any] = {"type": argument.type, "description": argument.description}
        if argument.choices:
            schema["enum"] = list(argument.choices)
        elif not argument.required:
            schema["type"] = [argument.type, "null"]
        properties[name] = schema
    required = [name for name, argument in tool.arguments.items() if argument.required]
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def request_of(name: str, arguments: object, canvas: Canvas) -> Request:
    for operation in OPERATIONS:
        tool = operation.tool(canvas)
        if tool and tool.name == name:
            return operation.read_call(_checked(tool, as_object(arguments)), canvas)
    names = ", ".join(tool.name for tool in tools_of(canvas))
    raise DrawingError(f"There is no tool {excerpt(str(name))}. There are: {names}.")


def as_object(arguments: object) -> Mapping[str, Any]:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}")
        except (ValueError, RecursionError) as error:
            raise DrawingError(f"The arguments are not valid JSON: {error}") from None
    if not isinstance(arguments, Mapping):
        raise DrawingError("The arguments must be one JSON object.")
    return arguments


def _checked(tool: Tool, arguments: Mapping[str, Any]) -> dict[str, Any]:
    given = with_types(tool, arguments)
    for name in given:
        if name not in tool.arguments and name not in tool.other_names:
            raise DrawingError(
                f"{tool.name} has no argument {excerpt(str(name))}. It has: "
                f"{', '.join(tool.arguments)}."
            )
    missing = [
        name for name, argument in tool.arguments.items() if argument.required and name not in given
    ]
    if missing and given.keys() <= tool.arguments.keys():  # Else they may have other names.
        raise DrawingError(f"{tool.name} needs {', '.join(missing)}.")
    return given
