"""What every chat backend checks before it returns a reply."""

from collections.abc import Sequence
from typing import Any

from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._core.types import Message, Reply, Usage


def check_max_images(most: int | None) -> int | None:
    if most is not None and most < 1:
        raise ValueError(f"max_images must be at least 1, not {most}.")
    return most


def keep_last_images(
    messages: Sequence[Message], most: int | None
) -> tuple[list[Message], tuple[str, ...]]:
    """Drop the oldest pictures beyond `most`. Returns the messages, and a warning if any went."""
    total = sum(len(message.images) for message in messages)
    surplus = 0 if most is None else total - most
    if surplus <= 0:
        return list(messages), ()
    kept = []
    for message in messages:
        parts = list(message.parts)
        for index, part in enumerate(parts):
            if surplus and not isinstance(part, str):
                parts[index], surplus = "(left out)", surplus - 1
        kept.append(Message(message.role, parts))
    return kept, (f"The model saw only the last {most} of {total} pictures (max_images).",)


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
    *,
    refusal: str | None = None,
    cut_off_by: str | None = None,
) -> Reply:
    if refusal:
        raise ChainOfImagesError(f"{model} refused to answer: {excerpt(refusal, 200)}")
    if cut_off_by:
        raise ChainOfImagesError(
            f"The reply of {model} was cut off by its length limit; raise {cut_off_by}. "
            f"It ended in {text[-80:]!r}."
        )
    if not text.strip():
        raise ChainOfImagesError(f"{model} gave an empty reply.")
    usage = Usage(input_tokens=int(tokens[0] or 0), output_tokens=int(tokens[1] or 0))
    return Reply(text, usage=usage, warnings=warnings)
