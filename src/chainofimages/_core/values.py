"""The frozen values that pass between the loop and its backends."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias

from PIL.Image import Image

from chainofimages._core.sight import Sight

StrPath: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = Mapping[str, Sequence[Any]]
"""Columns of equal length, by name. A cell is a number, bool, text, ISO date or `None`."""


class NotedTable(dict[str, list[Any]]):
    """A `Table`, with what a model should know of it that its cells do not say."""

    def __init__(self) -> None:
        super().__init__()
        self.notes: list[str] = []  # its title, its totals, the units of its columns
        self.infinite: dict[str, int] = {}  # of each column's empty cells, how many were infinite

    def add(self, name: str, cells: list[Any]) -> None:
        """No chart can show `math.inf`, so it is counted, and its cell is left empty."""
        if count := cells.count(math.inf):
            self.infinite[name] = count
            cells = [None if cell == math.inf else cell for cell in cells]
        self[name] = cells


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Tokens that models read and wrote. Add two with `+`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """The part of `input_tokens` that a server read from its cache."""
    unreported_calls: int = field(default=0, compare=False)
    """Calls whose tokens are not known. If there are any, the two counts are too low."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            unreported_calls=self.unreported_calls + other.unreported_calls,
        )


@dataclass(frozen=True)
class Reply:
    """A model's text. Its `usage` and `warnings` are added to the chain's."""

    text: str
    _: KW_ONLY
    usage: Usage = Usage()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Text:
    """The next piece of what the answering model says, as a reader is to see it."""

    text: str


@dataclass(frozen=True)
class Message:
    """One turn of a conversation. `content` is text, or text and pictures in reading order."""

    role: Literal["system", "user", "assistant"]
    content: str | Sequence[str | Image]
    _: KW_ONLY
    made: tuple[int, ...] = field(default=(), repr=False, compare=False)
    """Which of its `parts` are pictures that a run made, the one that matters least first.

    Each follows its caption. Any other picture is the user's own, and is not left out to save room.
    """
    sight: Sight | None = field(default=None, repr=False, compare=False)
    """The system's `sight`, if it has one. A client then uses that in place of its own."""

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


class Request:
    """What asks the sketchpad for one picture. Each operation has a request of its own."""


@dataclass(frozen=True)
class CloseUp(Request):
    """A region of a picture, by default the latest whole one, in fractions of its sides.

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
    page: int | None = None
    """Of this page of a document, counted from 1. The fractions are of the page as displayed."""
    rotate: float = 0
    """Turn the close-up clockwise, by so many degrees."""
    enhance: bool = False
    """Stretch its contrast."""


@dataclass(frozen=True)
class NoAnswer:
    """A drawer withholds its conclusion. The `reason` becomes one of the chain's warnings."""

    reason: str
    _: KW_ONLY
    false_pictures: bool = False
    """The pictures are not true to the question, so no VLM may answer from them either."""


class Fault(str):
    """A warning which says that a picture is damaged: it does not show what was drawn."""


def faults_among(warnings: Iterable[str]) -> tuple[str, ...]:
    return tuple(warning for warning in warnings if isinstance(warning, Fault))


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
    """What a close-up shows, and of which step or image. `None` for a whole picture."""
    seconds: float = 0.0
    """The time since the previous step."""
    source: str | None = None
    """A `Figure`'s source."""
    language: str | None = None
    """The name of that source's language."""
    caption: str = ""
    """What a model is told that the picture is, such as "the drawing so far"."""
    words: str = ""
    """Text that is part of the picture, such as a chart's values. A model gets it too."""
    drawing: str | None = field(default=None, repr=False)
    """A whole drawing before it was cleaned, from which its edits and close-ups start."""
    page: Image | None = field(default=None, repr=False)
    """For a close-up in a document of several pages, a thumbnail of its page. No model gets it."""
    scene: str | None = field(default=None, repr=False)
    """For a painted scene, its prompt."""
    is_blank: bool = field(default=False, repr=False)
    """Whether it is a drawing in which nothing can be seen."""
    usage: Usage = field(default=Usage(), repr=False)
    """What it cost to paint."""
    number: int = field(default=0, repr=False, compare=False)
    """The N by which a model knows it as Picture N. It counts from 1, through earlier questions."""

    @property
    def faults(self) -> tuple[str, ...]:
        """Those of the `warnings` which say that the picture is damaged."""
        return faults_among(self.warnings)
