"""The one loop: hand what the drawer yields to the sketchpad, then get the answer."""

import logging
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from chainofimages._core.answers import final_answer
from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError
from chainofimages._core.messages import reader_message
from chainofimages._core.values import CloseUp, Edit, Message, Reply, Scene, Step, Usage
from chainofimages._inputs.tables import in_words
from chainofimages._loop.typed import Shape, ShapeError
from chainofimages._protocols import Canvas, Figure, SymbolicDrawer, VLMLike
from chainofimages._runtime import scope, telemetry
from chainofimages._runtime.backends import blaming
from chainofimages._sketchpad.pad import Sketchpad, text_of
from chainofimages._svg.scan import MARKER_PATTERN, Picture, Scanner
from chainofimages.drawers._conversation import Conversation
from chainofimages.drawers._items import Conclusion, Request, Restated

_ROLES = ("system", "user", "assistant")


class _StepsView(Sequence[Step]):
    def __init__(self, steps: list[Step]) -> None:
        self._steps = steps

    def __getitem__(self, index: Any) -> Any:
        return self._steps[index]

    def __len__(self) -> int:
        return len(self._steps)


class Run:
    """The state of one question. Nothing is shared between runs but the backends."""

    def __init__(
        self,
        drawer: SymbolicDrawer,
        reader: VLMLike | None,
        canvas: Canvas,
        make_pad: Callable[[], Sketchpad],
        max_chars: int,
        timeout: float,
    ) -> None:
        self.scope = scope.Scope(timeout, max_tokens=canvas.max_tokens)
        self._drawer, self._reader, self._make_pad = drawer, reader, make_pad
        self._steps: list[Step] = []
        self._canvas = replace(canvas, steps=_StepsView(self._steps))
        self._max_chars, self._chars = max_chars, 0
        self._scanner = Scanner()
        self._warnings: list[str] = []
        self._usage = Usage()
        self._timings: dict[str, float] = {}
        self._found: dict[str, Any] = {}  # the chain's prompt, reply, answer and value
        self._talk: Conversation | None = None  # with the model that answers

    def events(self) -> Generator[Step | Chain, None, None]:
        """Yield each step as it is made, and last the chain."""
        with self.scope.entered(), telemetry.span("chainofimages.run", logging.INFO):
            try:
                shape = self._begin()
                yield from self._draw()
                self._answer(shape)
            except ChainOfImagesError as error:
                error.partial = self._chain()
                raise
            finally:
                telemetry.note({"chainofimages.pictures": len(self._steps)})
                telemetry.note_tokens(self._usage.input_tokens, self._usage.output_tokens)
        yield self._chain()

    def _begin(self) -> Shape | None:
        canvas = self._canvas
        if not isinstance(canvas.question, str) or not canvas.question.strip():
            raise ChainOfImagesError(
                f"The question must be some text, not {canvas.question!r:.60}."
            )
        if len(canvas.question) > self._max_chars:
            raise LimitError(f"The question is longer than max_chars={self._max_chars}.")
        if not all(isinstance(turn, Message) and turn.role in _ROLES for turn in canvas.history):
            raise ChainOfImagesError(
                f"history must be a list of Message, each from one of {_ROLES}."
            )
        self._pad = self._make_pad()
        self._canvas = replace(canvas, images=self._pad.images, data=self._pad.data)
        return None if canvas.answer_type is None else Shape(canvas.answer_type)

    def _draw(self) -> Iterator[Step]:
        with self._calling("drawer"):
            items = iter(self._drawer.draw(self._canvas))
        try:
            refusal: DrawingError | None = None
            while True:
                scope.check()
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
                yield self._add(picture, picture.text)
        finally:
            if close := getattr(items, "close", None):
                with self._calling("drawer"):
                    close()

    def _handle(self, item: object) -> Iterator[Step]:
        if not isinstance(item, str | Reply | Scene | CloseUp | Figure | Edit):
            raise ChainOfImagesError(
                f"The drawer yielded {type(item).__name__}, not str, Reply, Scene, CloseUp, "
                "Figure or Edit."
            )
        text = self._absorb(item) if isinstance(item, Reply) else text_of(item)
        self._chars += max(len(text), 1)  # so that a stream of empty chunks ends too
        if self._chars > self._max_chars:
            raise LimitError(f"The drawer's text passed max_chars={self._max_chars}.")
        match item:
            case Restated():
                self._found["prompt"] = item.prompt
            case Conclusion():
                self._found["reply"], self._talk = text, item.conversation
            case Request():
                yield self._add(item.item, text)
            case str() | Reply():
                yield from (
                    self._add(picture, picture.text) for picture in self._scanner.feed(text)
                )
            case Scene():
                self._scanner.pause()
                yield self._add(item, text)
            case _:
                step = self._add(item, self._scanner.pause() + text)
                if isinstance(item, Edit):
                    self._scanner.go_on_from(self._pad._drawing("An edit", None)[1])
                yield step

    def _add(self, item: Picture | Figure | Edit | CloseUp | Scene, text: str) -> Step:
        scope.check_tokens()
        with self._calling("imaginer" if isinstance(item, Scene) else "rasterizer"):
            self._steps.append(step := self._pad._add(item, text))
        self._warnings += [f"Step {len(self._steps)}: {warning}" for warning in step.warnings]
        return step

    def _answer(self, shape: Shape | None) -> None:
        canvas, found, (text, words) = self._canvas, self._found, self._scanner.take()
        if not self._steps and MARKER_PATTERN.search(text):
            self._warnings.append("A marker made no picture, since no <svg> drawing was open.")
        if canvas.data and "prompt" not in found:
            charted = any(step.language for step in self._steps)
            found["prompt"] = in_words(canvas.data, whole=not charted) + canvas.question
        found.setdefault("reply", words)
        if self._reader is not None:
            del found["reply"]
            if len(prompt := found.get("prompt", canvas.question)) > self._max_chars:
                raise LimitError(
                    f"The question's tables, as text, pass max_chars={self._max_chars}."
                )
            self._talk = Conversation(self._reader, canvas)
            asked = reader_message(prompt, canvas.images, self._steps).parts
            self._say([*asked, *([shape.request] if shape else [])])
            if not found["reply"].strip():
                self._warnings.append("The VLM's reply is empty.")
        if shape is None:
            found["answer"] = final_answer(found["reply"])
        else:
            self._shape(shape, asked=self._reader is not None)

    def _shape(self, shape: Shape, *, asked: bool) -> None:
        """A model that drew has not yet heard of the shape. After that, it gets one more try."""
        for tries_left in range(1 + (not asked) if self._talk else 0, -1, -1):
            try:
                self._found["answer"], self._found["value"] = shape.read(self._found["reply"])
                return
            except ShapeError as error:
                if not tries_left:
                    raise ChainOfImagesError(
                        f"The answer does not fit answer_type: {error}"
                    ) from None
                self._say(
                    [f"Your answer is not yet in the form that is needed ({error}).", shape.request]
                )

    def _say(self, parts: Sequence[Any]) -> None:
        assert self._talk is not None
        with self._calling("vlm"):
            self._found["reply"] = self._absorb(self._talk.say(parts))

    def _absorb(self, reply: Reply) -> str:
        self._usage += reply.usage
        # A conversation counts its own calls, and estimates where a VLM reports nothing.
        reported = self._usage.input_tokens + self._usage.output_tokens
        self.scope.tokens = max(self.scope.tokens, reported)
        self._warnings += reply.warnings
        return reply.text

    @contextmanager
    def _calling(self, backend: str) -> Iterator[None]:
        start = time.monotonic()
        try:
            with blaming(backend):
                yield
        finally:
            self._timings[backend] = self._timings.get(backend, 0) + time.monotonic() - start

    def _chain(self) -> Chain:
        question, budget = self._canvas.question, self._canvas.max_tokens
        over = budget is not None and self.scope.tokens > budget
        warnings = self._warnings + [f"The run used more than max_tokens={budget}."] * over
        return Chain(
            question=question if isinstance(question, str) else "",
            images=self._canvas.images,
            steps=tuple(self._steps),
            warnings=tuple(dict.fromkeys(warnings)),
            usage=self._usage,
            timings=self._timings | {"total": time.monotonic() - self.scope.started},
            **self._found | {"reply": self._found.get("reply") or None},
        )


def _throw(items: Iterator[object], error: DrawingError) -> object:
    if not isinstance(items, Generator):
        raise error
    return items.throw(error)
