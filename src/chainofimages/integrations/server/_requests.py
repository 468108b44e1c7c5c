"""From the body of a chat completion's request to a run's arguments."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import jsonschema
from referencing import Registry
from referencing.exceptions import Unresolvable

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.pixels.images import from_data_url
from chainofimages._engine.history import content_of
from chainofimages._engine.typed import MismatchError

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
