"""What every chat backend checks before it returns a reply."""

from typing import Any

from chainofimages._core.errors import ChainOfImagesError, ServiceError, excerpt
from chainofimages._core.values import Reply, Usage
from chainofimages._runtime import telemetry

# Why a reply ended, in the words of any server.
_TOO_LONG = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_REFUSED = ("refusal", "content_filter", "safety", "recitation", "prohibited_content")
_FAILED = ("error", "abort", "aborted", "cancelled", "insufficient_system_resource")
_ENDED = ("stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", "unknown", "")


def text_of(content: Any) -> str:
    """A reply's text, given as a string or as typed blocks, of which some are thinking."""
    if isinstance(content, list):
        return "".join(block["text"] for block in content if block["type"] == "text")
    return str(content or "")


def finished(
    model: str,
    text: str,
    tokens: tuple[int | None, int | None],
    warnings: tuple[str, ...],
    reason: object,
    length_setting: str,
) -> Reply:
    """Refuse a reply that is known to have broken off, and warn of one that ended strangely."""
    reason, end = str(reason or "").lower(), f"It ended in {text[-80:]!r}."
    telemetry.note({"gen_ai.request.model": model})
    if reason.startswith(_REFUSED):
        raise ChainOfImagesError(f"{model} refused to answer: {excerpt(text or reason, 200)}")
    if reason in _TOO_LONG:
        raise ChainOfImagesError(
            f"The reply of {model} was cut off by its length limit; raise {length_setting}. {end}"
        )
    if reason in _FAILED or reason == "repetition":
        kind = ServiceError if reason in _FAILED else ChainOfImagesError
        raise kind(f"The reply of {model} broke off ({reason}). {end}")
    if not text.strip():
        raise ChainOfImagesError(f"{model} gave an empty reply.")
    if reason not in _ENDED:
        warnings += (f"The reply may have broken off: the server's reason is {excerpt(reason)}.",)
    usage = Usage(input_tokens=int(tokens[0] or 0), output_tokens=int(tokens[1] or 0))
    return Reply(text, usage=usage, warnings=warnings)
