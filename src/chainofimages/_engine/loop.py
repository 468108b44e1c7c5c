"""The one loop: hand what a drawer yields to the workspace, and throw back what is refused."""

import re
from collections.abc import Generator, Iterator
from dataclasses import replace

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError
from chainofimages._core.protocols import (
    Conclusion,
    Narrated,
    Note,
    Restatement,
    SymbolicDrawer,
    Warn,
)
from chainofimages._core.values import NoAnswer, Reply, Request, Step, Text
from chainofimages._engine.answering import Outcome
from chainofimages._engine.canvas import Canvas, latest_whole
from chainofimages._engine.operations import operation_for
from chainofimages._engine.operations.draw import LOOSE_ELEMENT
from chainofimages._engine.renderer import BLANK
from chainofimages._engine.workspace import Workspace
from chainofimages._svg.scan import MARKER_PATTERN, Scanner

_NO_PICTURE = NoAnswer(
    "A marker made no picture, since no <svg> drawing was open.", false_pictures=True
)
_FROM_A_FALSE_PICTURE = "The last picture is blank or damaged, so there is no answer."


class DrawerLoop:
    """One drawer's work on one question."""

    def __init__(
        self,
        canvas: Canvas,
        workspace: Workspace,
        outcome: Outcome,
        *,
        for_a_vlm: bool,
        speaks: bool,
    ) -> None:
        """A model that reads another's pictures believes them, so it gets no damaged one.

        Only a drawer that `speaks`, since its model answers, is heard by a reader.
        """
        self.has_spoken = False
        self._speaks = speaks
        self.conclusion = Conclusion("")
        self.withheld: NoAnswer | None = None
        self._canvas = canvas
        self._workspace, self._ledger = workspace, canvas.ledger
        self._outcome = outcome
        self._for_a_vlm = for_a_vlm
        self._first_step = len(canvas.steps)
        self._scanner = Scanner()
        self._chars = 0

    def steps(self, drawer: SymbolicDrawer) -> Iterator[Step | Text]:
        with self._outcome.calling("drawer"):
            items = iter(drawer.draw(self._canvas))
        try:
            refusal: DrawingError | None = None
            while True:
                scope.check()
                with self._outcome.calling("drawer"):
                    try:
                        item = next(items) if refusal is None else _throw(items, refusal)
                    except StopIteration:
                        break
                try:
                    yield from self._handle(item)
                    refusal = None
                except DrawingError as error:
                    # The refused drawing goes, with the rest of its chunk. The drawer starts anew.
                    refusal = error
                    self._scanner = Scanner()
                    self._ledger.warnings.append(f"A drawing was refused: {error}")
                    if error.reply:
                        self._ledger.count(error.reply)
                        error.reply = None
            yield from self._finish()
        finally:
            if close := getattr(items, "close", None):
                with self._outcome.calling("drawer"):
                    close()

    def _handle(self, item: object) -> Iterator[Step | Text]:
        match item:
            case str():
                yield from self._scan(item)
            case Reply():
                self._ledger.count(item)
                yield from self._scan(item.text)
            case Request():
                yield self._add_request(Narrated(item, operation_for(item).text_of(item)))
            case Narrated():
                yield self._add_request(item)
            case Text():
                self.has_spoken = self._speaks
                yield from [item] if self._speaks else []
            case _:
                self._note(item)

    def _note(self, item: object) -> None:
        match item:
            case Restatement():
                self._count_chars("")
                self._outcome.prompt = item.prompt
            case Note():
                self._count_chars(item.text)
                self._outcome.notes.append(item.text)
                self._ledger.warnings += [item.text] if item.warns else []
            case Warn():
                self._count_chars(item.text)
                self._ledger.warnings.append(item.text)
            case Conclusion():
                self._transcribe_turn(item.text)
                self.conclusion = item
            case NoAnswer():
                self._count_chars(item.reason)
                self._withhold(item)
            case _:
                raise ChainOfImagesError(
                    f"The drawer yielded {type(item).__name__}. It may yield text, a Reply, a "
                    "request such as a CloseUp, a Restatement, a Note, Warn, a Conclusion "
                    "or NoAnswer."
                )

    def _scan(self, text: str) -> Iterator[Step]:
        self._transcribe(text)
        for picture in self._scanner.feed(text):
            yield self._add(Narrated(picture, picture.text))

    def _add_request(self, narrated: Narrated) -> Step:
        self._transcribe_turn(narrated.text)
        self._count_chars((narrated.words or "") + narrated.caption)
        operation = operation_for(narrated.request)
        words_before = self._scanner.pause()
        if operation.keeps_words:
            narrated = replace(narrated, text=words_before + narrated.text)
        step = self._add(narrated)
        if operation.supersedes and step.drawing:
            self._scanner.go_on_from(step.drawing)
        return step

    def _add(self, narrated: Narrated) -> Step:
        self._ledger.check()
        with self._outcome.calling(operation_for(narrated.request).backend):
            step = self._workspace.add(narrated, self._canvas, refuse_faults=self._for_a_vlm)
        warnings = tuple(f"Step {step.number}: {warning}" for warning in step.warnings)
        self._ledger.count(Reply("", usage=step.usage, warnings=warnings))
        return step

    def _withhold(self, withheld: NoAnswer) -> None:
        self._ledger.warnings.append(withheld.reason)
        if self.withheld is None or withheld.false_pictures:
            self.withheld = withheld
        if withheld.false_pictures:
            own_steps = range(self._first_step, len(self._canvas.steps))
            self._workspace.mark_as_false(own_steps, withheld.reason)

    def _finish(self) -> Iterator[Step]:
        for picture in self._scanner.finish():
            yield self._add(Narrated(picture, picture.text))
        text, words = self._scanner.take()
        if not self.conclusion.text:
            self.conclusion = replace(self.conclusion, text=words)
        if self._is_lost(MARKER_PATTERN.search(text)):
            self._withhold(_NO_PICTURE)
        self._check_the_last_picture()

    def _is_lost(self, marker: re.Match[str] | None) -> bool:
        """A marker may follow a finished drawing, but not elements that are in no drawing."""
        if marker is None:
            return False
        drew_nothing = len(self._canvas.steps) == self._first_step
        return drew_nothing or bool(LOOSE_ELEMENT.search(marker.string, 0, marker.start()))

    def _check_the_last_picture(self) -> None:
        """A drawing may start out blank, and a damaged one may be drawn again, but none ends so."""
        index = latest_whole(self._canvas)
        if index is None or index < self._first_step:
            return
        if self.withheld and self.withheld.false_pictures:
            return
        if self._canvas.steps[index].is_blank:
            self._workspace.mark_as_false([index], BLANK)
        if self._canvas.steps[index].faults:
            if self._for_a_vlm or (self.conclusion.text and not self.withheld):
                self._ledger.warnings.append(_FROM_A_FALSE_PICTURE)
            self.withheld = NoAnswer(_FROM_A_FALSE_PICTURE, false_pictures=True)

    def _transcribe_turn(self, text: str) -> None:
        before = next(filter(None, reversed(self._outcome.transcript)), "")
        if before[-1:].strip() and text[:1].strip():
            self._outcome.transcript.append("\n")
        self._transcribe(text)

    def _transcribe(self, text: str) -> None:
        self._count_chars(text)
        self._outcome.transcript.append(text)

    def _count_chars(self, text: str) -> None:
        self._chars += max(len(text), 1)  # so that a stream of empty chunks ends too
        if self._chars > (most := self._workspace.settings.max_chars):
            raise LimitError(f"The drawer's text passed max_chars={most}.")


def _throw(items: Iterator[object], error: DrawingError) -> object:
    if not isinstance(items, Generator):
        raise error
    return items.throw(error)
