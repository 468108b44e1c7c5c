"""One question with all that comes with it, and the conversation before it.

That may be in OpenAI's dictionaries. Nothing that they name is fetched or opened."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from PIL.Image import Image

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, LimitError
from chainofimages._core.markdown import PICTURE
from chainofimages._core.messages import numbered, reading_turn, user_turn
from chainofimages._core.values import Message, Step
from chainofimages._documents.sources import ImageLike

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_DREW = "I drew a picture."  # Servers refuse a turn with no text.
Images: TypeAlias = Sequence[ImageLike] | Mapping[str, ImageLike]
History: TypeAlias = Sequence[Message | Mapping[str, Any]] | Chain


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
    for words, url in zip(drawn[::2], drawn[1::2], strict=True):
        yield Message("assistant", words.strip() or _DREW)
        yield Message("user", ("Your earlier picture:", opened(url)), made=(1,))
    yield Message("assistant", (last.strip() if drawn else last) or "...")


@dataclass(frozen=True)
class RunArguments:
    """The arguments of `ChainOfImages.run`."""

    question: str
    images: Images = ()
    data: Mapping[str, Any] | None = None
    history: History = ()
    answer_type: Any = None
    context: Any = None

    def check(self, max_chars: int) -> None:
        if not isinstance(self.question, str) or not self.question.strip():
            raise ChainOfImagesError(f"The question must be some text, not {self.question!r:.60}.")
        if len(self.question) > max_chars:
            raise LimitError(f"The question is longer than max_chars={max_chars}.")

    def earlier_turns(
        self, instructions: str | None, max_chars: int, opened: Callable[[str], Image]
    ) -> tuple[Message, ...]:
        """`opened` gives the picture in a data URL."""
        if isinstance(self.history, Chain):
            turns = _conversation_of(self.history)
            if instructions and turns[0].role == "system":  # Today's take their place.
                turns = turns[1:]
        else:
            turns = tuple(
                turn
                for given in self.history or ()
                for turn in (messages_in(given, opened) if isinstance(given, Mapping) else [given])
            )
        if not all(isinstance(turn, Message) and turn.role in _ROLES.values() for turn in turns):
            raise ChainOfImagesError(
                "history must be a Chain, or a list of Message or of dictionaries, each from the "
                "system, the user or the assistant."
            )
        if sum(len(turn.text) for turn in turns) > max_chars:
            raise LimitError(f"The history is longer than max_chars={max_chars}.")
        return turns


def _conversation_of(chain: Chain) -> tuple[Message, ...]:
    return chain.messages or unseen_turns(chain, numbered((*chain.earlier_steps, *chain.steps)))


def unseen_turns(chain: Chain, steps: Sequence[Step], first_image: int = 0) -> tuple[Message, ...]:
    """A question that no model has answered, as if one had. Damaged pictures are left out."""
    sound = [step for step in steps if not step.faults]
    asked = reading_turn(
        chain.prompt or chain.question.strip() or "...", chain.images, sound, first=first_image
    )
    return user_turn(asked), Message("assistant", chain.answer or "...")
