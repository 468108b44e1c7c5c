"""What each service's models see, and so which pictures are sent to it, at what size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from chainofimages._core import sight
from chainofimages._core.errors import LimitError
from chainofimages._core.messages import MessageFormat, as_seen, convert
from chainofimages._core.pixels.encoding import encode
from chainofimages._core.sight import Sight
from chainofimages._core.values import Message
from chainofimages._runtime import keys

_PartIndex = tuple[int, int]  # of a picture: its message, and its part
_MB = 10**6
_FEWEST_BYTES = 10_000  # for one picture


def check_max_images(most: int | None) -> int | None:
    if most is not None and most < 1:
        raise ValueError(f"max_images must be at least 1, not {most}.")
    return most


def as_sent(
    messages: Sequence[Message],
    sight: Sight,
    max_images: int | None = None,
    host_limit: int | None = None,
) -> tuple[list[Message], tuple[str, ...]]:
    """The messages, and a warning if any picture was left out.

    The last turn's chief picture stays, then the user's own images, and then the rest. Only
    the user's `max_images` may drop one of their own.
    """
    places = [
        (n, i)
        for n, turn in enumerate(messages)
        for i, part in enumerate(turn.parts)
        if not isinstance(part, str)
    ]
    most = max_images or host_limit
    warnings = tuple[str, ...]()
    if most is not None and len(places) > most:
        made = [(n, i) for n, turn in enumerate(messages) for i in turn.made]
        own = [place for place in places if place not in made]
        chief = made[-1:] if made and made[-1][0] == places[-1][0] else []
        dropped = set([*made[: len(made) - len(chief)], *own, *chief][:-most])
        if max_images is None and dropped.intersection(own):
            raise LimitError(
                f"The question needs {len(own) + len(chief)} images, and this server takes "
                f"{most} in one request. Send fewer, or set max_images to let some be left out."
            )
        messages = [_without(turn, n, dropped) for n, turn in enumerate(messages)]
        warnings = (f"The model saw only {most} of {len(places)} pictures.",)
    return [as_seen(message, sight) for message in messages], warnings


def _without(message: Message, number: int, dropped: set[_PartIndex]) -> Message:
    parts = ["(left out)" if (number, i) in dropped else p for i, p in enumerate(message.parts)]
    return replace(message, content=parts)


@dataclass(frozen=True)
class Host:
    sight: Sight = sight.UNLIMITED
    images: int | None = None
    image_bytes: int = 20 * _MB  # in base64
    request_bytes: int = 48 * _MB

    def request(
        self, messages: Sequence[Message], format: MessageFormat, max_images: int | None
    ) -> tuple[list[dict[str, Any]], tuple[str, ...]]:
        """The request's messages, and a warning if any picture was left out."""
        messages, warnings = as_sent(messages, self.sight, max_images, self.images)
        room = self.request_bytes - sum(
            len(message.text.encode(errors="replace")) for message in messages
        )
        most = self.image_bytes
        sizes = [encode(image, most).base64_length for each in messages for image in each.images]
        # The largest shrink, and in steps, so that the next turn reuses their bytes.
        while sum(min(size, most) for size in sizes) > room and most > _FEWEST_BYTES:
            most //= 2
        return convert(messages, format, most), warnings


_OPENAI = Host(sight.OPENAI, images=1500)
_ANTHROPIC = Host(sight.ANTHROPIC, images=100, image_bytes=5 * _MB, request_bytes=30 * _MB)
_GEMINI = Host(Sight(boxes="thousandths", max_side=3072), images=3600, request_bytes=19 * _MB)
_OTHERS = {
    "api.groq.com": Host(Sight(max_side=2048), images=5, request_bytes=3_900_000),
    "api.mistral.ai": Host(images=8, image_bytes=15 * _MB),
}


def openai_host(address: str) -> Host:
    url = keys.parse_url(address)
    if keys.AZURE.owns(url):
        return replace(_OPENAI, images=50)
    if keys.OPENAI.owns(url):
        return _OPENAI
    return _GEMINI if keys.GEMINI.owns(url) else _OTHERS.get(url.host, Host())


def anthropic_host(address: str) -> Host:
    if keys.ANTHROPIC.owns(keys.parse_url(address)):
        return _ANTHROPIC
    return replace(_ANTHROPIC, sight=sight.ANY_SERVICE)  # Its model may be anyone's.
