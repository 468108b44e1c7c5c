"""`Sketchpad`: pictures outside a run, for a user or as a model's tools in each API's form."""

import json
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from PIL.Image import Image

from chainofimages._core import scope
from chainofimages._core.errors import DrawingError, LimitError, check_choice, excerpt
from chainofimages._core.messages import caption, image_part
from chainofimages._core.protocols import ImaginerLike, Language, Narrated, RasterizerLike
from chainofimages._core.sight import ANY_SERVICE, BY_FORMAT, Sight
from chainofimages._core.values import Request, Step, Table
from chainofimages._documents.sources import ImageLike
from chainofimages._engine.canvas import Canvas
from chainofimages._engine.operation import Tool, with_types
from chainofimages._engine.operations import OPERATIONS, operation_for
from chainofimages._engine.operations.draw import Figure
from chainofimages._engine.settings import Settings
from chainofimages._engine.workspace import Workspace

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


class Sketchpad:
    """The pictures of one question. Add to it yourself, or give it to a model as tools.

    The keywords are those of `ChainOfImages` and its `run`. Here `max_chars` and `timeout` bound
    each item. Threads that share a sketchpad take turns.

    Without a `sight`, a model is asked for boxes in fractions, and is told the attached images'
    own sizes. If you send it smaller ones, give the `sight` that you fit them with.
    """

    def __init__(
        self,
        *,
        images: Iterable[ImageLike] | Mapping[str, ImageLike] = (),
        data: Mapping[str, Any] | None = None,
        rasterizer: RasterizerLike | None = None,
        imaginer: ImaginerLike | None = None,
        languages: Sequence[Language] = (),
        size: int | None = None,
        max_steps: int = Settings.max_steps,
        max_chars: int = Settings.max_chars,
        max_pixels: int = Settings.max_pixels,
        timeout: float = Settings.timeout,
        sight: Sight | None = None,
    ) -> None:
        settings = Settings(
            rasterizer=rasterizer,
            imaginer=imaginer,
            languages=languages,
            size=size,
            max_steps=max_steps,
            max_chars=max_chars,
            max_pixels=max_pixels,
            timeout=timeout,
            sight=sight,
        )
        self._workspace = Workspace(settings)
        with scope.Scope(timeout).entered():
            self._workspace.attach(images, data)

    @property
    def steps(self) -> tuple[Step, ...]:
        """The pictures so far."""
        return tuple(self._workspace.steps.values())

    @property
    def images(self) -> tuple[Image, ...]:
        """The question's images: upright, in RGB, and at their full size."""
        return tuple(document.overview for document in self._workspace.documents.values())

    @property
    def data(self) -> Mapping[str, Table]:
        """The question's tables."""
        return MappingProxyType(self._workspace.data)

    def add(self, item: str | Request) -> Step:
        """Make one picture, from SVG text or from a request such as a `CloseUp`.

        A `DrawingError` says why it could not, and changes nothing.
        """
        if not isinstance(item, str | Request):
            raise TypeError(f"Add SVG text, or a request such as a CloseUp, not {item!r:.60}.")
        request = Figure(item, "svg") if isinstance(item, str) else item
        return self._add_alone(request, Canvas("", self._workspace))

    def tools(self, *, format: ToolFormat = "openai") -> list[dict[str, Any]]:
        """The operations, for a client's `tools` argument.

        Args:
            format: `"openai"` for Chat Completions, `"openai-responses"` or `"anthropic"`.
        """
        check_choice("format", format, ToolFormat)
        return [declared(tool, format) for tool in tools_of(Canvas("", self._workspace))]

    def respond(
        self, calls: Iterable[Any] | None, *, format: ToolFormat = "openai"
    ) -> list[dict[str, Any]]:
        """Serve all the tool calls of one turn, and return the messages that answer them.

        A bad call gives text that the model can act on. With no calls, the list is empty.

        Args:
            calls: A reply's `tool_calls`, `output` or `content`, as the client's objects or as
                dictionaries. Items that are not calls are passed over.
        """
        found = [call for item in calls or () if (call := call_in(item))]
        answers = self._answer(found, format)
        if format == "anthropic" and answers:
            return [{"role": "user", "content": answers}]
        return answers

    def call(
        self,
        name: str,
        arguments: str | Mapping[str, Any],
        *,
        format: ToolFormat = "openai",
        id: str = "",
    ) -> list[dict[str, Any]]:
        """Serve one tool call, for a loop that has other tools too.

        Args:
            arguments: As the API gave them: JSON text, or a dictionary.
            id: The call's id.

        Returns:
            Messages for Chat Completions, input items for Responses, or the content blocks of a
                user turn for Anthropic.
        """
        return self._answer([Call(id, name, arguments)], format)

    def serve(self, name: str, arguments: str | Mapping[str, Any]) -> ToolResult:
        """Serve one tool call, for a framework that has its own form of results.

        Returns:
            Its `text`, its `image` or `None`, and whether it was `refused`.
        """
        return self._serve(name, arguments, ANY_SERVICE)

    def _answer(self, calls: Sequence[Call], format: ToolFormat) -> list[dict[str, Any]]:
        check_choice("format", format, ToolFormat)
        results = [
            (call.id, self._serve(call.name, call.arguments, BY_FORMAT[format])) for call in calls
        ]
        return delivered(results, format)

    def _serve(self, name: str, arguments: object, usual_sight: Sight) -> ToolResult:
        canvas = Canvas("", self._workspace)
        sight = canvas.picture_sight = self._workspace.settings.sight or usual_sight
        with self._workspace.lock:
            try:
                step = self._add_alone(request_of(name, arguments, canvas), canvas)
            except (DrawingError, LimitError) as error:
                return ToolResult(str(error), refused=True)
        return ToolResult(caption(step, sight), sight.fit(step.image))

    def _add_alone(self, request: Request, canvas: Canvas) -> Step:
        """Outside a run, the limits on text and time apply to each request."""
        text = operation_for(request).text_of(request)
        if len(text) > self._workspace.settings.max_chars:
            raise LimitError(
                f"The item is longer than max_chars={self._workspace.settings.max_chars}."
            )
        with scope.Scope(self._workspace.settings.timeout).entered():
            return self._workspace.add(Narrated(request, text), canvas)
