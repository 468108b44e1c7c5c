"""The five kinds of backend, and what passes between a drawer and the loop.

None will ever gain a method.
"""

from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

from PIL.Image import Image

from chainofimages._core.values import Message, NoAnswer, Reply, Request, Table, Text

if TYPE_CHECKING:
    from chainofimages._engine.canvas import Canvas


@runtime_checkable
class SymbolicDrawer(Protocol):
    """Writes SVG, with `<!--Image-->` wherever it wants to see the drawing so far.

    It may state three things as attributes. The system uses its `size` and its `rasterizer` unless
    the user has set others. Its `vlm` is a model that answers the question for it.
    """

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
class StreamingVLM(VLM, Protocol):
    """A `VLM` whose reply can be read as it comes."""

    def stream(
        self, messages: Sequence[Message], /
    ) -> Iterable[str | Reply] | AsyncIterable[str | Reply]:
        """Yield the next turn in pieces. Their text and usage add up to the whole reply."""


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
    """A `VLM` for `arun` and `astream`."""

    def chat(self, messages: Sequence[Message], /) -> Awaitable[str | Reply]: ...


class AsyncImaginer(Protocol):
    """An `Imaginer` for `arun` and `astream`."""

    def imagine(self, prompt: str, /) -> Awaitable[Image]: ...


class RasterizeFunction(Protocol):
    """A function in place of a `Rasterizer`."""

    def __call__(self, svg: str, /, *, size: int) -> Image: ...


# A plain function may stand in for the protocol's one method.
VLMLike = VLM | AsyncVLM | Callable[[Sequence[Message]], str | Reply | Awaitable[str | Reply]]
ImaginerLike = Imaginer | AsyncImaginer | Callable[[str], Image | Awaitable[Image]]
RasterizerLike = Rasterizer | RasterizeFunction


@dataclass(frozen=True)
class Narrated:
    """A request for a picture, with the words that asked for it. The step keeps them as `text`."""

    request: Request
    text: str
    _: KW_ONLY
    words: str | None = None
    """Text that is part of the picture, such as the print in it, in place of the usual `words`."""
    caption: str = ""
    """What the picture is, such as "the ground floor", in place of the usual caption."""


@dataclass(frozen=True)
class Restatement:
    """The question as the answering VLM is to get it, with whatever it needs of the tables."""

    prompt: str


@dataclass(frozen=True)
class Note:
    """Tells the model that answers what the pictures leave out. It goes before the question."""

    text: str
    _: KW_ONLY
    warns: bool = False
    """It is also one of the chain's warnings, so that an application can tell a miss from a hit."""


@dataclass(frozen=True)
class Warn:
    """Adds `text` to the chain's warnings. No model is told."""

    text: str


@dataclass(frozen=True)
class Conclusion:
    """A drawer's last word, taken as it is: nothing in it is drawn."""

    text: str
    _: KW_ONLY
    vlm: VLMLike | None = None
    """The model that wrote it. If that equals the system's `vlm`, it is not asked again."""
    messages: Sequence[Message] = ()
    """The conversation with that model, up to and including this reply."""


Item: TypeAlias = (
    str | Reply | Request | Narrated | Restatement | Note | Warn | Text | Conclusion | NoAnswer
)
"""What a drawer may yield."""
