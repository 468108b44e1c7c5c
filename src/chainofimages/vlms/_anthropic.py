"""Anthropic's Messages API."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import httpx

from chainofimages._core.values import Message, Reply
from chainofimages._runtime.http import Json, Service, reading
from chainofimages._runtime.identity import call_repr, repr_with
from chainofimages._runtime.keys import for_anthropic_api
from chainofimages.vlms._hosts import (
    anthropic_host,
    check_max_images,
    check_was_read,
    finished,
    rest_of,
    text_of,
    usage_of,
)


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
        max_images: int | None = None,
        headers: Mapping[str, str] | None = None,
        client: httpx.Client | None = None,
        timeout: float = 600,
        max_retries: int = 2,
        cache_prompt: bool = True,
    ) -> None:
        self._model = model
        self._max_images = check_max_images(max_images)
        self._extra = {"max_tokens": max_tokens, **(extra or {})}
        self._cache_prompt = cache_prompt
        address, key = for_anthropic_api(base_url, api_key)
        self._host = anthropic_host(address)
        self.sight = self._host.sight
        """What this service's models see. A system's own `sight` overrides it."""
        self._service = Service(
            address,
            key=key,
            protocol_headers={"anthropic-version": "2023-06-01"},
            headers=headers,
            client=client,
            timeout=timeout,
            max_retries=max_retries,
            extra=self._extra,
        )

    def chat(self, messages: Sequence[Message], /) -> Reply:
        """Return the next turn. A refusal, or a reply that is empty or cut off, is an error."""
        body, warnings = self._body(messages)
        return self._reply(self._service.post("v1/messages", body), messages, warnings)

    def stream(self, messages: Sequence[Message], /) -> Iterator[str | Reply]:
        """Yield the next turn's text as it comes, and last its usage. Errors are as in `chat`."""
        body, warnings = self._body(messages)

        def read(events: Iterator[Json]) -> Iterator[str | Reply]:
            data, text = yield from _gathered(events)
            yield rest_of(self._reply(data, messages, warnings), text)

        return self._service.stream("v1/messages", body | {"stream": True}, read)

    def _body(self, messages: Sequence[Message]) -> tuple[Json, tuple[str, ...]]:
        spoken = [message for message in messages if message.role != "system"]
        turns, warnings = self._host.request(spoken, "anthropic", self._max_images)
        if self._cache_prompt and turns:
            # The start never changes, and the whole is the start of the next request.
            for turn in (turns[0], turns[-1]):
                _mark_for_cache(turn)
        body: dict[str, Any] = {"model": self._model, "messages": turns}
        if system := [message.text for message in messages if message.role == "system"]:
            body["system"] = "\n\n".join(system)
        return body | self._extra, warnings

    def _reply(self, data: Json, messages: Sequence[Message], warnings: tuple[str, ...]) -> Reply:
        with reading(data, "a message"):
            text = text_of(data["content"])
            usage = data.get("usage") or {}
            read = usage.get("input_tokens")
            if read is not None:  # It leaves out what the server's cache held or took.
                read += usage.get("cache_read_input_tokens") or 0
                read += usage.get("cache_creation_input_tokens") or 0
            reply = Reply(
                text,
                usage=usage_of(
                    read, usage.get("output_tokens"), usage.get("cache_read_input_tokens")
                ),
                warnings=warnings,
            )
            if (details := data.get("stop_details")) and data.get("stop_reason") == "refusal":
                cause = f"{details.get('category')}: {details.get('explanation')}"
                reply = replace(reply, text=f"{cause} {text}".strip())
        check_was_read(self._model, messages, reply)
        stops = self._extra.get("stop_sequences")
        return finished(self._model, reply, data.get("stop_reason"), stops=stops)

    def __repr__(self) -> str:
        call = call_repr(
            self,
            self._model,
            base_url=self._service.address,
            extra=self._extra,
            max_images=self._max_images or self._host.images,
        )
        return repr_with(call, query=self._service.query_digest)


def _gathered(events: Iterator[Json]) -> Generator[str, None, tuple[Json, str]]:
    """Yield the text. Returns the message that the events add up to, and the text again."""
    texts: list[str] = []
    message: Json = {"stop_reason": "aborted", "usage": {}}
    for event in events:
        match event:
            case {"type": "message"}:
                return event, ""
            case {"type": "message_start", "message": {"usage": dict(usage)}}:
                message["usage"] = usage
            case {"delta": {"type": "text_delta", "text": str(text)}} | {
                "content_block": {"type": "text", "text": str(text)}
            } if text:
                texts.append(text)
                yield text
            case {"type": "message_delta", "delta": dict(delta)}:
                counts = {
                    name: n for name, n in (event.get("usage") or {}).items() if n is not None
                }
                message |= delta | {"usage": message["usage"] | counts}
    return message | {"content": "".join(texts)}, "".join(texts)


def _mark_for_cache(turn: dict[str, Any]) -> None:
    if isinstance(turn["content"], str):
        turn["content"] = [{"type": "text", "text": turn["content"]}]
    turn["content"][-1]["cache_control"] = {"type": "ephemeral"}
