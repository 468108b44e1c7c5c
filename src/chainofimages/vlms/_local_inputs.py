"""Messages as a local model's processor is to get them, both in serving and in training."""

from collections.abc import Sequence
from typing import Any

from PIL import ImageOps

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import Message


def for_processor(messages: Sequence[Message], processor: Any, name: str) -> list[Message]:
    tokenizer = getattr(processor, "tokenizer", processor)
    special = list(special_tokens(tokenizer).values())
    messages = [_escape_special_tokens(message, special) for message in messages]
    if getattr(getattr(processor, "image_processor", None), "do_center_crop", False):
        messages = [_squared(message, processor.image_processor) for message in messages]
    if any(message.images for message in messages):
        if processor is tokenizer:
            raise ChainOfImagesError(
                f"{name} reads only text, and was sent a picture. Have it draw with "
                "LLMDrawer, ahead of a VLM."
            )
        if not processor.chat_template:
            raise ChainOfImagesError(f"{name} has no chat template to place pictures by.")
    return messages


def special_tokens(tokenizer: Any) -> dict[int, str]:
    """`all_special_tokens` leaves out those that only tokenizer.json declares."""
    added = tokenizer.added_tokens_decoder.items()
    return {id: token.content for id, token in added if token.special}


def _squared(message: Message, image_processor: Any) -> Message:
    """A processor that crops the centre, as LLaVA's does, would lose a wide picture's sides."""
    if getattr(image_processor, "image_grid_pinpoints", None):  # It crops only its own tiles.
        return message
    parts = [
        part if isinstance(part, str) else ImageOps.pad(part, (max(part.size),) * 2, color="white")
        for part in message.parts
    ]
    return Message(message.role, parts)


def _escape_special_tokens(message: Message, tokens: Sequence[str]) -> Message:
    """Text that spells a special token, such as <image>, must not act as one."""
    parts = list(message.parts)
    for token in tokens:
        spaced = f"{token[0]} {token[1:]}"
        parts = [part.replace(token, spaced) if isinstance(part, str) else part for part in parts]
    return Message(message.role, parts)
