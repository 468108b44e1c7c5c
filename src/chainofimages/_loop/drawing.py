"""The one loop: hand what a drawer yields to the sketchpad, and throw back what is refused."""

from collections.abc import Generator, Iterator
from dataclasses import replace

from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError
from chainofimages._core.values import Fault, NoAnswer, Reply, Request, Step
from chainofimages._loop.outcome import Outcome
from chainofimages._protocols import Canvas, Conclusion, Narrated, Restatement, SymbolicDrawer
from chainofimages._runtime import scope
from chainofimages._sketchpad.board import Board
from chainofimages._sketchpad.operations import operation_for
from chainofimages._svg.scan import MARKER_PATTERN, Scanner


class Drawing:
    """One drawer's work on one question."""

    def __init__(self, board: Board, outcome: Outcome, *, for_a_reader: bool) -> None:
        """A model that reads another's pictures believes them, so it gets no damaged one."""
        self.conclusion = Conclusion("")
        self.withheld: NoAnswer | None = None
        self._board = board
        self._outcome = outcome
        self._for_a_reader = for_a_reader
        self._first_step = board.contents.next_step
        self._scanner = Scanner()
        self._chars = 0

    def steps(self, drawer: SymbolicDrawer, canvas: Canvas) -> Iterator[Step]:
        with self._outcome.calling("drawer"):
            items = iter(drawer.draw(canvas))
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
                    self._outcome.warnings.append(f"A drawing was refused: {error}")
                    if error.reply:
                        self._outcome.count(error.reply)
                        error.reply = None
            yield from self._finish()
        finally:
            if close := getattr(items, "close", None):
                with self._outcome.calling("drawer"):
                    close()

    def _handle(self, item: object) -> Iterator[Step]:
        match item:
            case str():
                yield from self._scan(item)
            case Reply():
                self._outcome.count(item)
                yield from self._scan(item.text)
            case Request():
                yield self._add_request(item, operation_for(item).text_of(item))
            case Narrated():
                yield self._add_request(item.request, item.text, item.words, item.caption)
            case Restatement():
                self._count_chars("")
                self._outcome.prompt = item.prompt
            case Conclusion():
                self._count_chars(item.text)
                self.conclusion = item
            case NoAnswer():
                self._count_chars(item.reason)
                self._withhold(item)
            case _:
                raise ChainOfImagesError(
                    f"The drawer yielded {type(item).__name__}. It may yield text, a Reply, a "
                    "request such as a CloseUp, a Restatement, a Conclusion or NoAnswer."
                )

    def _scan(self, text: str) -> Iterator[Step]:
        self._count_chars(text)
        for picture in self._scanner.feed(text):
            yield self._add(picture, picture.text)

    def _add_request(self, request: Request, text: str, words: str = "", caption: str = "") -> Step:
        self._count_chars(text + words + caption)
        operation = operation_for(request)
        words_before = self._scanner.pause()
        if operation.keeps_words:
            text = words_before + text
        step = self._add(request, text, words, caption)
        if operation.supersedes and step.drawing:
            self._scanner.go_on_from(step.drawing)
        return step

    def _add(self, request: Request, text: str, words: str = "", caption: str = "") -> Step:
        scope.check_tokens()
        with self._outcome.calling(operation_for(request).backend):
            step = self._board.add(
                request, text, words=words, caption=caption, refuse_faults=self._for_a_reader
            )
        if usage := step.image.info.pop("usage", None):
            self._outcome.count(Reply("", usage=usage))
        number = self._board.contents.next_step
        self._outcome.warnings += [f"Step {number}: {warning}" for warning in step.warnings]
        return step

    def _withhold(self, withheld: NoAnswer) -> None:
        self._outcome.warnings.append(withheld.reason)
        if self.withheld is None or withheld.false_pictures:
            self.withheld = withheld
        if withheld.false_pictures:
            steps = self._board.contents.steps
            for index in range(self._first_step, self._board.contents.next_step):
                warnings = (*steps[index].warnings, Fault(withheld.reason))
                steps[index] = replace(steps[index], warnings=warnings)

    def _finish(self) -> Iterator[Step]:
        for picture in self._scanner.finish():
            yield self._add(picture, picture.text)
        text, words = self._scanner.take()
        drew_nothing = self._board.contents.next_step == self._first_step
        if drew_nothing and MARKER_PATTERN.search(text):
            self._outcome.warnings.append(
                "A marker made no picture, since no <svg> drawing was open."
            )
        if not self.conclusion.text:
            self.conclusion = replace(self.conclusion, text=words)

    def _count_chars(self, text: str) -> None:
        self._chars += max(len(text), 1)  # so that a stream of empty chunks ends too
        if self._chars > self._board.settings.max_chars:
            raise LimitError(
                f"The drawer's text passed max_chars={self._board.settings.max_chars}."
            )


def _throw(items: Iterator[object], error: DrawingError) -> object:
    if not isinstance(items, Generator):
        raise error
    return items.throw(error)
