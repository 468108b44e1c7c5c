"""The sketchpad as a pydantic-ai agent's tools, and any pydantic-ai model as the VLM."""

from collections.abc import AsyncIterator, Awaitable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from PIL.Image import Image

from chainofimages import Message, Reply, ServiceError, Sight, Sketchpad
from chainofimages._core import scope
from chainofimages._core.messages import as_seen
from chainofimages._core.pixels import encode
from chainofimages._core.sight import ANY_SERVICE
from chainofimages._runtime.extras import needs
from chainofimages._runtime.identity import call_repr, digest, repr_with, unknown
from chainofimages.vlms._hosts import finished, rest_of, usage_of

with needs("pydantic-ai"):
    import pydantic_ai as ai
    from pydantic_ai import direct

__all__ = ["PydanticAIChat", "toolset"]


def toolset(pad: Sketchpad) -> ai.FunctionToolset[Any]:
    """The tools of `pad`, for an agent's `toolsets`. Make a pad for each run."""

    def serve(tool: str, /, **arguments: Any) -> Any:
        result = pad.serve(tool, arguments)
        if result.refused:
            raise ai.ToolFailed(result.text)
        return ai.ToolReturn(result.text, content=[_binary(result.image)] if result.image else None)

    tools = [
        ai.Tool.from_schema(
            partial(serve, tool["name"]),
            tool["name"],
            tool["description"],
            tool["input_schema"],
            sequential=True,
        )
        for tool in pad.tools(format="anthropic")
    ]
    return ai.FunctionToolset(tools)


@dataclass(frozen=True, repr=False)
class PydanticAIChat:
    """A pydantic-ai model, or its name. It works in both blocking and async runs."""

    model: Any
    settings: Any = None
    """Its `ModelSettings`."""
    sight: Sight = field(default=ANY_SERVICE, kw_only=True)
    """What the model sees."""

    def chat(self, messages: Sequence[Message], /) -> Reply | Awaitable[Reply]:
        """Return the next turn. A reply that is empty or broke off is an error."""
        request = [_converted(as_seen(message, self.sight)) for message in messages]
        if scope.event_loop():
            return self._chat_later(request)
        with _as_service_errors():
            return _reply(
                direct.model_request_sync(self.model, request, model_settings=self.settings)
            )

    def stream(
        self, messages: Sequence[Message], /
    ) -> Iterator[str | Reply] | AsyncIterator[str | Reply]:
        """Yield the next turn's text as it comes, and last its usage. Errors are as in `chat`."""
        request = [_converted(as_seen(message, self.sight)) for message in messages]
        return self._stream_later(request) if scope.event_loop() else self._stream_now(request)

    def _stream_now(self, request: list[ai.ModelMessage]) -> Iterator[str | Reply]:
        opened = direct.model_request_stream_sync(self.model, request, model_settings=self.settings)
        sent = ""
        with _as_service_errors(), opened as events:
            for text in map(_text_in, events):
                sent += text
                yield text
            yield rest_of(_streamed_reply(events.response), sent)

    async def _stream_later(self, request: list[ai.ModelMessage]) -> AsyncIterator[str | Reply]:
        opened = direct.model_request_stream(self.model, request, model_settings=self.settings)
        sent = ""
        with _as_service_errors():
            async with opened as events:
                async for event in events:
                    sent += (text := _text_in(event))
                    yield text
                yield rest_of(_streamed_reply(events.get()), sent)

    async def _chat_later(self, request: list[ai.ModelMessage]) -> Reply:
        with _as_service_errors():
            return _reply(
                await direct.model_request(self.model, request, model_settings=self.settings)
            )

    def __repr__(self) -> str:
        try:
            model = ai.models.infer_model(self.model)
        except (ai.UserError, ImportError):
            return unknown(self)
        if not model.base_url:  # as for a function, which could answer anything
            return unknown(self)
        server = urlsplit(model.base_url)
        return repr_with(
            call_repr(self, model.model_id, settings=self.settings or model.settings),
            server=f"{server.hostname}:{server.port or ''}{server.path}",
            query=digest(server.query.encode()) if server.query else None,
            sight=None if self.sight == ANY_SERVICE else self.sight,
        )


@contextmanager
def _as_service_errors() -> Iterator[None]:
    try:
        yield
    except ai.ModelAPIError as error:
        raise ServiceError(str(error), status=getattr(error, "status_code", None)) from error


def _text_in(event: object) -> str:
    match event:
        case ai.PartStartEvent(part=ai.TextPart(content=text)):
            return text
        case ai.PartDeltaEvent(delta=ai.TextPartDelta(content_delta=text)):
            return text
    return ""


def _streamed_reply(response: ai.ModelResponse) -> Reply:
    """A server's stream that ends with no reason of its own and no usage has broken off."""
    has_broken_off = response.provider_url and not response.usage.output_tokens
    details = {"finish_reason": "aborted"} | (response.provider_details or {})
    return _reply(replace(response, provider_details=details) if has_broken_off else response)


def _reply(response: ai.ModelResponse) -> Reply:
    usage = usage_of(
        response.usage.input_tokens or None,
        response.usage.output_tokens,
        response.usage.cache_read_tokens,
    )
    # pydantic-ai has no word for some reasons, and takes others, such as pause_turn, for a stop.
    reason = (response.provider_details or {}).get("finish_reason") or response.finish_reason
    return finished(
        response.model_name or "The model", Reply(response.text or "", usage=usage), reason
    )


def _binary(image: Image) -> ai.BinaryContent:
    encoded = encode(image)
    return ai.BinaryContent(encoded.data, media_type=encoded.media_type)


def _converted(message: Message) -> ai.ModelMessage:
    if message.role == "assistant":
        return ai.ModelResponse([ai.TextPart(message.text)])
    if message.role == "system":
        return ai.ModelRequest([ai.SystemPromptPart(message.text)])
    parts = [part if isinstance(part, str) else _binary(part) for part in message.parts]
    return ai.ModelRequest([ai.UserPromptPart(parts)])
