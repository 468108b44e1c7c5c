"""Messages as OpenAI's Chat Completions has them. Nothing that they name is fetched or opened."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from PIL.Image import Image

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.markdown import PICTURE
from chainofimages._core.values import Message

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_DREW = "I drew a picture."  # Servers refuse a turn with no text.


def content_of(message: Mapping[str, Any]) -> tuple[Any, list[str | dict[str, str]]]:
    """Its role, and its parts: text, and for each file its data `url` and its `name`."""
    role, content = message.get("role"), message.get("content") or ""
    if role not in tuple(_ROLES) or message.get("tool_calls"):
        raise ChainOfImagesError(
            f"A message must be from one of {', '.join(_ROLES)}, and calls of tools are not "
            f"supported. One has the role {role!r:.40}."
        )
    return _ROLES[role], [
        _part(part) for part in (content if isinstance(content, list) else [content])
    ]


def _part(part: object) -> str | dict[str, str]:
    match part:
        case str(text) | {"type": "text", "text": str(text)} | {"refusal": str(text)}:
            return text
        case {"image_url": str(url) | {"url": str(url)}} if url.startswith("data:"):
            return {"url": url, "name": ""}
        case {"file": {"file_data": str(data), **more}}:
            url = data if data.startswith("data:") else f"data:;base64,{data}"
            return {"url": url, "name": str(more.get("filename") or "")}
    raise ChainOfImagesError(
        "A message may hold text, and pictures and PDFs as data URLs. No address is fetched, and "
        "other kinds of content are not supported."
    )


def messages_in(message: Mapping[str, Any], opened: Callable[[str], Image]) -> Iterator[Message]:
    """One message, or several for a reply with our pictures, which only user turns can hold."""
    role, parts = content_of(message)
    content = [part if isinstance(part, str) else opened(part["url"]) for part in parts]
    turn = Message(
        role, content[0] if len(content) == 1 and isinstance(content[0], str) else tuple(content)
    )
    if role != "user" and turn.images:
        raise ChainOfImagesError(f"Pictures belong in user turns, not in a {role} turn.")
    if role != "assistant":
        yield turn if turn.text.strip() or turn.images else Message(role, "...")
        return
    *drawn, last = PICTURE.split(turn.text)
    for words, number, url in zip(drawn[::3], drawn[1::3], drawn[2::3], strict=True):
        yield Message("assistant", words.strip() or _DREW)
        yield Message("user", (f"Picture {number}:", opened(url)), made=(1,))
    yield Message("assistant", (last.strip() if drawn else last) or "...")
