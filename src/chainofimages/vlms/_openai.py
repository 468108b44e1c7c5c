"""Chat completions, as OpenAI and compatible servers offer them."""

from collections.abc import Mapping, Sequence
from typing import Any

import httpx

from chainofimages._core.values import Message, Reply
from chainofimages._runtime.http import openai_service, reading
from chainofimages._runtime.identity import spelled, with_more
from chainofimages.vlms._limits import BY_HOST, Limits, check_max_images, fitted
from chainofimages.vlms._replies import finished, text_of


class OpenAIChat:
    """A model on OpenAI, Azure, Gemini, vLLM, Ollama, llama.cpp or `transformers serve`.

    Requests hold the model and the messages, and otherwise only what `extra` adds.

    Args:
        base_url: By default `OPENAI_BASE_URL`, or else OpenAI's.
        api_key: By default `OPENAI_API_KEY`; for those hosts, `AZURE_OPENAI_API_KEY` or
            `GEMINI_API_KEY`.
        extra: More fields for each request, such as `{"temperature": 0}`.
        max_images: Send at most so many pictures. By default, as many as a known host takes.
        client: Your own httpx client, which stays yours to close.
        timeout: Seconds for each try.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        extra: Mapping[str, Any] | None = None,
        max_images: int | None = None,
        client: httpx.Client | None = None,
        timeout: float = 600,
        max_retries: int = 2,
    ) -> None:
        self._model, self._extra, self._max_images = (
            model,
            dict(extra or {}),
            check_max_images(max_images),
        )
        self._service = openai_service(
            base_url,
            api_key,
            client=client,
            timeout=timeout,
            max_retries=max_retries,
            extra=self._extra,
        )

    def chat(self, messages: Sequence[Message], /) -> Reply:
        """Return the next turn. A refusal, or a reply that is empty or cut off, is an error."""
        limits = BY_HOST.get(self._service.host, Limits())
        turns, warnings = fitted(messages, "openai", limits, self._max_images)
        body = {"model": self._model, "messages": turns}
        data = self._service.post("chat/completions", body | self._extra)
        with reading(data, "a chat completion"):
            choice, usage = data["choices"][0], data.get("usage") or {}
            message = choice.get("message") or {}
            refusal, failed = message.get("refusal"), choice.get("error") and "error"
            return finished(
                self._model,
                refusal or text_of(message.get("content")),
                (usage.get("prompt_tokens"), usage.get("completion_tokens")),
                warnings,
                "refusal" if refusal else failed or choice.get("finish_reason"),
                "max_completion_tokens or max_tokens in extra",
            )

    def __repr__(self) -> str:
        address, version = self._service.address, self._service.api_version
        call = spelled(
            self, self._model, base_url=address, extra=self._extra, max_images=self._max_images
        )
        return with_more(call, api_version=version)
