"""Any LangChain chat model as the VLM."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

from chainofimages import ChainOfImagesError, Message, Reply, ServiceError, Sight
from chainofimages._core.messages import as_seen, convert
from chainofimages._core.sight import ANY_SERVICE
from chainofimages._runtime import threads
from chainofimages._runtime.extras import needs
from chainofimages._runtime.identity import unknown
from chainofimages._runtime.keys import Secrets
from chainofimages.vlms._hosts import check_was_read, finished, rest_of, usage_of

with needs("langchain"):
    from langchain_core.messages import AIMessage, AIMessageChunk
    from langchain_core.messages.ai import add_ai_message_chunks

__all__ = ["LangChainChat"]
_REASONS = ("finish_reason", "stop_reason", "stopReason", "done_reason")  # by provider


@dataclass(frozen=True, repr=False)
class LangChainChat:
    """A LangChain chat model. It works in both blocking and async runs."""

    model: Any
    sight: Sight = field(default=ANY_SERVICE, kw_only=True)
    """What the model sees."""

    def chat(self, messages: Sequence[Message], /) -> Reply:
        """Return the next turn. A reply that is empty or broke off is an error."""
        request = self._request(messages)
        with _as_service_errors(self.model):
            return self._reply(threads.abandonable(lambda: self.model.invoke(request)), messages)

    def stream(self, messages: Sequence[Message], /) -> Iterator[str | Reply]:
        """Yield the next turn's text as it comes, and last its usage. Errors are as in `chat`."""
        request, chunks = self._request(messages), []
        # OpenAI's and Anthropic's models report a stream's usage only if they are asked to.
        options = {"stream_usage": True} if hasattr(self.model, "stream_usage") else {}
        arriving = threads.abandonable_stream(lambda: self.model.stream(request, **options))
        with _as_service_errors(self.model), closing(arriving):
            for chunk in arriving:
                chunks.append(chunk)
                yield str(chunk.text)
        whole = (
            add_ai_message_chunks(*chunks) if isinstance(chunks[0], AIMessageChunk) else chunks[0]
        )
        # The reply of a service that names its reasons has broken off if it names none.
        is_openai = whole.response_metadata.get("model_provider") == "openai"
        unnamed = "aborted" if is_openai and "status" not in whole.response_metadata else None
        yield rest_of(self._reply(whole, messages, unnamed), str(whole.text))

    def _request(self, messages: Sequence[Message]) -> list[dict[str, Any]]:
        return convert([as_seen(message, self.sight) for message in messages], "openai")

    def _reply(self, message: AIMessage, asked: Sequence[Message], reason: object = None) -> Reply:
        counts: Any = message.usage_metadata or {}
        cached = counts.get("input_token_details", {}).get("cache_read")
        usage = usage_of(counts.get("input_tokens"), counts.get("output_tokens"), cached)
        facts = message.response_metadata
        reason = next(filter(None, map(facts.get, _REASONS)), reason)
        reason = (facts.get("incomplete_details") or {}).get("reason", reason)
        if refusal := message.additional_kwargs.get("refusal"):
            reason = "refusal"
        name = str(facts.get("model_name") or type(self.model).__name__)
        reply = Reply(str(refusal or message.text), usage=usage)
        check_was_read(name, asked, reply)
        return finished(name, reply, reason)

    def __repr__(self) -> str:
        return unknown(self)  # The model's own repr may hold headers, and lacks some settings.


@contextmanager
def _as_service_errors(model: Any) -> Iterator[None]:
    """Each provider has errors of its own, whose words may quote the key."""
    try:
        yield
    except ChainOfImagesError:
        raise
    except Exception as error:
        status = getattr(error, "status_code", None)
        fields = vars(model).values()
        keys = Secrets(x.get_secret_value() for x in fields if hasattr(x, "get_secret_value"))
        cause = "the key was rejected" if status == 401 else keys.out_of_error(str(error))[:400]
        raise ServiceError(f"{type(error).__name__}: {cause}", status=status) from error
