"""The operations as tools: their schemas, a model's calls and the results, in each API's form."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from PIL.Image import Image

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.messages import image_part
from chainofimages._core.values import Request
from chainofimages._engine.canvas import Canvas
from chainofimages._engine.operation import Tool, with_types
from chainofimages._engine.operations import OPERATIONS

ToolFormat = Literal["openai", "openai-responses", "anthropic"]
Json = dict[str, Any]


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


class Call(NamedTuple):
    id: str
    name: str
    arguments: object


def declared(tool: Tool, format: ToolFormat) -> Json:
    about = {"name": tool.name, "description": tool.description}
    schema = schema_of(tool)
    if format == "anthropic":
        return about | {"input_schema": schema}
    if format == "openai-responses":
        return about | {"parameters": schema, "type": "function", "strict": False}
    return {"type": "function", "function": about | {"parameters": schema}}


def call_in(item: object) -> Call | None:
    """The call that one item of a reply makes, as a client's object or as a dictionary."""
    if function := _field(item, "function"):
        return Call(_field(item, "id"), _field(function, "name"), _field(function, "arguments"))
    if _field(item, "type") == "function_call":
        return Call(_field(item, "call_id"), _field(item, "name"), _field(item, "arguments"))
    if _field(item, "type") == "tool_use":
        return Call(_field(item, "id"), _field(item, "name"), _field(item, "input"))
    return None


def _field(item: object, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def delivered(results: Sequence[tuple[str, ToolResult]], format: ToolFormat) -> list[Json]:
    """What answers the calls with these ids: messages, input items, or content blocks."""
    if format == "anthropic":
        return [_tool_result(id, result) for id, result in results]
    if format == "openai-responses":
        return [_function_output(id, result) for id, result in results]
    messages: list[Json] = [
        {"role": "tool", "tool_call_id": id, "content": result.text} for id, result in results
    ]
    # A tool's message cannot hold a picture, so one user turn follows them all.
    shown = [part for _, result in results if result.image for part in _parts(result, format)]
    return [*messages, {"role": "user", "content": shown}] if shown else messages


def _parts(result: ToolResult, format: ToolFormat) -> list[Json]:
    text = {"type": "text", "text": result.text}
    return [text, image_part(result.image, format)] if result.image else [text]


def _tool_result(id: str, result: ToolResult) -> Json:
    content = _parts(result, "anthropic")
    return {
        "type": "tool_result",
        "tool_use_id": id,
        "content": content,
        "is_error": result.refused,
    }


def _function_output(id: str, result: ToolResult) -> Json:
    output = [{"type": "input_text", "text": result.text}]
    if result.image:
        output.append(image_part(result.image, "openai-responses"))
    return {"type": "function_call_output", "call_id": id, "output": output}
