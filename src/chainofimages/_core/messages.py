"""Conversations that the strictest servers accept, in each client's own format."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

from PIL.Image import Image

from chainofimages._core.documents import ABOUT, NAME
from chainofimages._core.errors import DrawingError, check_choice, excerpt
from chainofimages._core.pixels import encode, on_white, padded
from chainofimages._core.sight import BY_FORMAT, Sight
from chainofimages._core.values import Message, Step

MessageFormat = Literal["openai", "openai-responses", "anthropic", "transformers"]
Part = str | Image | Step
Parts = list[Part]

CUE = "Let's solve the problem with the help of an image."


_LONGEST_NAME = 255
WHOLE_PAGE = "the page"  # a caption


def label_of(number: int, image: Image) -> str:
    name = image.info.get(NAME)
    return (
        f"attachment:{number} ({excerpt(name, _LONGEST_NAME)})" if name else f"attachment:{number}"
    )


def attachment_parts(images: Sequence[Image], first: int = 0, steps: Sequence[Step] = ()) -> Parts:
    """The question's images from number `first` on, each after its name.

    One that is a single page, which one of `steps` shows whole, is not sent a second time.
    """
    shown_in = {
        step.region.image: step.number
        for step in steps
        if step.region and step.caption in (WHOLE_PAGE, f"attachment:{step.region.image}")
    }
    parts: Parts = []
    for number in range(first, len(images)):
        about = images[number].info.get(ABOUT, "")
        if number in shown_in and not about:
            parts.append(f"{label_of(number, images[number])} is Picture {shown_in[number]}.")
        else:
            parts += [f"{label_of(number, images[number])} {about}".strip(), images[number]]
    return parts


def caption(step: Step, sight: Sight | None = None) -> str:
    """What goes before a picture. A model that may draw or zoom has a `sight`, and is told more."""
    name = f"Picture {step.number}, {step.caption}" if step.caption else f"Picture {step.number}"
    if sight is None:
        return f"{name}. {step.words}" if step.words else f"{name}:"
    width, height = sight.size_of(step.image)
    return " ".join(
        filter(None, [f"{name} ({width} × {height} pixels).", step.words, *step.warnings])
    )


def user_turn(parts: Sequence[Part], sight: Sight | None = None) -> Message:
    """Each step becomes its caption and its picture. `sight` is that of `caption`."""
    content: list[str | Image] = []
    made: dict[int, Step] = {}
    for part in parts:
        if isinstance(part, Step):
            content += [caption(part, sight), part.image]
            made[len(content) - 1] = part
        else:
            content.append(part)
    least_first = sorted(made, reverse=best_come_first(made.values()))
    return Message("user", tuple(content), made=tuple(least_first))


def best_come_first(steps: Iterable[Step]) -> bool:
    """A search gives its best close-up first, whereas a drawing builds on those before it."""
    return all(step.region and step.region.image is not None for step in steps)


def reading_turn(
    question: str, images: Sequence[Image], steps: Sequence[Step], cue: str = CUE, first: int = 0
) -> Parts:
    """What the answering VLM gets: the steps, the images from `first` on, the question, the cue."""
    for step in steps:
        if step.faults:
            raise DrawingError(
                f"Picture {step.number} is damaged, so no VLM may see it. {step.faults[0]}"
            )
    pictures = [*steps, *attachment_parts(images, first, steps)]
    return [*pictures, f"{question}\n{cue}" if steps and cue else question]


def numbered(steps: Sequence[Step]) -> list[Step]:
    return [replace(step, number=number) for number, step in enumerate(steps, 1)]


def with_latest_pictures(messages: Sequence[Message], count: int | None) -> list[Message]:
    """Less the pictures that runs made before the last `count`, and less their captions."""
    kept = list(messages)
    made = [(n, place) for n, turn in enumerate(kept) for place in turn.made]
    for number, place in sorted(made[:-count] if count else [], reverse=True):
        turn = kept[number]
        others = (other if other < place else other - 2 for other in turn.made if other != place)
        content = (*turn.parts[: place - 1], *turn.parts[place + 1 :])
        kept[number] = replace(turn, content=content or "(left out)", made=tuple(others))
    return kept


def as_seen(message: Message, sight: Sight) -> Message:
    """With its pictures scaled down for a model of this `sight`, unless the system has set one."""
    if not message.images:
        return message
    sight = message.sight or sight
    parts = (part if isinstance(part, str) else _fitted(part, sight) for part in message.parts)
    return replace(message, content=tuple(parts))


def _fitted(image: Image, sight: Sight) -> Image:
    is_as_opened = image.mode != "RGB" or image.format  # and so may be turned, or transparent
    return sight.fit(on_white(image) if is_as_opened else image)


def image_part(image: Image, format: str, most_bytes: float = math.inf) -> dict[str, Any]:
    if format == "transformers":
        return {"type": "image", "image": padded(image)}
    encoded = encode(image, most_bytes)
    if format == "openai":
        return {"type": "image_url", "image_url": {"url": encoded.url}}
    if format == "openai-responses":
        return {"type": "input_image", "image_url": encoded.url}
    source = {"type": "base64", "media_type": encoded.media_type, "data": encoded.base64}
    return {"type": "image", "source": source}


def convert_messages(
    messages: Sequence[Message], *, format: MessageFormat = "openai"
) -> list[dict[str, Any]]:
    """Our messages for a client of your own, with pictures at sizes that its service takes.

    Anthropic's messages have no system role, so there the instructions open the first user turn.
    """
    check_choice("format", format, MessageFormat)
    turns = [as_seen(message, BY_FORMAT[format]) for message in messages]
    if format == "anthropic" and (system := [x.text for x in turns if x.role == "system"]):
        first, *rest = (turn for turn in turns if turn.role != "system")
        turns = [Message(first.role, (*system, *first.parts)), *rest]
    return convert(turns, format)


def convert(
    messages: Sequence[Message], format: MessageFormat, most_bytes: float = math.inf
) -> list[dict[str, Any]]:
    """`most_bytes` bounds each picture."""
    converted: list[dict[str, Any]] = []
    for message in messages:
        if message.images and message.role != "user":
            raise ValueError(f"Pictures belong in user turns, not in a {message.role} turn.")
        kind = "input_text" if format == "openai-responses" else "text"
        parts: list[dict[str, Any]] = []
        for part in message.parts:
            if not isinstance(part, str):
                if parts and parts[-1]["type"] != kind:
                    parts.append({"type": kind, "text": "Next picture:"})
                parts.append(image_part(part, format, most_bytes))
            elif part.strip():
                parts.append({"type": kind, "text": part})
        is_plain = format != "transformers" and not message.images
        converted.append({"role": message.role, "content": message.text if is_plain else parts})
    return converted
