"""From a run's events to a chat completion, and from its failure to an error."""

import json
import re
import time
import uuid
from collections.abc import AsyncIterator
from typing import Any

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError, ServiceError
from chainofimages._core.markdown import Escaper, picture_of
from chainofimages._core.values import Step, Text
from chainofimages._engine.run import Event

MODEL = "chainofimages"
_PLACE = re.compile(r"\w+://\S+|(?<![\w.])(?:[A-Za-z]:\\|~?/)[\w.-]+[\\/][^\s'\"]*")


class Refusal(Exception):
    """An error in OpenAI's shape. A header tells the official clients whether to try again."""

    def __init__(self, status: int, message: str, *, retry: bool = False) -> None:
        self.status = status
        self.headers = {"x-should-retry": json.dumps(retry)}
        kind = "server_error" if status >= 500 else "invalid_request_error"
        kind = {401: "authentication_error", 429: "rate_limit_error"}.get(status, kind)
        self.body = {"error": {"message": message, "type": kind, "param": None, "code": None}}


def refusal_of(error: ChainOfImagesError) -> Refusal:
    """A backend's words may name its address, its files or its account, so they are left out."""
    message = _PLACE.sub("…", str(error))
    if isinstance(error, ServiceError):
        status = error.status
        is_spent = getattr(error, "code", "") == "insufficient_quota"
        retry = (status is None or status in (408, 409, 429) or status >= 500) and not is_spent
        message = f"The model behind this server failed ({status or 'no whole reply'})."
        return Refusal(
            429 if status == 429 and retry else 502 if retry else 424, message, retry=retry
        )
    if isinstance(error, LimitError):
        return Refusal(504, message, retry=True) if error.retryable else Refusal(400, message)
    if error.reply or isinstance(error, DrawingError):
        return Refusal(422, message)
    if error.retryable and not message.startswith("Cannot open"):
        return Refusal(500, "A backend of this server failed.", retry=True)
    return Refusal(400, message)


def whole(chain: Chain, *, as_json: bool) -> str:
    if not as_json:
        return chain.to_markdown() + _instead_of_an_answer(chain)
    if chain.answer is None:
        raise Refusal(422, _instead_of_an_answer(chain).strip())
    return json.dumps(chain.value)


async def in_markdown(events: AsyncIterator[Event]) -> AsyncIterator[str | Chain]:
    """The pieces of `whole`, and last the chain."""
    escaper = Escaper()
    async for event in events:
        match event:
            case Text():
                yield escaper.feed(event.text)
            case Step():
                yield escaper.end_paragraph() + picture_of(event)
            case Chain():
                yield escaper.finish() + _instead_of_an_answer(event)
                yield event


def _instead_of_an_answer(chain: Chain) -> str:
    if chain.answer is not None:
        return ""
    cause = _PLACE.sub("…", " ".join(["There is no answer.", *chain.warnings[-3:]]))
    return "\n\n" + Escaper().feed(cause, is_last=True)


def head(kind: str, model: object) -> dict[str, Any]:
    name = model if isinstance(model, str) else MODEL
    id = f"chatcmpl-{uuid.uuid4().hex}"
    return {"id": id, "object": kind, "created": int(time.time()), "model": name}


def usage_of(chain: Chain) -> dict[str, Any]:
    usage = chain.usage
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }
