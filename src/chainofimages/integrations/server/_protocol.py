"""OpenAI's chat completions: from a request to a run, and from its events to a reply."""

import json
import re
import time
import uuid
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import jsonschema
from referencing import Registry
from referencing.exceptions import Unresolvable

from chainofimages import (
    Chain,
    ChainOfImagesError,
    DrawingError,
    LimitError,
    ServiceError,
    Step,
    Text,
)
from chainofimages._core.markdown import Escaper, picture_of
from chainofimages._core.pixels import from_data_url
from chainofimages._engine.answering import MismatchError
from chainofimages._engine.arguments import content_of
from chainofimages._engine.run import Event
from chainofimages._runtime.extras import MissingExtraError

# These change what a request means, unless they have one of the values here.
_UNSUPPORTED: dict[str, tuple[object, ...]] = {
    "tools": ([],),
    "functions": ([],),
    "tool_choice": ("none", "auto"),
    "n": (1,),
    "logprobs": (False,),
    "modalities": (["text"],),
    "audio": (),
    "web_search_options": (),
}
_NO_QUESTION = "What is this?"  # for a turn that has only a picture
MODEL = "chainofimages"
_PLACE = re.compile(r"\w+://\S+|(?<![\w.])(?:[A-Za-z]:\\|~?/)[\w.-]+[\\/][^\s'\"]*")


@dataclass(frozen=True)
class JsonSchema:
    """An `answer_type`. With a registry of its own, it fetches no schema that it refers to."""

    schema: Mapping[str, Any]

    def json_schema(self) -> Mapping[str, Any]:
        return self.schema

    def validate_json(self, text: str) -> Any:
        try:
            value = json.loads(text)
            jsonschema.Draft202012Validator(self.schema, registry=Registry()).validate(value)
        except Unresolvable:
            raise ChainOfImagesError("The schema refers to one that it does not hold.") from None
        except (ValueError, RecursionError, jsonschema.ValidationError) as error:
            raise MismatchError(f"{getattr(error, 'message', error)!s:.300}") from None
        return value


@dataclass
class Asked:
    question: str = ""
    images: dict[str, bytes] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)
    instructions: list[str] = field(default_factory=list)
    answer_type: JsonSchema | None = None


def read_request(body: object) -> Asked:
    """A fault is a `ChainOfImagesError` or a `ValueError`."""
    if not isinstance(body, dict) or not isinstance(messages := body.get("messages"), list):
        raise ValueError('The body must be an object with a list of "messages".')
    for name, harmless in _UNSUPPORTED.items():
        if body.get(name) not in (None, *harmless):
            raise ValueError(f"{name} is not supported with this value.")
    if not all(isinstance(message, dict) for message in messages):
        raise ValueError("Each message must be an object.")
    asked = Asked(answer_type=_answer_type(body.get("response_format")))
    turns = []
    for role, parts in map(content_of, messages):
        if role == "system":
            asked.instructions += [part for part in parts if isinstance(part, str)]
        else:
            turns.append((role, parts))
    if not turns or turns[-1][0] != "user":
        raise ValueError("The last message must be the user's.")
    for number, (role, parts) in enumerate(turns, 1):
        content = _attach(parts, asked, is_last=number == len(turns))
        asked.history.append({"role": role, "content": content})
    asked.question = "\n".join(asked.history.pop()["content"]).strip()
    asked.question = asked.question or (_NO_QUESTION if asked.images else "")
    return asked


def _attach(parts: list[str | dict[str, str]], asked: Asked, *, is_last: bool) -> list[Any]:
    """Returns what stays in the turn. An earlier PDF is attached again, to be searched."""
    content: list[Any] = []
    for part in parts:
        if isinstance(part, str):
            content.append(part)
            continue
        file = from_data_url(part["url"])
        if is_last or b"%PDF-" in file[:1024]:
            name = part["name"]
            is_taken = not name or name in asked.images
            asked.images[f"{name or 'file'} {len(asked.images) + 1}" if is_taken else name] = file
        else:
            content.append({"image_url": part["url"]})
    return content


def _answer_type(response_format: object) -> JsonSchema | None:
    match response_format:
        case None | {"type": "text"}:
            return None
        case {"type": "json_object"}:
            return JsonSchema({"type": "object"})
        case {"type": "json_schema", "json_schema": {"schema": dict(schema)}}:
            try:
                jsonschema.Draft202012Validator.check_schema(schema)
            except jsonschema.SchemaError as error:
                raise ValueError(f"The schema is not valid: {error.message:.300}") from None
            return JsonSchema(schema)
    raise ValueError("response_format must be text, json_object, or json_schema with a schema.")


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
    message = _PLACE.sub("…", str(error)).replace("answer_type", "response_format")
    if isinstance(error, ServiceError):
        status = error.status
        is_spent = getattr(error, "code", "") == "insufficient_quota"
        retry = (status is None or status in (408, 409, 429) or status >= 500) and not is_spent
        message = f"The model behind this server failed ({status or 'no whole reply'})."
        return Refusal(
            429 if status == 429 and retry else 502 if retry else 424, message, retry=retry
        )
    if isinstance(error, MissingExtraError):
        return Refusal(501, message)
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
