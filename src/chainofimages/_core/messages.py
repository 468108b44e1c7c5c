"""Conversations that the strictest servers accept, in each client's own format."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from PIL.Image import Image

from chainofimages._core.images import to_base64, to_data_url
from chainofimages._core.types import Message, Step

Format = Literal["openai", "anthropic", "transformers"]

CUE = "Let's solve the problem with the help of an image."

_IMAGE_PARTS: dict[str, Callable[[Image], dict[str, Any]]] = {
    "openai": lambda image: {"type": "image_url", "image_url": {"url": to_data_url(image)}},
    "anthropic": lambda image: {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": to_base64(image)},
    },
    "transformers": lambda image: {"type": "image", "image": image},
}


def question_parts(question: str, images: Sequence[Image]) -> list[str | Image]:
    parts: list[str | Image] = []
    for number, image in enumerate(images, 1):
        parts += [f"Attached image {number}:", image]
    return [*parts, question]


def step_parts(steps: Sequence[Step], first: int = 0) -> list[str | Image]:
    """Captioned pictures from step `first` on. The drawer's own words are left out."""
    parts: list[str | Image] = []
    for number, step in enumerate(steps[first:], first + 1):
        kind = "the scene" if step.svg is None else "the drawing so far"
        if region := step.region:
            kind = (
                f"a close-up of the drawing, {region.left:.0%} to {region.right:.0%} across "
                f"and {region.top:.0%} to {region.bottom:.0%} down"
            )
        parts += [f"Picture {number}, {kind}:", step.image]
    return parts


def reader_messages(question: str, images: Sequence[Image], steps: Sequence[Step]) -> list[Message]:
    """One user turn: the pictures, then the question with the paper's cue."""
    text = f"{question}\n{CUE}" if steps else question
    return [Message("user", [*step_parts(steps), *question_parts(text, images)])]


def convert(messages: Sequence[Message], format: Format) -> list[dict[str, Any]]:
    if format not in _IMAGE_PARTS:
        raise ValueError(f"format must be one of {', '.join(_IMAGE_PARTS)}, not {format!r}.")
    converted: list[dict[str, Any]] = []
    for message in messages:
        if message.images and message.role != "user":
            raise ValueError(f"Pictures belong in user turns, not in a {message.role} turn.")
        parts: list[dict[str, Any]] = []
        for part in message.parts:
            if not isinstance(part, str):
                if parts and parts[-1]["type"] != "text":
                    parts.append({"type": "text", "text": "Next picture:"})
                parts.append(_IMAGE_PARTS[format](part))
            elif part.strip():
                parts.append({"type": "text", "text": part})
        plain = format != "transformers" and not message.images
        converted.append({"role": message.role, "content": message.text if plain else parts})
    return converted
