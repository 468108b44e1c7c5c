"""Fit a conversation's pictures to what a server takes."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from chainofimages._core.encoding import encode
from chainofimages._core.messages import Format, convert
from chainofimages._core.values import Message

_MB = 10**6


class Limits(NamedTuple):
    images: int | None = None
    side: int | None = None
    image_bytes: int = 20 * _MB  # in base64
    request_bytes: int = 48 * _MB


# A longer side is scaled down by the server anyway, or refused in a request of many pictures.
ANTHROPIC = Limits(side=1568, image_bytes=5 * _MB, request_bytes=30 * _MB)
BY_HOST = {
    "api.openai.com": Limits(images=1500),
    "api.groq.com": Limits(images=5, side=5700, image_bytes=4 * _MB),
    "api.mistral.ai": Limits(images=8, image_bytes=15 * _MB),
    "generativelanguage.googleapis.com": Limits(images=3600, request_bytes=19 * _MB),
}


def check_max_images(most: int | None) -> int | None:
    if most is not None and most < 1:
        raise ValueError(f"max_images must be at least 1, not {most}.")
    return most


def keep_images(
    messages: Sequence[Message], most: int | None
) -> tuple[list[Message], tuple[str, ...]]:
    """Leave out pictures beyond `most`. Returns the messages, and a warning if any went.

    The newest picture stays first, then those of the opening turn, then the later of the rest.
    """
    places = [
        (n, i)
        for n, m in enumerate(messages)
        for i, p in enumerate(m.parts)
        if not isinstance(p, str)
    ]
    if most is None or len(places) <= most:
        return list(messages), ()
    opening = next(n for n, message in enumerate(messages) if message.role == "user")
    kept = set(sorted(places, key=lambda p: (p == places[-1], p[0] == opening, p))[-most:])
    fewer = [
        Message(
            m.role,
            [
                p if isinstance(p, str) or (n, i) in kept else "(left out)"
                for i, p in enumerate(m.parts)
            ],
        )
        for n, m in enumerate(messages)
    ]
    which = "the last " * (kept == set(places[-most:]))
    return fewer, (f"The model saw only {which}{most} of {len(places)} pictures (max_images).",)


def fitted(
    messages: Sequence[Message], format: Format, limits: Limits, max_images: int | None
) -> tuple[list[dict[str, Any]], tuple[str, ...]]:
    """The request's messages, and a warning if any picture was left out."""
    messages, warnings = keep_images(messages, max_images or limits.images)
    images = [image for message in messages for image in message.images]
    most, room = limits.image_bytes, limits.request_bytes - sum(len(m.text) for m in messages)
    sizes = [len(encode(image, limits.side, most).data) * 4 / 3 for image in images]
    while sum(min(size, most) for size in sizes) > room and most > 10_000:
        most //= 2  # The largest shrink, and in steps, so that the next turn reuses their bytes.
    return convert(messages, format, partial(encode, side=limits.side, most_bytes=most)), warnings
