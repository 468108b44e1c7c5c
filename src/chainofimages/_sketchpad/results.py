"""Tools and their results, in each API's own form."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

from PIL.Image import Image

from chainofimages._core.encoding import encode
from chainofimages._core.messages import image_part
from chainofimages._core.values import Step
from chainofimages._sketchpad import guide
from chainofimages._sketchpad.tools import Tool

Format = Literal["openai", "openai-responses", "anthropic"]


class Result(NamedTuple):
    text: str
    image: Image | None = None
    refused: bool = False


def shown(step: Step, number: int) -> Result:
    return Result(guide.about(step, number), step.image)


def check_format(format: Format) -> None:
    if format not in (formats := get_args(Format)):
        raise ValueError(f"format must be one of {', '.join(formats)}, not {format!r}.")


def declared(tools: Sequence[Tool], format: Format) -> list[dict[str, Any]]:
    check_format(format)
    key = "input_schema" if format == "anthropic" else "parameters"
    plain = [
        {"name": tool.name, "description": tool.description, key: tool.schema} for tool in tools
    ]
    if format == "openai":
        return [{"type": "function", "function": tool} for tool in plain]
    extra = {"type": "function", "strict": False} if format == "openai-responses" else {}
    return [tool | extra for tool in plain]


def delivered(result: Result, id: str, format: Format) -> list[dict[str, Any]]:
    text, images = result.text, [result.image] if result.image else []
    if format == "anthropic":
        content = [{"type": "text", "text": text}, *(image_part(i, format) for i in images)]
        return [
            {
                "type": "tool_result",
                "tool_use_id": id,
                "content": content,
                "is_error": result.refused,
            }
        ]
    if format == "openai-responses":
        output = [{"type": "input_text", "text": text}]
        output += [{"type": "input_image", "image_url": encode(image).url} for image in images]
        return [{"type": "function_call_output", "call_id": id, "output": output}]
    # In Chat Completions a tool's message cannot hold a picture, so a user turn follows it.
    turns = [[{"type": "text", "text": text}, image_part(image, format)] for image in images]
    told = {"role": "tool", "tool_call_id": id, "content": text}
    return [told, *({"role": "user", "content": turn} for turn in turns)]
