"""What each known service's models see, and how much its server takes in one request."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from chainofimages._core import sight
from chainofimages._core.messages import MessageFormat, convert
from chainofimages._core.pixels.encoding import encode
from chainofimages._core.sight import Sight
from chainofimages._core.values import Message
from chainofimages._runtime import keys
from chainofimages.vlms._pictures import as_sent

_MB = 10**6
_FEWEST_BYTES = 10_000  # for one picture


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
