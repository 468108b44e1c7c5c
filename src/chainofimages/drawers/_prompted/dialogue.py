"""A conversation with a model that may draw: its turns, their pictures, and what a reader sees."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field

from chainofimages import (
    Canvas,
    Conclusion,
    Conversation,
    DrawingError,
    Item,
    Message,
    Narrated,
    NoAnswer,
    Step,
    Text,
    VLMLike,
    Warn,
)
from chainofimages._core.messages import Parts, attachment_parts
from chainofimages._core.replies.answers import is_marked, split_thoughts
from chainofimages._core.replies.speech import Speech
from chainofimages._engine.lookup import latest_whole
from chainofimages._engine.operations import OPERATIONS
from chainofimages._tables.description import in_words
from chainofimages.drawers._prompted.turns import TurnReading, read_turn

_OPENINGS = [word for operation in OPERATIONS for word in operation.openings]


@dataclass
class Shown:
    """What came of one turn's requests."""

    steps: list[Step] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    @property
    def needs_redrawing(self) -> bool:
        return any(not last.region and (last.faults or last.is_blank) for last in self.steps[-1:])


def question_parts(canvas: Canvas) -> Parts:
    """The attachments, the pictures and notes of earlier drawers, and the question."""
    drawn = canvas.steps[canvas.earlier.steps :]
    # Without a language, the model can draw a table only if it has every row.
    tables = "" if canvas.prompt else in_words(canvas.new_data, whole=not canvas.languages)
    attachments = attachment_parts(canvas.images, canvas.earlier.images, drawn)
    return [*attachments, *drawn, *canvas.notes, canvas.prompt or (tables + canvas.question)]


class Dialogue:
    """After each `turn`, either `go_on` or `conclude`."""

    def __init__(self, vlm: VLMLike, canvas: Canvas, keep_pictures: int | None = None) -> None:
        self.conversation = Conversation(vlm, canvas, keep_pictures=keep_pictures)
        self.canvas = canvas.seen_with(self.conversation.sight)
        self.reply = ""
        self._speech = Speech()

    @property
    def has_said_something(self) -> bool:
        return bool(split_thoughts(self.reply)[1])

    def not_yet_said(self, lines: Sequence[str]) -> list[str]:
        told = [turn.text for turn in self.conversation.messages if turn.role != "assistant"]
        return [line for line in dict.fromkeys(lines) if not any(line in text for text in told)]

    def instruct(self, lines: Sequence[str]) -> None:
        """Add those that are new to the system turn, after the application's own."""
        messages = self.conversation.messages
        if lines := self.not_yet_said(lines):
            own = [messages.pop(0).text] if messages and messages[0].role == "system" else []
            messages.insert(0, Message("system", "\n\n".join([*own, "\n".join(lines)])))

    def turn(self, parts: Parts) -> Generator[Item, None, TurnReading]:
        """Say this, and read the reply. An answer from a damaged picture must reach no reader."""
        self._speech = Speech(_OPENINGS, self._is_request)
        if self._has_a_false_picture():
            self.reply = self.conversation.say(*parts, with_sizes=True)
        else:
            self.reply = yield from self.conversation.stream(parts, self._speech, with_sizes=True)
        try:
            return self._read(self.reply)
        except DrawingError as error:
            yield Warn(f"A drawing was refused: {error}")
            return TurnReading([], [f"The drawing was refused. {error}"])

    def go_on(self, reading: TurnReading) -> Generator[Item, None, Shown]:
        """Make the pictures that the reply asks for."""
        if reading.requests or not self._has_a_false_picture():
            yield Text(self._speech.rest_of_lead_in(self.reply))
        shown = Shown()
        previous = None
        for asked in reading.requests:
            try:
                yield Narrated(asked.read(self.canvas), asked.text)
            except DrawingError as error:
                shown.refusals.append(f"A request was refused. {error}")
                yield Warn(f"A drawing was refused: {error}")
                continue
            if asked.operation is previous and asked.operation.supersedes:
                shown.steps.pop()  # The new picture outdates it.
            shown.steps.append(self.canvas.steps[-1])
            previous = asked.operation
        return shown

    def conclude(self) -> Iterator[Item]:
        """Take the reply as the answer."""
        if not self._has_a_false_picture():
            yield Text(self._speech.rest_of_answer(self.reply))
        yield self._conclusion()

    def demand_an_answer(self, parts: Parts) -> Iterator[Item]:
        """The last turn, in which nothing more is drawn."""
        reading = yield from self.turn(parts)
        if not reading.requests and not reading.advice:
            yield from self.conclude()
            return
        if not self._has_a_false_picture():
            yield Text(self._speech.rest_of_lead_in(self.reply))
        yield self._conclusion()
        if not is_marked(split_thoughts(self.reply)[1]):
            yield NoAnswer("The model was told to answer, and did not.")

    def _conclusion(self) -> Conclusion:
        conversation = self.conversation
        return Conclusion(self.reply, vlm=conversation.vlm, messages=tuple(conversation.messages))

    def _read(self, text: str) -> TurnReading:
        canvas = self.canvas
        return read_turn(text, f"{canvas.instructions or ''}\n{canvas.question}", canvas)

    def _is_request(self, text: str) -> bool:
        try:
            reading = self._read(text)
        except DrawingError:
            return True
        return bool(reading.requests or reading.advice)

    def _has_a_false_picture(self) -> bool:
        index = latest_whole(self.canvas)
        if index is None or index < self.canvas.earlier.steps:
            return False
        return bool(self.canvas.steps[index].faults) or self.canvas.steps[index].is_blank
