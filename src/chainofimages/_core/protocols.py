"""The four kinds of backend. Each has one method, and none will ever gain another."""

import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, cast, runtime_checkable

from PIL.Image import Image

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.types import Canvas, CloseUp, Message, Reply, Scene


@runtime_checkable
class SymbolicDrawer(Protocol):
    """Writes SVG, with `<!--Image-->` wherever it wants to see the drawing so far."""

    def draw(self, canvas: Canvas, /) -> Iterable[str | Reply | Scene | CloseUp]:
        """Yield text in chunks of any size. Text after the last picture is the conclusion."""


@runtime_checkable
class Rasterizer(Protocol):
    """Turns SVG into pixels."""

    def rasterize(self, svg: str, /, *, size: int) -> Image:
        """Return RGB on white, with `size` pixels on the longer side."""


@runtime_checkable
class Imaginer(Protocol):
    """Paints a described scene."""

    def imagine(self, prompt: str, /) -> Image:
        """Return the picture. `image.info` may hold `warnings` and a `revised_prompt`."""


@runtime_checkable
class VLM(Protocol):
    """Answers from text and pictures."""

    def chat(self, messages: Sequence[Message], /) -> str | Reply:
        """Return the next assistant turn."""


VLMLike = VLM | Callable[[Sequence[Message]], str | Reply]


@dataclass(frozen=True, repr=False)
class _FunctionVLM:
    function: Callable[[Sequence[Message]], str | Reply]

    def chat(self, messages: Sequence[Message], /) -> str | Reply:
        return self.function(messages)

    def __repr__(self) -> str:
        return describe(self.function)


def require_method(backend: object, role: str, method: str) -> None:
    """Refuse a wrong object now, instead of in the middle of a run."""
    if isinstance(backend, type):
        raise TypeError(f"{role} must be an instance: pass {backend.__name__}(), not the class.")
    if not callable(getattr(backend, method, None)):
        raise TypeError(f"{role} needs a {method}() method, which {type(backend).__name__} lacks.")
    if inspect.iscoroutinefunction(getattr(backend, method)):
        raise TypeError(f"{role}'s {method}() must not be async: arun() calls it on a thread.")


def as_vlm(vlm: VLMLike) -> VLM:
    """Accept a VLM, or a plain function from messages to text."""
    if callable(vlm) and not isinstance(vlm, VLM | type):
        require_method(vlm, "vlm", "__call__")
        if inspect.iscoroutinefunction(vlm):
            raise TypeError("vlm must not be async: arun() calls it on a thread.")
        return _FunctionVLM(vlm)
    require_method(vlm, "vlm", "chat")
    return cast(VLM, vlm)


def ask(vlm: VLM, messages: Sequence[Message]) -> Reply:
    """Call a VLM, and return its answer as a `Reply` whichever way it gave it."""
    reply = vlm.chat(tuple(messages))
    if not isinstance(reply, str | Reply):
        raise ChainOfImagesError(f"The vlm returned {type(reply).__name__}, not str or Reply.")
    return Reply(reply) if isinstance(reply, str) else reply


def describe(backend: object) -> str:
    """Name a backend and its settings the same way in every process."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(backend))


def hides_settings(backend: object) -> bool:
    """Whether its repr holds a memory address, and so cannot tell it from another of its kind."""
    return describe(backend) != repr(backend)


def spelled(backend: object, model: object, **settings: object) -> str:
    """A backend's repr: the call that would make it, less any setting that is not set."""
    given = "".join(
        f", {name}={value!r}" for name, value in settings.items() if value not in (None, {})
    )
    return f"{type(backend).__name__}({model!r}{given})"
