"""Anthropic's Messages API."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import httpx

from chainofimages._core.values import Message, Reply
from chainofimages._runtime.http import Service, reading
from chainofimages._runtime.identity import spelled
from chainofimages.vlms._limits import ANTHROPIC, check_max_images, fitted
from chainofimages.vlms._replies import finished, text_of

_KEY, _TOKEN = "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"


class AnthropicChat:
    """A Claude model. The other arguments are those of `OpenAIChat`.

    Args:
        base_url: By default `ANTHROPIC_BASE_URL`, or else Anthropic's.
        api_key: By default `ANTHROPIC_API_KEY`, or else `ANTHROPIC_AUTH_TOKEN` as a bearer token.
        max_tokens: The length limit, which this API requires.
        cache_prompt: Mark the conversation for the server's cache, so that later turns cost less.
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
        cache_prompt: bool = True,
    ) -> None:
        self._model, self._max_images = model, check_max_images(max_images)
        self._extra = {"max_tokens": max_tokens, **(extra or {})}
        base_url = base_url or os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
        self._cache_prompt = cache_prompt
        bearer = api_key is None and not os.environ.get(_KEY) and os.environ.get(_TOKEN)
        self._service = Service(
            base_url.rstrip("/").removesuffix("/v1"),
            key=api_key,
            key_variable=_TOKEN if bearer else _KEY,
            key_header="authorization" if bearer else "x-api-key",
            headers={"anthropic-version": "2023-06-01"},
            client=client,
            timeout=timeout,
            max_retries=max_retries,
            extra=self._extra,
        )

    def chat(self, messages: Sequence[Message], /) -> Reply:
        """Return the next turn. A refusal, or a reply that is empty or cut off, is an error."""
        spoken = [message for message in messages if message.role != "system"]
        turns, warnings = fitted(spoken, "anthropic", ANTHROPIC, self._max_images)
        if self._cache_prompt and turns:
            # The start never changes, and the whole is the start of the next request.
            for turn in (turns[0], turns[-1]):
                _mark_for_cache(turn)
        body: dict[str, Any] = {"model": self._model, "messages": turns}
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
            tokens = read, usage.get("output_tokens")
            return finished(self._model, text, tokens, warnings, reason, "max_tokens")

    def __repr__(self) -> str:
        return spelled(
            self,
            self._model,
            base_url=self._service.address,
            extra=self._extra,
            max_images=self._max_images,
        )


def _mark_for_cache(turn: dict[str, Any]) -> None:
    if isinstance(turn["content"], str):
        turn["content"] = [{"type": "text", "text": turn["content"]}]
    turn["content"][-1]["cache_control"] = {"type": "ephemeral"}
