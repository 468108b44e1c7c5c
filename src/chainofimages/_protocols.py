"""The four kinds of backend. Each has one method, and none will ever gain another."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Protocol, runtime_checkable

from PIL.Image import Image

from chainofimages._core.values import CloseUp, Edit, Message, Reply, Scene, Step, Table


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


@dataclass(frozen=True)
class Figure:
    """A drawing in a `Language`, given as itself or as the name of one of the run's."""

    source: str
    language: Language | str


Item = str | Reply | Scene | CloseUp | Figure | Edit


@dataclass(frozen=True)
class Canvas:
    """A drawer's read-only view of its run."""

    question: str
    _: KW_ONLY
    images: tuple[Image, ...] = ()
    """The pictures that came with the question."""
    steps: Sequence[Step] = ()
    """The steps so far. After yielding a marker, a drawer finds its picture at `steps[-1]`."""
    can_imagine: bool = False
    """Whether the run has an imaginer, so that the drawer may yield a `Scene`."""
    size: int = 448
    """The longer side of each drawing, in pixels."""
    data: Mapping[str, Table] = field(default_factory=dict)
    """The tables that came with the question."""
    languages: tuple[Language, ...] = ()
    instructions: str | None = None
    """The application's system prompt, which belongs in every call to a model."""
    history: tuple[Message, ...] = ()
    """The conversation before the question, which belongs there too."""
    answer_type: Any = None
    max_tokens: int | None = None
    """The budget of the whole run."""


@runtime_checkable
class SymbolicDrawer(Protocol):
    """Writes SVG, with `<!--Image-->` wherever it wants to see the drawing so far."""

    def draw(self, canvas: Canvas, /) -> Iterable[Item]:
        """Yield text in chunks of any size. Text after the last picture is the conclusion."""


@runtime_checkable
class Rasterizer(Protocol):
    """Turns SVG into pixels."""

    def rasterize(self, svg: str, /, *, size: int) -> Image:
        """Return RGB on white, with `size` pixels on the longer side.

        `image.info` may hold `warnings`.
        """


@runtime_checkable
class Imaginer(Protocol):
    """Paints a described scene."""

    def imagine(self, prompt: str, /) -> Image:
        """Return the picture. `image.info` may hold `warnings` and a `revised_prompt`."""


@runtime_checkable
class VLM(Protocol):
    """Answers from text and pictures."""

    def chat(self, messages: Sequence[Message], /) -> str | Reply:
        """Return the next assistant turn. For `arun` and `astream`, this may be async."""


class AsyncVLM(Protocol):
    def chat(self, messages: Sequence[Message], /) -> Awaitable[str | Reply]: ...


VLMLike = VLM | AsyncVLM | Callable[[Sequence[Message]], str | Reply | Awaitable[str | Reply]]
