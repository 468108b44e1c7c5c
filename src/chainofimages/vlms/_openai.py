"""Chat completions, as OpenAI and compatible servers offer them."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any

import httpx

from chainofimages._core.values import Message, Reply, Usage
from chainofimages._runtime.http import Json, Service, reading
from chainofimages._runtime.identity import call_repr, repr_with
from chainofimages._runtime.keys import for_openai_api
from chainofimages.vlms._hosts import (
    check_max_images,
    check_was_read,
    finished,
    openai_host,
    rest_of,
    text_of,
    usage_of,
)

_TEXT_FIELDS = ("content", "refusal", "reasoning_content", "reasoning")


class OpenAIChat:
    """A model on OpenAI, Azure, Gemini, vLLM, Ollama, llama.cpp or `transformers serve`.

    Requests hold the model and the messages, and otherwise only what `extra` adds.

    Args:
        base_url: By default `OPENAI_BASE_URL`, or else OpenAI's.
        api_key: By default `OPENAI_API_KEY`; for those hosts, `AZURE_OPENAI_API_KEY` or
            `GEMINI_API_KEY`. Such a key goes only to its own service, to this machine, and to
            the server in `OPENAI_BASE_URL`.
        extra: More fields for each request, such as `{"temperature": 0}`.
        max_images: Send at most so many pictures, even if that leaves out some of the question's.
        headers: More headers for each request. Their values are kept as secret as a key.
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
        headers: Mapping[str, str] | None = None,
        client: httpx.Client | None = None,
        timeout: float = 600,
        max_retries: int = 2,
    ) -> None:
        self._model = model
        self._extra = dict(extra or {})
        self._max_images = check_max_images(max_images)
        address, key = for_openai_api(base_url, api_key)
        self._host = openai_host(address)
        self.sight = self._host.sight
        """What this service's models see. A system's own `sight` overrides it."""
        self._service = Service(
            address,
            key=key,
            headers=headers,
            client=client,
            timeout=timeout,
            max_retries=max_retries,
            extra=self._extra,
        )

    def chat(self, messages: Sequence[Message], /) -> Reply:
        """Return the next turn. A refusal, or a reply that is empty or cut off, is an error."""
        body, warnings = self._body(messages)
        data = self._service.post("chat/completions", body | {"stream": False})
        return self._reply(data, messages, warnings)

    def stream(self, messages: Sequence[Message], /) -> Iterator[str | Reply]:
        """Yield the next turn's text as it comes, and last its usage. Errors are as in `chat`."""
        body, warnings = self._body(messages)
        body = {"stream_options": {"include_usage": True}} | body | {"stream": True}

        def read(events: Iterator[Json]) -> Iterator[str | Reply]:
            data, text = yield from _gathered(events)
            yield rest_of(self._reply(data, messages, warnings), text)

        return self._service.stream("chat/completions", body, read)

    def _body(self, messages: Sequence[Message]) -> tuple[Json, tuple[str, ...]]:
        turns, warnings = self._host.request(messages, "openai", self._max_images)
        return {"model": self._model, "messages": turns} | self._extra, warnings

    def _reply(self, data: Json, messages: Sequence[Message], warnings: tuple[str, ...]) -> Reply:
        with reading(data, "a chat completion"):
            choice = data["choices"][0]
            usage = data.get("usage") or {}
            message = choice.get("message") or {}
            text = text_of(message.get("content"))
            reason = choice.get("finish_reason")
            if message.get("refusal"):
                text = str(message["refusal"])
                reason = "refusal"
            elif choice.get("error"):
                reason = "error"
            elif not text.strip() and (
                message.get("reasoning_content") or message.get("reasoning")
            ):
                reason = reason if reason == "length" else "only_thoughts"
            tokens = _tokens(usage)
        check_was_read(self._model, messages, Reply(text, usage=tokens))
        return finished(
            self._model,
            Reply(text, usage=tokens, warnings=warnings),
            reason,
            length_setting="max_completion_tokens or max_tokens in extra",
            stops=self._extra.get("stop"),
        )

    def __repr__(self) -> str:
        address, version = self._service.address, self._service.api_version
        call = call_repr(
            self, self._model, base_url=address, extra=self._extra, max_images=self._max_images
        )
        return repr_with(call, api_version=version, query=self._service.query_digest)


def _gathered(events: Iterator[Json]) -> Generator[str, None, tuple[Json, str]]:
    """Yield the text. Returns the completion that the chunks add up to, and the text again."""
    parts: dict[str, list[str]] = {name: [] for name in _TEXT_FIELDS}
    reason, usage, is_done = None, None, False
    for event in events:
        is_done |= event.get("type") == "done"
        usage = event.get("usage") or usage
        with reading(event, "a chat completion's chunk"):
            choice = (event.get("choices") or [{}])[0]
            if "message" in choice and "delta" not in choice:
                return event, ""
            if choice.get("index"):  # `extra` has asked for several.
                continue
            delta = {name: text_of((choice.get("delta") or {}).get(name)) for name in parts}
        reason = choice.get("finish_reason") or reason
        for name, text in delta.items():
            parts[name].append(text)
        yield from filter(None, [delta["content"]])
    message = {name: "".join(texts) for name, texts in parts.items()}
    reason = reason or ("stop" if is_done else "aborted")
    completion = {"choices": [{"message": message, "finish_reason": reason}], "usage": usage}
    return completion, message["content"]


def _tokens(usage: Mapping[str, Any]) -> Usage:
    read, written = usage.get("prompt_tokens"), usage.get("completion_tokens")
    details = usage.get("prompt_tokens_details") or {}
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0
    if read is not None and cached > read:  # Some leave out what their cache held.
        read += cached
    if read is not None and written is not None:  # Some count thoughts only in the total.
        written = max(written, (usage.get("total_tokens") or 0) - read)
    return usage_of(read, written, cached)
