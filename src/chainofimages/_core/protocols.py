"""The four kinds of backend. Each has one method, and none will ever gain another."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Protocol, runtime_checkable

from PIL.Image import Image

from chainofimages._core.types import Canvas, Item, Message, Reply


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
