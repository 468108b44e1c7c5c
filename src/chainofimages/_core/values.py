"""The frozen values that pass between the loop and its backends."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from PIL.Image import Image

Table: TypeAlias = Mapping[str, Sequence[Any]]
"""Columns of equal length, by name. A cell is a number, bool, text, ISO date or `None`."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Tokens that models read and wrote. Add two with `+`."""

    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
        )


@dataclass(frozen=True)
class Reply:
    """A model's text. Its `usage` and `warnings` are added to the chain's."""

    text: str
    _: KW_ONLY
    usage: Usage = Usage()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Message:
    """One turn of a conversation. `content` is text, or text and pictures in reading order."""

    role: Literal["system", "user", "assistant"]
    content: str | Sequence[str | Image]

    @property
    def parts(self) -> tuple[str | Image, ...]:
        """The content as a tuple, whichever way it was given."""
        return (self.content,) if isinstance(self.content, str) else tuple(self.content)

    @property
    def text(self) -> str:
        """The text alone, one part a line."""
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def images(self) -> tuple[Image, ...]:
        """The pictures alone."""
        return tuple(part for part in self.parts if not isinstance(part, str))


@dataclass(frozen=True)
class Scene:
    """A drawer's request that the imaginer paint `prompt`."""

    prompt: str


@dataclass(frozen=True)
class CloseUp:
    """A region of a picture, by default the latest whole drawing, in fractions of its sides.

    The origin is the top left corner. Each side must be at least 0.001 long.
    """

    left: float
    top: float
    right: float
    bottom: float
    _: KW_ONLY
    image: int | None = None
    """Of this one of the question's images, counted from 0. It is cut from the original pixels."""
    step: int | None = None
    """Of this step's picture, counted from 0, which may itself be a close-up."""


@dataclass(frozen=True)
class Edit:
    """Replaces the latest drawing's element of this `id`, or adds it. With no `svg`, removes it."""

    id: str
    svg: str | None = None
    _: KW_ONLY
    step: int | None = None
    """Change this step's drawing instead, counted from 0."""


class Fault(str):
    """A warning about a picture that is worth drawing again."""


class Declined(str):
    """A warning that says why there is no answer, where that is the drawer's finding."""


@dataclass(frozen=True, kw_only=True)
class Step:
    """One picture of a chain."""

    text: str
    """What the drawer wrote since the previous step, or a scene's prompt."""
    svg: str | None
    """The cleaned drawing that was rendered, or `None` for a scene or a close-up of an image."""
    image: Image
    warnings: tuple[str, ...] = ()
    region: CloseUp | None = None
    """What a close-up shows, or `None` for a whole picture."""
    seconds: float = 0.0
    """The time since the previous step."""
    source: str | None = None
    """A `Figure`'s source."""
    language: str | None = None
    """The name of that source's language."""
