"""Conversations that the strictest servers accept, in each client's own format."""

import math
import re
from collections.abc import Sequence
from typing import Any, Literal, get_args

from PIL.Image import Image

from chainofimages._core.documents import ABOUT
from chainofimages._core.errors import DrawingError
from chainofimages._core.sight import Sight
from chainofimages._core.values import Message, Step
from chainofimages._pictures.encoding import encode, padded
from chainofimages._pictures.images import on_white

Format = Literal["openai", "anthropic", "transformers"]
Parts = list[str | Image]

CUE = "Let's solve the problem with the help of an image."
_CAPTION = re.compile(r"Picture \d+\b")


def attachment_parts(images: Sequence[Image], first: int = 0) -> Parts:
    """The question's images from number `first` on, each after its name."""
    parts: Parts = []
    for number in range(first, len(images)):
        about = images[number].info.get(ABOUT, "")
        parts += [f"attachment:{number} {about}".strip(), images[number]]
    return parts


def caption(step: Step, number: int, sight: Sight | None = None) -> str:
    """What goes before a picture. A model that may draw or zoom has a `sight`, and is told more."""
    name = f"Picture {number}, {step.caption}" if step.caption else f"Picture {number}"
    if sight is None:
        return f"{name}. {step.words}" if step.words else f"{name}:"
    width, height = sight.size_of(step.image)
    return " ".join(
        filter(None, [f"{name} ({width} × {height} pixels).", step.words, *step.warnings])
    )


def is_caption(part: str | Image) -> bool:
    return isinstance(part, str) and bool(_CAPTION.match(part))


def picture_parts(steps: Sequence[Step], first: int = 0, keep: int | None = None) -> Parts:
    """The pictures from step `first` on, or the latest `keep` of those, each after its caption."""
    if keep is not None:
        first = max(first, len(steps) - keep)
    parts: Parts = []
    for index in range(first, len(steps)):
        if faults := steps[index].faults:
            raise DrawingError(f"Picture {index + 1} is damaged, so no VLM may see it. {faults[0]}")
        parts += [caption(steps[index], index + 1), steps[index].image]
    return parts


def reading_turn(question: str, attachments: Parts, pictures: Parts, cue: str = CUE) -> Parts:
    """What the answering VLM gets: the pictures, and then the question with the cue."""
    return [*pictures, *attachments, f"{question}\n{cue}" if pictures and cue else question]


def as_seen(message: Message, sight: Sight) -> Message:
    if not message.images:
        return message
    parts = (part if isinstance(part, str) else _fitted(part, sight) for part in message.parts)
    return Message(message.role, tuple(parts))


def _fitted(image: Image, sight: Sight) -> Image:
    is_as_opened = image.mode != "RGB" or image.format  # and so may be turned, or transparent
    return sight.fit(on_white(image) if is_as_opened else image)


def image_part(image: Image, format: str, most_bytes: float = math.inf) -> dict[str, Any]:
    if format == "transformers":
        return {"type": "image", "image": padded(image)}
    encoded = encode(image, most_bytes)
    if format == "openai":
        return {"type": "image_url", "image_url": {"url": encoded.url}}
    source = {"type": "base64", "media_type": encoded.media_type, "data": encoded.base64}
    return {"type": "image", "source": source}


def check_format(format: Format) -> None:
    if format not in get_args(Format):
        raise ValueError(f"format must be one of {', '.join(get_args(Format))}, not {format!r}.")


def convert(
    messages: Sequence[Message], format: Format, most_bytes: float = math.inf
) -> list[dict[str, Any]]:
    """`most_bytes` bounds each picture."""
    converted: list[dict[str, Any]] = []
    for message in messages:
        if message.images and message.role != "user":
            raise ValueError(f"Pictures belong in user turns, not in a {message.role} turn.")
        parts: list[dict[str, Any]] = []
        for part in message.parts:
            if not isinstance(part, str):
                if parts and parts[-1]["type"] != "text":
                    parts.append({"type": "text", "text": "Next picture:"})
                parts.append(image_part(part, format, most_bytes))
            elif part.strip():
                parts.append({"type": "text", "text": part})
        is_plain = format != "transformers" and not message.images
        converted.append({"role": message.role, "content": message.text if is_plain else parts})
    return converted
