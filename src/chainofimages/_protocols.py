"""The five kinds of backend, and what passes between a drawer and the loop.

Each protocol has one method, and none will ever gain another.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Protocol, TypeAlias, runtime_checkable

from PIL.Image import Image

from chainofimages._core.documents import Document
from chainofimages._core.sight import Sight
from chainofimages._core.values import Message, NoAnswer, Reply, Request, Step, Table


@runtime_checkable
class SymbolicDrawer(Protocol):
    """Writes SVG, with `<!--Image-->` wherever it wants to see the drawing so far."""

    def draw(self, canvas: "Canvas", /) -> Iterable["Item"]:
        """Yield text in chunks of any size. Text after the last picture is the conclusion."""


@runtime_checkable
class Rasterizer(Protocol):
    """Turns SVG into pixels."""

    def rasterize(self, svg: str, /, *, size: int) -> Image:
        """Return RGB on white, with `size` pixels on the longer side.

        `image.info` may hold `warnings`. Make one a `Fault` if something could not be drawn.
        """


@runtime_checkable
class Imaginer(Protocol):
    """Paints a described scene."""

    def imagine(self, prompt: str, /) -> Image:
        """Return the picture. For `arun` and `astream`, this may be async.

        `image.info` may hold `warnings`, a `revised_prompt` and a `usage`.
        """


@runtime_checkable
class VLM(Protocol):
    """Answers from text and pictures."""

    def chat(self, messages: Sequence[Message], /) -> str | Reply:
        """Return the next assistant turn. For `arun` and `astream`, this may be async."""


@runtime_checkable
class Language(Protocol):
    """Turns a short source into SVG, and works out the layout."""

    @property
    def name(self) -> str:
        """The tag of its code fence."""

    @property
    def guide(self) -> str:
        """A few lines that teach it to a model."""

    def to_svg(self, source: str, /, *, data: Mapping[str, Table]) -> str:
        """Return one `<svg>`. A bad source raises `DrawingError`, in words a model can act on."""


class AsyncVLM(Protocol):
    def chat(self, messages: Sequence[Message], /) -> Awaitable[str | Reply]: ...


class AsyncImaginer(Protocol):
    def imagine(self, prompt: str, /) -> Awaitable[Image]: ...


class RasterizeFunction(Protocol):
    def __call__(self, svg: str, /, *, size: int) -> Image: ...


# A plain function may stand in for the protocol's one method.
VLMLike = VLM | AsyncVLM | Callable[[Sequence[Message]], str | Reply | Awaitable[str | Reply]]
ImaginerLike = Imaginer | AsyncImaginer | Callable[[str], Image | Awaitable[Image]]
RasterizerLike = Rasterizer | RasterizeFunction


@dataclass(frozen=True, kw_only=True)
class Earlier:
    """How much of a canvas comes from earlier questions, and so is in its history already."""

    images: int = 0
    steps: int = 0
    tables: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Canvas:
    """A drawer's read-only view of its run."""

    question: str
    _: KW_ONLY
    images: tuple[Image, ...] = ()
    """The pictures that came with the question, after those of earlier questions."""
    steps: Sequence[Step] = ()
    """The steps so far. After yielding a marker, a drawer finds its picture at `steps[-1]`."""
    can_imagine: bool = False
    """Whether the run has an imaginer, so that the drawer may yield a `Scene`."""
    size: int = 448
    """The longer side of each drawing, in pixels."""
    data: Mapping[str, Table] = field(default_factory=dict)
    """The tables that came with the question, and with earlier ones."""
    languages: tuple[Language, ...] = ()
    instructions: str | None = None
    """The application's system prompt, which belongs in every call to a model."""
    history: tuple[Message, ...] = ()
    """The conversation before the question, which belongs there too."""
    answer_type: Any = None
    max_tokens: int | None = None
    """The budget of the whole run."""
    context: Any = None
    """Whatever the caller passed as `context`. It is not sent to a model, and not stored."""
    rasterizer: RasterizerLike | None = None
    """The run's own, with which to try a drawing on a `Sketchpad` before yielding it."""
    sight: Sight | None = None
    """What the run's models see, if the system says so."""
    prompt: str | None = None
    """The question as a drawer before this one has restated it."""
    earlier: Earlier = Earlier()
    """How many `images` and `steps`, and which `tables`, come from a `Chain` given as history."""
    documents: tuple[Document, ...] = ()
    """For each of `images`, its pages and the words on them."""

    @property
    def new_data(self) -> dict[str, Table]:
        """The tables that came with this very question."""
        return {name: t for name, t in self.data.items() if name not in self.earlier.tables}


@dataclass(frozen=True)
class Narrated:
    """A request for a picture, with the words that asked for it. The step keeps them as `text`."""

    request: Request
    text: str
    _: KW_ONLY
    words: str = ""
    """Text that is part of the picture, such as the print in it, for the step's `words`."""
    caption: str = ""
    """What the picture is, such as "the ground floor", in place of the usual caption."""


@dataclass(frozen=True)
class Restatement:
    """The question as the answering VLM is to get it, with whatever it needs of the tables."""

    prompt: str


@dataclass(frozen=True)
class Conclusion:
    """A drawer's last word, taken as it is: nothing in it is drawn."""

    text: str
    _: KW_ONLY
    vlm: VLMLike | None = None
    """The model that wrote it. If that is also the system's `vlm`, it is not asked again."""
    messages: Sequence[Message] = ()
    """The conversation with that model, up to and including this reply."""


Item: TypeAlias = str | Reply | Request | Narrated | Restatement | Conclusion | NoAnswer
"""What a drawer may yield."""
