"""What every chat backend checks before it returns a reply."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from chainofimages._core.errors import ChainOfImagesError, LimitError, ServiceError, excerpt
from chainofimages._core.values import Message, Reply, Usage
from chainofimages._runtime import telemetry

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
