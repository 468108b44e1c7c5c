"""The one loop: take text from the drawer, render each picture, then ask the VLM."""

import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from PIL.Image import Image

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError
from chainofimages._core.images import BLANK, is_blank, on_white
from chainofimages._core.messages import reader_messages
from chainofimages._core.protocols import VLM, Imaginer, Rasterizer, SymbolicDrawer, ask
from chainofimages._core.types import Canvas, CloseUp, Reply, Scene, Step, Usage
from chainofimages._svg.prepare import prepare
from chainofimages._svg.scan import MARKER_PATTERN, Picture, Scanner
from chainofimages._util.answers import final_answer


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The backends and limits of a run, with every default decided."""

    drawer: SymbolicDrawer
    rasterizer: Rasterizer
    imaginer: Imaginer | None
    reader: VLM | None
    size: int
    max_steps: int
    max_chars: int
    max_pixels: int
    timeout: float


class _StepsView(Sequence[Step]):
    def __init__(self, steps: list[Step]) -> None:
        self._steps = steps

    def __getitem__(self, index: Any) -> Any:
        return self._steps[index]

    def __len__(self) -> int:
        return len(self._steps)


class Run:
    """The state of one question. Nothing is shared between runs but the backends."""

    def __init__(self, setup: Setup, question: str, images: Sequence[Image]) -> None:
        self.cancelled = threading.Event()
        self._setup = setup
        self._question = question
        self._given = images
        self._images: tuple[Image, ...] = ()
        self._steps: list[Step] = []
        self._warnings: list[str] = []
        self._usage = Usage()
        self._timings: dict[str, float] = {}
        self._scanner = Scanner()
        self._drawing: str | None = None  # the XML that a close-up is taken from
        self._chars = self._pixels = 0
        self._started = self._last_step = time.monotonic()

    def events(self) -> Generator[Step | Chain, None, None]:
        """Yield each step as it is made, and last the chain."""
        try:
            self._check_question()
            yield from self._draw()
            text, reply = self._scanner.take()
            if not self._steps and MARKER_PATTERN.search(text):
                self._warnings.append("A marker made no picture, since no <svg> drawing was open.")
            if self._setup.reader is not None:
                self._check_time()
                messages = reader_messages(self._question, self._images, self._steps)
                with self._calling("vlm"):
                    reply = self._absorb(ask(self._setup.reader, messages))
                if not reply.strip():
                    self._warnings.append("The VLM's reply is empty.")
        except ChainOfImagesError as error:
            error.partial = self._chain("")
            raise
        yield self._chain(reply)

    def _check_question(self) -> None:
        if not isinstance(self._question, str) or not self._question.strip():
            raise ChainOfImagesError(f"The question must be some text, not {self._question!r:.60}.")
        if len(self._question) > self._setup.max_chars:
            raise LimitError(f"The question is longer than max_chars={self._setup.max_chars}.")
        with self._calling("question's images", timed=False):
            self._images = tuple(map(self._admit, self._given))

    def _draw(self) -> Iterator[Step]:
        canvas = Canvas(
            self._question,
            images=self._images,
            steps=_StepsView(self._steps),
            can_imagine=self._setup.imaginer is not None,
        )
        with self._calling("drawer"):
            items = iter(self._setup.drawer.draw(canvas))
        try:
            refusal: DrawingError | None = None
            while True:
                self._check_time()
                with self._calling("drawer"):
                    try:
                        item = next(items) if refusal is None else _throw(items, refusal)
                    except StopIteration:
                        break
                try:
                    yield from self._handle(item)
                    refusal = None
                except DrawingError as error:
                    # The refused drawing goes, with the rest of its chunk. The drawer starts anew.
                    refusal, self._scanner = error, Scanner()
                    self._warnings.append(f"A drawing was refused: {error}")
            for picture in self._scanner.finish():
                yield self._render(picture)
        finally:
            if close := getattr(items, "close", None):
                with self._calling("drawer"):
                    close()

    def _handle(self, item: object) -> Iterator[Step]:
        if isinstance(item, str | Reply):
            text = item if isinstance(item, str) else self._absorb(item)
            self._count(len(text))
            for picture in self._scanner.feed(text):
                yield self._render(picture)
        elif isinstance(item, CloseUp):
            self._count(1)
            if self._drawing is None:
                raise DrawingError("A close-up needs a drawing, and there is none yet.")
            yield self._render(Picture(*self._scanner.pause(), self._drawing, ()), item)
        elif isinstance(item, Scene):
            self._count(len(item.prompt))
            yield self._imagine(item.prompt)
        else:
            raise ChainOfImagesError(
                f"The drawer yielded {type(item).__name__}, not str, Reply, Scene or CloseUp."
            )

    def _render(self, picture: Picture, region: CloseUp | None = None) -> Step:
        self._check_room()
        with self._calling("rasterizer"):
            drawing = prepare(picture.xml, self._setup.size, region)
            image = self._admit(self._setup.rasterizer.rasterize(drawing, size=self._setup.size))
            warnings = (*picture.warnings, *drawing.warnings, *([BLANK] if is_blank(image) else []))
        self._drawing = picture.xml
        return self._add(picture.text, str(drawing), image, warnings, region)

    def _imagine(self, prompt: str) -> Step:
        if self._setup.imaginer is None:
            raise ChainOfImagesError("The drawer asked for a Scene, but no imaginer was given.")
        self._check_room()
        self._scanner.pause()
        with self._calling("imaginer"):
            image = self._admit(self._setup.imaginer.imagine(prompt))
            notes = image.info.get("warnings", ())
            warnings = (notes,) if isinstance(notes, str) else tuple(map(str, notes))
        return self._add(prompt, None, image, warnings, None)

    def _add(
        self,
        text: str,
        svg: str | None,
        image: Image,
        warnings: tuple[str, ...],
        region: CloseUp | None,
    ) -> Step:
        now = time.monotonic()
        seconds, self._last_step = now - self._last_step, now
        step = Step(
            text=text, svg=svg, image=image, warnings=warnings, region=region, seconds=seconds
        )
        self._steps.append(step)
        self._warnings += [f"Step {len(self._steps)}: {warning}" for warning in warnings]
        return step

    def _admit(self, image: Image) -> Image:
        if not isinstance(image, Image):
            raise TypeError(f"expected a Pillow image, not {type(image).__name__}")
        self._pixels += image.width * image.height
        if self._pixels > self._setup.max_pixels:
            raise LimitError(f"The pictures passed max_pixels={self._setup.max_pixels}.")
        return on_white(image)

    def _absorb(self, reply: Reply) -> str:
        self._usage += reply.usage
        self._warnings += reply.warnings
        return reply.text

    def _count(self, chars: int) -> None:
        self._chars += max(chars, 1)  # so that a stream of empty chunks ends too
        if self._chars > self._setup.max_chars:
            raise LimitError(f"The drawer's text passed max_chars={self._setup.max_chars}.")

    def _check_room(self) -> None:
        self._check_time()
        if len(self._steps) >= self._setup.max_steps:
            raise LimitError(f"The drawer asked for more than max_steps={self._setup.max_steps}.")

    def _check_time(self) -> None:
        if self.cancelled.is_set():
            raise ChainOfImagesError("The run was cancelled.")
        if time.monotonic() - self._started > self._setup.timeout:
            raise LimitError(f"The run passed its time limit, timeout={self._setup.timeout} s.")

    @contextmanager
    def _calling(self, backend: str, *, timed: bool = True) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        except ChainOfImagesError:
            raise
        except Exception as error:
            message = f"The {backend} failed: {type(error).__name__}: {error}"
            raise ChainOfImagesError(message) from error
        finally:
            if timed:
                self._timings[backend] = self._timings.get(backend, 0) + time.monotonic() - start

    def _chain(self, reply: str) -> Chain:
        return Chain(
            question=self._question if isinstance(self._question, str) else "",
            images=self._images,
            steps=tuple(self._steps),
            answer=final_answer(reply),
            reply=reply or None,
            warnings=tuple(dict.fromkeys(self._warnings)),
            usage=self._usage,
            timings=self._timings | {"total": time.monotonic() - self._started},
        )


def _throw(items: Iterator[object], error: DrawingError) -> object:
    if not isinstance(items, Generator):
        raise error
    return items.throw(error)
