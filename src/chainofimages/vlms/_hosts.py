"""What every chat backend shares: which pictures a service is sent, and how a reply is checked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from chainofimages._core import sight
from chainofimages._core.errors import ChainOfImagesError, LimitError, ServiceError, excerpt
from chainofimages._core.messages import MessageFormat, as_seen, convert
from chainofimages._core.pixels import encode
from chainofimages._core.sight import Sight
from chainofimages._core.values import Message, Reply, Usage
from chainofimages._runtime import keys, telemetry

_PartIndex = tuple[int, int]  # of a picture: its message, and its part
_MB = 10**6
_FEWEST_BYTES = 10_000  # for one picture
# Why a reply ended, in the words of any server. The last two say only that no reason was given.
_FINISHED = (
    *("stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", "completed"),
    *("unknown", ""),
)
# Any other reason means that it broke off. These only choose the message.
_TOO_LONG = ("length", "max_tokens", "model_length", "token_limit", "model_context_window_exceeded")
_REFUSED = ("refusal", "content_filter", "safety", "recitation", "prohibited_content", "guardrail")
_SERVER_FAILED = ("error", "abort", "aborted", "cancelled", "insufficient_system_resource")
_END_OF_SVG = "</svg>"
_AT_LEAST_A_TOKEN = re.compile(r"[A-Za-z]{1,12}|\d{1,3}|[^\W_]{1,4}")
_SMALLEST_CONTEXT = 256  # tokens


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


def text_of(content: Any) -> str:
    """A reply's text, given as a string or as typed blocks, of which some are thinking."""
    if isinstance(content, list):
        return "".join(block["text"] for block in content if block["type"] == "text")
    return str(content or "")


def usage_of(read: int | None, written: int | None, cached: int | None = None) -> Usage:
    """`None` is a count that the server did not give."""
    unreported = 1 if read is None or written is None else 0
    return Usage(
        input_tokens=int(read or 0),
        output_tokens=int(written or 0),
        cached_tokens=int(cached or 0),
        unreported_calls=unreported,
    )


def check_was_read(model: str, messages: Sequence[Message], reply: Reply) -> None:
    """Ollama drops the earliest messages to fit its context, and only its count shows that."""
    read = reply.usage.input_tokens
    if read < _SMALLEST_CONTEXT:
        return
    least = sum(len(_AT_LEAST_A_TOKEN.findall(message.text)) for message in messages)
    if read + reply.usage.cached_tokens < least / 2:
        error = LimitError(
            f"The request has at least {least:,} tokens, and {model} read only {read:,}. Raise the "
            "server's context length, or send less."
        )
        error.reply = reply
        raise error


def finished(
    model: str,
    reply: Reply,
    reason: object,
    *,
    length_setting: str = "max_tokens",
    stops: Any = None,
) -> Reply:
    """Return `reply` if the model finished it. Otherwise raise an error that keeps it.

    `stops` are the request's stop strings.
    """
    telemetry.note({"gen_ai.request.model": model})
    if error := _fault(model, reply.text, str(reason or "").lower(), length_setting):
        error.reply = reply
        raise error
    if _END_OF_SVG in (stops or ()) and reply.text.count("<svg") > reply.text.count(_END_OF_SVG):
        # A server leaves the stop string out, and the drawing would then look cut off.
        return Reply(reply.text + _END_OF_SVG, usage=reply.usage, warnings=reply.warnings)
    return reply


def _fault(model: str, text: str, reason: str, length_setting: str) -> ChainOfImagesError | None:
    if reason in _FINISHED:
        return None if text.strip() else ChainOfImagesError(f"{model} gave an empty reply.")
    if reason.startswith(_REFUSED):
        return ChainOfImagesError(f"{model} refused to answer ({reason:.40}): {excerpt(text, 200)}")
    if reason == "only_thoughts":
        return ChainOfImagesError(
            f"{model} gave only thoughts, in reasoning_content, and no reply. Check the server's "
            "reasoning parser."
        )
    ending = f"It ended in {text[-80:]!r}."
    if reason in _TOO_LONG:
        return ChainOfImagesError(
            f"The reply of {model} was cut off by its length limit ({reason}); raise "
            f"{length_setting}. {ending}"
        )
    kind = ServiceError if reason in _SERVER_FAILED else ChainOfImagesError
    return kind(f"The reply of {model} broke off ({reason:.40}). {ending}")


def rest_of(reply: Reply, streamed: str) -> Reply:
    """The last piece of a stream: any text that has not gone out, with the usage and warnings."""
    return replace(reply, text=reply.text.removeprefix(streamed))
