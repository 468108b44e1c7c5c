"""Doubles for your tests, and checks that a backend of yours keeps its protocol.

Each check raises `AssertionError`, with what is wrong, so any test runner can call it.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from itertools import zip_longest
from typing import Any, TypeVar

from PIL import Image, ImageChops

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, DrawingError
from chainofimages._core.images import is_blank
from chainofimages._core.values import Message, Reply
from chainofimages._loop.system import ChainOfImages
from chainofimages._protocols import (
    Canvas,
    Figure,
    Imaginer,
    Item,
    Language,
    Rasterizer,
    SymbolicDrawer,
    VLMLike,
)
from chainofimages._runtime.backends import ask, require_method
from chainofimages._sketchpad.pad import Sketchpad
from chainofimages.rasterizers._drawing import clean

__all__ = [
    "BlankRasterizer",
    "ScriptedDrawer",
    "ScriptedVLM",
    "StandInImaginer",
    "check_drawer",
    "check_imaginer",
    "check_language",
    "check_rasterizer",
    "check_vlm",
]

_T = TypeVar("_T")


class ScriptedDrawer:
    """Yields the same items for every question."""

    def __init__(self, *items: Item) -> None:
        self._items = items

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        """Yield the items."""
        yield from self._items


class ScriptedVLM:
    """Gives its replies in order, and then repeats the last. One that is an exception is raised."""

    def __init__(self, *replies: str | Reply | Exception) -> None:
        if not replies:
            raise ValueError("ScriptedVLM needs at least one reply.")
        self._replies, self._lock = replies, threading.Lock()
        self.calls: list[Sequence[Message]] = []
        """The messages of each call so far."""

    def chat(self, messages: Sequence[Message], /) -> str | Reply:
        """Record `messages`, and give the next reply."""
        with self._lock:
            reply = self._replies[min(len(self.calls), len(self._replies) - 1)]
            self.calls.append(tuple(messages))
        if isinstance(reply, Exception):
            raise reply
        return reply


class StandInImaginer:
    """Paints a square of one colour."""

    def __init__(self, *, color: str = "skyblue") -> None:
        self._color = color
        self.prompts: list[str] = []
        """The prompt of each call so far."""

    def imagine(self, prompt: str, /) -> Image.Image:
        """Record `prompt`, and return the square."""
        self.prompts.append(prompt)
        return Image.new("RGB", (64, 64), self._color)


class BlankRasterizer:
    """Returns white. A system that is still right with this one does not use its pictures."""

    def rasterize(self, svg: str, /, *, size: int) -> Image.Image:
        """Return a white square."""
        return Image.new("RGB", (size, size), "white")

    def _instead_of(self, close_up: Image.Image) -> Image.Image:
        return Image.new("RGB", close_up.size, "white")


def check_drawer(drawer: SymbolicDrawer, question: str) -> None:
    """Check that `drawer` draws `question` soundly, can be closed, and can be shared."""
    with _reporting("Drawing"):
        system = ChainOfImages(drawer=drawer, imaginer=StandInImaginer(), max_steps=64, timeout=600)
        first = system.run(question)
    _require(first.steps, "The drawer made no picture. Yield a complete <svg>, or a Scene.")
    _require(not is_blank(first.steps[-1].image), "The drawer's last picture is blank.")
    for step in first.steps:
        _require(not step.warnings, f"A picture has a warning: {' '.join(step.warnings)}")
    with _reporting("Closing the drawer after its first picture"):
        stream = system.stream(question)
        next(stream)
        stream.close()
    with _reporting("Drawing again, from two threads"):
        again = _together(lambda: system.run(question))
    _require(
        all(chain.steps for chain in again),
        "The drawer made no picture when it was used again. Keep a run's state inside draw().",
    )
    with _reporting("Taking two runs' steps in turn"):
        *_, (one, other) = zip_longest(system.stream(question), system.stream(question))
        # Runs of a drawer that samples differ anyway, so they prove nothing.
        shared = not _svgs(first) == _svgs(one) == _svgs(other) and all(
            _svgs(system.run(question)) == _svgs(first) for _ in range(3)
        )
    _require(
        not shared, "Two runs changed each other's pictures. Keep a run's state inside draw()."
    )


def _svgs(chain: object) -> list[str | None]:
    return [step.svg for step in chain.steps] if isinstance(chain, Chain) else []


def check_rasterizer(rasterizer: Rasterizer) -> None:
    """Check size, aspect ratio, mode, background, viewBox, text, and use from two threads."""
    svg = (
        '<svg viewBox="100 0 200 100"><rect x="100" width="50" height="50" fill="#f00"/>'
        '<text x="210" y="90" font-size="40">AB</text></svg>'
    )
    for size in (100, 320):
        drawing = str(clean(svg, size))
        with _reporting("Rasterizing"):
            require_method(rasterizer, "rasterizer", "rasterize")
            image, other = _together(lambda: rasterizer.rasterize(drawing, size=size))  # noqa: B023
        _require_image(image, "rasterize")
        wanted = (size, size // 2)
        _require(
            image.size == wanted,
            f"A 2:1 drawing at size={size} must be {wanted}, not {image.size}.",
        )
        _require(image.mode == "RGB", f"The picture must be RGB on white, not {image.mode}.")
        white, red = (image.getpixel((size * x // 8, size // 8)) for x in (7, 1))
        _require(white == (255, 255, 255), f"The background must be white, not {white}.")
        _require(red == (255, 0, 0), f"The red square at the viewBox's top left came out as {red}.")
        _require(not is_blank(image.crop((size // 2, size // 4, *wanted))), "Text is not visible.")
        _require(
            not ImageChops.difference(image, other).getbbox(), "One drawing gave two pictures."
        )


def check_language(
    language: Language,
    source: str,
    *,
    data: Mapping[str, Any] | None = None,
    bad_source: str | None = None,
) -> None:
    """Check that `language` draws `source`, also from two threads, and refuses any `bad_source`.

    Whatever else it is given, it must draw or raise `DrawingError`, and leave `data` as it is.
    """
    with _reporting("Drawing"):
        pad = Sketchpad(languages=[language], data=data)
        before = deepcopy(dict(pad.data))
        step = pad.add(Figure(source, language))
        again = _together(lambda: language.to_svg(source, data=pad.data))
    _require(language.guide.strip(), "The language needs a guide.")
    _require(not step.warnings, f"The picture has a warning: {' '.join(step.warnings)}")
    _require(again[0] == again[1], "One source gave two drawings.")
    for odd in (bad_source or "\0", "", source[: len(source) // 2], f"{source} </svg><&\"'"):
        with _reporting(f"The source {odd[:60]!r}, which needs a DrawingError if it is bad,"):
            try:
                language.to_svg(odd, data=pad.data)
            except DrawingError as error:
                _require(str(error).strip(), "A DrawingError must say what is wrong.")
                continue
        _require(odd != bad_source, f"The source {odd[:60]!r} must raise a DrawingError.")
    _require(dict(pad.data) == before, "The language changed the data that it was given.")


def check_imaginer(imaginer: Imaginer) -> None:
    """Check that `imaginer` returns pictures with sound `info`, also from two threads."""
    with _reporting("Imagining"):
        require_method(imaginer, "imaginer", "imagine")
        images = _together(lambda: imaginer.imagine("A red kite over a green hill."))
    for image in images:
        _require_image(image, "imagine")
        _require(min(image.size) > 0, "The picture has no pixels.")
        warnings = image.info.get("warnings", [])
        texts = isinstance(warnings, list | tuple) and all(isinstance(w, str) for w in warnings)
        _require(texts, 'image.info["warnings"] must be a list of strings.')
        revised = image.info.get("revised_prompt", "")
        _require(isinstance(revised, str), 'image.info["revised_prompt"] must be a string.')


def check_vlm(vlm: VLMLike) -> None:
    """Check that `vlm` answers text, pictures and several turns, and leaves its input alone."""
    red, ask_colour = Image.new("RGB", (64, 64), "red"), "What colour is this? Answer in one word."
    pictured = Message("user", ("Picture 1:", red.copy(), ask_colour))
    conversations = {
        "Text alone": [Message("user", "What colour is grass? Answer in one word.")],
        "A picture": [pictured],
        "Several turns": [pictured, Message("assistant", "Red."), pictured],
    }
    for name, messages in conversations.items():
        with _reporting(name):
            replies = _together(lambda: ask(vlm, messages))  # noqa: B023
        _require(all(reply.text.strip() for reply in replies), f"{name} got an empty reply.")
    _require(pictured.images[0] == red, "The VLM changed a picture that it was given.")


def _together(call: Callable[[], _T]) -> list[_T]:
    with ThreadPoolExecutor(2) as pool:
        return [future.result() for future in [pool.submit(call), pool.submit(call)]]


def _require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def _require_image(image: object, method: str) -> None:
    message = f"{method}() must return a Pillow image, not {type(image).__name__}."
    _require(isinstance(image, Image.Image), message)


@contextmanager
def _reporting(doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        kind = "" if isinstance(error, ChainOfImagesError) else f"{type(error).__name__}: "
        raise AssertionError(f"{doing} failed. {kind}{error}") from error
