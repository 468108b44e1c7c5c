"""Conversations that the strictest servers accept, in each client's own format."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, get_args

from PIL.Image import Image

from chainofimages._core.encoding import Encoded, encode, padded
from chainofimages._core.values import Message, Step

Format = Literal["openai", "anthropic", "transformers"]
Encoder = Callable[[Image], Encoded]

CUE = "Let's solve the problem with the help of an image."


def question_parts(question: str, images: Sequence[Image]) -> list[str | Image]:
    parts: list[str | Image] = []
    for number, image in enumerate(images, 1):
        parts += [f"Attached image {number}:", image]
    return [*parts, question]


def caption(step: Step, number: int) -> str:
    """What a picture is. The drawer's own words are left out."""
    if not (region := step.region):
        return f"Picture {number}, {'the scene' if step.svg is None else 'the drawing so far'}:"
    whole = "the drawing" if region.step is None else f"picture {region.step + 1}"
    whole = whole if region.image is None else f"attached image {region.image + 1}"
    return (
        f"Picture {number}, a close-up of {whole}, {region.left:.0%} to {region.right:.0%} across "
        f"and {region.top:.0%} to {region.bottom:.0%} down:"
    )


def reader_message(question: str, images: Sequence[Image], steps: Sequence[Step]) -> Message:
    """One user turn: the pictures, then the question with the paper's cue."""
    shown = [part for n, step in enumerate(steps, 1) for part in (caption(step, n), step.image)]
    text = f"{question}\n{CUE}" if steps else question
    return Message("user", [*shown, *question_parts(text, images)])


def image_part(image: Image, format: str, encoder: Encoder = encode) -> dict[str, Any]:
    if format == "transformers":
        return {"type": "image", "image": padded(image)}
    encoded = encoder(image)
    if format == "openai":
        return {"type": "image_url", "image_url": {"url": encoded.url}}
    source = {"type": "base64", "media_type": encoded.media_type, "data": encoded.base64}
    return {"type": "image", "source": source}


def convert(
    messages: Sequence[Message], format: Format, encoder: Encoder = encode
) -> list[dict[str, Any]]:
    if format not in (formats := get_args(Format)):
        raise ValueError(f"format must be one of {', '.join(formats)}, not {format!r}.")
    converted: list[dict[str, Any]] = []
    for message in messages:
        if message.images and message.role != "user":
            raise ValueError(f"Pictures belong in user turns, not in a {message.role} turn.")
        parts: list[dict[str, Any]] = []
        for part in message.parts:
            if not isinstance(part, str):
                if parts and parts[-1]["type"] != "text":
                    parts.append({"type": "text", "text": "Next picture:"})
                parts.append(image_part(part, format, encoder))
            elif part.strip():
                parts.append({"type": "text", "text": part})
        plain = format != "transformers" and not message.images
        converted.append({"role": message.role, "content": message.text if plain else parts})
    return converted
