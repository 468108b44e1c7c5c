"""Anthropic's Messages API."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import httpx
from PIL import ImageOps

from chainofimages._core.messages import convert
from chainofimages._core.types import Message, Reply
from chainofimages._util.http import Service, reading
from chainofimages._util.reprs import spelled
from chainofimages.vlms._replies import check_max_images, finished, keep_last_images, text_of

# The API takes 2000 px in a long request and 10 MB encoded. A PNG of this side is within both.
_LONGEST_SIDE = 1568


class AnthropicChat:
    """A Claude model. The other arguments are those of `OpenAIChat`.

    Args:
        base_url: By default `ANTHROPIC_BASE_URL`, or else Anthropic's.
        api_key: By default `ANTHROPIC_API_KEY`.
        max_tokens: The length limit, which this API requires.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        max_tokens: int = 16000,
        extra: Mapping[str, Any] | None = None,
        max_images: int | None = 100,
        client: httpx.Client | None = None,
        timeout: float = 600,
        max_retries: int = 2,
    ) -> None:
        self._model, self._max_images = model, check_max_images(max_images)
        self._extra = {"max_tokens": max_tokens, **(extra or {})}
        base_url = base_url or os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
        self._service = Service(
            base_url.rstrip("/").removesuffix("/v1"),
            key=api_key,
            key_variable="ANTHROPIC_API_KEY",
            key_header="x-api-key",
            headers={"anthropic-version": "2023-06-01"},
            client=client,
            timeout=timeout,
            max_retries=max_retries,
        )

    def chat(self, messages: Sequence[Message], /) -> Reply:
        """Return the next turn. A refusal, or a reply that is empty or cut off, is an error."""
        messages, warnings = keep_last_images(messages, self._max_images)
        turns = [_shrunk(message) for message in messages if message.role != "system"]
        body: dict[str, Any] = {"model": self._model, "messages": convert(turns, "anthropic")}
        if system := [message.text for message in messages if message.role == "system"]:
            body["system"] = "\n\n".join(system)
        data = self._service.post("v1/messages", body | self._extra)
        with reading(data, "a message"):
            text, reason, usage = (
                text_of(data["content"]),
                data.get("stop_reason"),
                data.get("usage") or {},
            )
            read = sum(
                usage.get(f"{kind}input_tokens") or 0
                for kind in ("", "cache_read_", "cache_creation_")
            )
            return finished(
                self._model,
                text,
                (read, usage.get("output_tokens")),
                warnings,
                refusal=(text or "no reason given") if reason == "refusal" else None,
                cut_off_by="max_tokens"
                if reason in ("max_tokens", "model_context_window_exceeded")
                else None,
            )

    def __repr__(self) -> str:
        return spelled(
            self,
            self._model,
            base_url=self._service.address,
            extra=self._extra,
            max_images=self._max_images,
        )


def _shrunk(message: Message) -> Message:
    parts = [
        part
        if isinstance(part, str) or max(part.size) <= _LONGEST_SIDE
        else ImageOps.contain(part, (_LONGEST_SIDE,) * 2)
        for part in message.parts
    ]
    return Message(message.role, parts)
