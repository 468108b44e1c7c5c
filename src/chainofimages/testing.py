"""Doubles for your tests, and checks that a backend of yours keeps its protocol.

Each check raises `AssertionError`, with what is wrong, so any test runner can call it.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import Any, TypeVar

from PIL import Image, ImageChops

from chainofimages import (
    Canvas,
    Chain,
    ChainOfImages,
    ChainOfImagesError,
    CloseUp,
    DrawingError,
    Figure,
    ImageLike,
    ImaginerLike,
    Item,
    Language,
    Message,
    RasterizerLike,
    Reply,
    Sketchpad,
    SymbolicDrawer,
    VLMLike,
)
from chainofimages._core import scope
from chainofimages._core.pixels import is_blank, similarity
from chainofimages._runtime import backends, threads
from chainofimages._svg.cleaning import clean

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
_LEAST_SIMILARITY = 0.85
_AS_THE_LOOP_MAKES_THEM = {
    "thin strokes in a flipped group": (
        '<svg viewBox="0 -10 10 10"><g transform="scale(1,-1)" fill="none" stroke="#0050ff" '
        'stroke-opacity=".6" stroke-width="3"><path d="M0 0L10 10" '
        'vector-effect="non-scaling-stroke"/>'
        '<circle cx="2" cy="5" r="3" vector-effect="non-scaling-stroke"/></g></svg>'
    ),
    "copies of a definition": (
        '<svg viewBox="0 0 8 8"><defs><rect id="a" width="3" height="3" fill="teal"/></defs>'
        '<use href="#a"/><use href="#a" x="3" y="3"/></svg>'
    ),
    "a drawing on an attached image": (
        '<svg><image href="attachment:0"/><rect x="20" y="20" width="60" height="60" '
        'fill="red"/></svg>'
    ),
}


class ScriptedDrawer:
    """Yields the same items for every question."""

    def __init__(self, *items: Item) -> None:
        self._items = items

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        """Yield the items."""
        yield from self._items

    def __repr__(self) -> str:
        return f"ScriptedDrawer({', '.join(map(repr, self._items))})"


class ScriptedVLM:
    """Gives its replies in order, and then repeats the last. One that is an exception is raised."""

    def __init__(self, *replies: str | Reply | Exception) -> None:
        if not replies:
            raise ValueError("ScriptedVLM needs at least one reply.")
        self._replies = replies
        self._lock = threading.Lock()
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

    def __repr__(self) -> str:
        return f"ScriptedVLM({', '.join(map(repr, self._replies))})"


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

    def __repr__(self) -> str:
        return f"StandInImaginer(color={self._color!r})"


@dataclass(frozen=True)
class BlankRasterizer:
    """Returns white. A system that is still right with this one does not use its pictures."""

    def rasterize(self, svg: str, /, *, size: int) -> Image.Image:
        """Return a white square."""
        return Image.new("RGB", (size, size), "white")


def check_drawer(
    drawer: SymbolicDrawer,
    question: str,
    *,
    images: Sequence[ImageLike] = (),
    data: Mapping[str, Any] | None = None,
    context: Any = None,
    languages: Sequence[Language] = (),
) -> None:
    """Check that `drawer` draws `question` soundly, can be closed, and can be shared.

    `languages` is that of `ChainOfImages`, and the other keywords are those of its `run`.
    """
    with _reporting("Drawing"):
        system = ChainOfImages(
            drawer=drawer,
            imaginer=StandInImaginer(),
            languages=languages,
            max_steps=64,
            timeout=600,
        )
        run = partial(system.run, question, images=images, data=data, context=context)
        stream = partial(system.stream, question, images=images, data=data, context=context)
        first = run()
    _require(first.steps, "The drawer made no picture. Yield a complete <svg>, or a Scene.")
    _require(not is_blank(first.steps[-1].image), "The drawer's last picture is blank.")
    for step in first.steps:
        _require(not step.warnings, f"A picture has a warning: {' '.join(step.warnings)}")
    with _reporting("Closing the drawer after its first picture"):
        events = stream()
        next(events)
        events.close()
    with _reporting("Drawing again, from two threads"):
        again = _together(run)
    _require(
        all(chain.steps for chain in again),
        "The drawer made no picture when it was used again. Keep a run's state inside draw().",
    )
    with _reporting("Taking two runs' steps in turn"):
        *_, (one, other) = zip_longest(stream(), stream())
        # Runs of a drawer that samples differ anyway, so they prove nothing.
        differ = not _svgs(first) == _svgs(one) == _svgs(other)
        shared = differ and all(_svgs(run()) == _svgs(first) for _ in range(3))
    _require(
        not shared, "Two runs changed each other's pictures. Keep a run's state inside draw()."
    )


def _svgs(chain: object) -> list[str | None]:
    return [step.svg for step in chain.steps] if isinstance(chain, Chain) else []


def check_rasterizer(rasterizer: RasterizerLike) -> None:
    """Check size, mode, background, text, use from two threads, and the SVG that the loop makes.

    That includes close-ups, thin translucent strokes, copies, and attached images.
    """
    _check_a_plain_drawing(rasterizer)
    for name, svg in _AS_THE_LOOP_MAKES_THEM.items():
        requests: list[str | CloseUp] = [
            svg,
            CloseUp(0.2, 0.2, 0.6, 0.6),
            CloseUp(0.495, 0.495, 0.505, 0.505),
        ]
        photo = [Image.linear_gradient("L")]
        with _reporting(f"Rasterizing {name}"):
            theirs = Sketchpad(rasterizer=rasterizer, images=photo)
            ours = Sketchpad(images=photo)
            pairs = [(theirs.add(request), ours.add(request)) for request in requests]
        for found, wanted in pairs:
            what = f"A close-up of {name}" if found.region else name.capitalize()
            _require(
                _look_alike(found.image, wanted.image),
                f"{what} came out wrong. Its SVG is: {found.svg}",
            )


def _look_alike(found: Image.Image, wanted: Image.Image) -> bool:
    """Renderers differ at edges, so the pictures are compared in coarse cells."""
    small = [image.resize((32, 32), Image.Resampling.BOX) for image in (found, wanted)]
    return found.size == wanted.size and similarity(*small) > _LEAST_SIMILARITY


def _check_a_plain_drawing(rasterizer: RasterizerLike) -> None:
    svg = (
        '<svg viewBox="100 0 200 100"><rect x="100" width="50" height="50" fill="#f00"/>'
        '<text x="210" y="90" font-size="40">AB</text></svg>'
    )
    for size in (100, 320):
        drawing = str(clean(svg, size))
        with _reporting("Rasterizing"):
            backends.check_backend(rasterizer, "rasterizer")
            image, other = _together(partial(backends.rasterize, rasterizer, drawing, size))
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


def check_imaginer(imaginer: ImaginerLike) -> None:
    """Check that `imaginer` returns pictures with sound `info`, also from two threads."""
    with _reporting("Imagining"):
        backends.check_backend(imaginer, "imaginer")
        images = _together(partial(backends.imagine, imaginer, "A red kite over a green hill."))
    for image, _ in images:
        _require(min(image.size) > 0, "The picture has no pixels.")
        warnings = image.info.get("warnings", [])
        texts = isinstance(warnings, list | tuple) and all(isinstance(w, str) for w in warnings)
        _require(texts, 'image.info["warnings"] must be a list of strings.')
        revised = image.info.get("revised_prompt", "")
        _require(isinstance(revised, str), 'image.info["revised_prompt"] must be a string.')


def check_vlm(vlm: VLMLike) -> None:
    """Check that `vlm` answers text, pictures and several turns, and leaves its input alone."""
    red = Image.new("RGB", (64, 64), "red")
    ask_colour = "What colour is this? Answer in one word."
    pictured = Message("user", ("Picture 1:", red.copy(), ask_colour))
    conversations = {
        "Text alone": [Message("user", "What colour is grass? Answer in one word.")],
        "A picture": [pictured],
        "Several turns": [pictured, Message("assistant", "Red."), pictured],
    }
    for name, messages in conversations.items():
        with _reporting(name):
            replies = _together(partial(backends.ask, vlm, messages))
        _require(all(reply.text.strip() for reply in replies), f"{name} got an empty reply.")
    _require(pictured.images[0] == red, "The VLM changed a picture that it was given.")


def _together(call: Callable[[], _T]) -> list[_T]:
    """Make the call from two threads at once. An async backend gets an event loop to run on."""

    async def both() -> list[_T]:
        with scope.Scope(loop=asyncio.get_running_loop()).entered():
            return await asyncio.gather(
                *(asyncio.wrap_future(threads.start(call)) for _ in range(2))
            )

    return threads.start(lambda: asyncio.run(both())).result()


def _require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


@contextmanager
def _reporting(doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        kind = "" if isinstance(error, ChainOfImagesError) else f"{type(error).__name__}: "
        raise AssertionError(f"{doing} failed. {kind}{error}") from error
