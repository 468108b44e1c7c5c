"""The sketchpad as a pydantic-ai agent's tools, and any pydantic-ai model as the VLM."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from PIL.Image import Image

from chainofimages._core.encoding import encode
from chainofimages._core.errors import ServiceError
from chainofimages._core.values import Message, Reply
from chainofimages._runtime import scope
from chainofimages._runtime.extras import needs
from chainofimages._runtime.identity import spelled
from chainofimages._sketchpad.pad import Sketchpad
from chainofimages.vlms._replies import finished

with needs("pydantic-ai"):
    import pydantic_ai as ai
    from pydantic_ai import direct

__all__ = ["PydanticAIChat", "toolset"]


def toolset(pad: Sketchpad) -> ai.FunctionToolset[Any]:
    """`draw`, `edit` and `zoom` on `pad`, for an agent's `toolsets`. Make a pad for each run."""

    def serve(tool: str, /, **arguments: Any) -> Any:
        result = pad._serve(tool, arguments)
        return ai.ToolReturn(result.text, content=[_binary(result.image)] if result.image else None)

    tools = [
        ai.Tool.from_schema(partial(serve, name), name, about, schema, sequential=True)
        for name, about, schema in pad._tools()
    ]
    return ai.FunctionToolset(tools)


@dataclass(frozen=True, repr=False)
class PydanticAIChat:
    """A pydantic-ai model, or its name. It works in both blocking and async runs."""

    model: Any
    settings: Any = None
    """Its `ModelSettings`."""

    def chat(self, messages: Sequence[Message], /) -> Reply | Awaitable[Reply]:
        """Return the next turn. A reply that is empty or broke off is an error."""
        request = self.model, list(map(_converted, messages))

        async def later() -> Reply:
            try:
                return self._reply(
                    await direct.model_request(*request, model_settings=self.settings)
                )
            except ai.ModelAPIError as error:
                raise ServiceError(str(error)) from error

        if scope.event_loop():
            return later()
        try:
            return self._reply(direct.model_request_sync(*request, model_settings=self.settings))
        except ai.ModelAPIError as error:
            raise ServiceError(str(error)) from error

    def _reply(self, response: ai.ModelResponse) -> Reply:
        tokens = response.usage.input_tokens, response.usage.output_tokens
        name = response.model_name or "The model"
        return finished(name, response.text or "", tokens, (), response.finish_reason, "max_tokens")

    def __repr__(self) -> str:
        name = getattr(self.model, "model_id", self.model)
        return spelled(self, name, settings=self.settings or getattr(self.model, "settings", None))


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
