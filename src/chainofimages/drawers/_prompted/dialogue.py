"""A conversation with a model that may draw: what each turn asks for, and what a reader sees."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from chainofimages import (
    Canvas,
    Conclusion,
    Conversation,
    DrawingError,
    Item,
    Message,
    Narrated,
    NoAnswer,
    Request,
    Step,
    Text,
    VLMLike,
    Warn,
)
from chainofimages._core.messages import Parts, attachment_parts
from chainofimages._core.replies.answers import is_marked, label_in, split_thoughts
from chainofimages._core.replies.speech import Speech
from chainofimages._core.text import fences_in, sentences_in
from chainofimages._engine.canvas import latest_whole
from chainofimages._engine.operations import OPERATIONS, Operation, ReplyText
from chainofimages._tables.given import in_words

_INTENT = re.compile(
    r"\b(?:I(?:'ll| will| shall| should| must| need| have to| want| would like|'d like"
    r"|(?: am|'m) (?:now )?(?:going|about))|let(?: me|'s| us)|we(?:'ll| should| need| will| must)"
    r"|(?:next|first|my next) step (?:is|will be)|^time to) ",
    re.IGNORECASE,
)
# What a model may mean to do before it answers. "I will say red" and "I'll go with B" do answer.
_WORK = re.compile(
    r"\b(?:(?:re)?draw|sketch|plot|zoom|crop|close[- ]?up|closer|enlarge|magnify|add (?:the|an?"
    r"|another)"
    r"|look|inspect|(?:re-?)?examine|(?:re|double)?-?check|verify|confirm|visuali[sz]e|render"
    r"|(?:re)?count|measure|calculate|compute|compare|analy[sz]e|think|(?:re)?consider|review|read"
    r"|trace|mark|label|edit|fix|adjust|update|try|start|begin|proceed|continue|see|find|search"
    r"|determine|identify|figure|work|before I)\b",
    re.IGNORECASE,
)
_WAITING = re.compile(
    r"(?:please )?(?:show me|zoom in|(?:can|could) (?:you|I) (?:zoom|see|show)"
    r"|(?:one|just a) (?:moment|second)|hold on"
    r"|(?:now )?(?:zooming in|drawing (?:it|the|an?)|checking|looking closer)\b[^,;]*$)",
    re.IGNORECASE,
)
_REACH = 50  # characters from the intent, within which the work is named
# A note may well say "We will start at noon", so the model is only asked, and its word then stands.
QUESTION = "If you have more to do, carry on. If that was your answer, please repeat it."
_DRAWING_AS_THE_ANSWER = re.compile(r"[*_\s]*+(?:```|<svg)")
_OPENINGS = [word for operation in OPERATIONS for word in operation.openings]


def ends_in_a_plan(said: str) -> bool:
    return not label_in(said) and any(map(_announces, sentences_in(said.replace("’", "'"))[-1:]))


def _announces(sentence: str) -> bool:
    if re.search(r": *\S", sentence):  # as in "Let me check: yes, 4"
        return False
    if _WAITING.match(sentence):
        return True
    for intent in _INTENT.finditer(sentence):
        rest = sentence[intent.end() : intent.end() + _REACH]
        if not rest.startswith(("not ", "know")) and _WORK.search(rest):
            return True
    return False


class Asked(NamedTuple):
    operation: Operation[Any]
    read: Callable[[Canvas], Request]
    text: str  # the request as it was written, with the words that lead up to it


class TurnReading(NamedTuple):
    requests: list[Asked]
    advice: list[str]  # on whatever could not be taken as a request, or as an answer
    may_be_a_plan: bool = False  # It asks for nothing, but seems to announce more work.


def read_turn(reply: str, question: str, canvas: Canvas) -> TurnReading:
    """A reading with no requests and no advice is of a finished answer."""
    thoughts, said = split_thoughts(reply)
    label = label_in(said)
    marked = is_marked(said)
    if label and marked and _DRAWING_AS_THE_ANSWER.match(said, label.end()):
        said = said[: label.start()]
    turn = ReplyText(said, list(fences_in(said)), question)
    found = [
        (each, operation) for operation in OPERATIONS for each in operation.find_in(turn, canvas)
    ]
    requests = list[Asked]()
    unread = list[str]()
    position = 0
    for written, operation in sorted(found, key=lambda entry: entry[0].start):
        if written.start >= position:  # Else it is part of the request before it.
            requests.append(Asked(operation, written.read, said[position : written.end]))
            unread.append(said[position : written.start])
            position = written.end
    rest = said[position:]
    if requests:
        requests[0] = requests[0]._replace(text=thoughts + requests[0].text)
        requests[-1] = requests[-1]._replace(text=requests[-1].text + rest)
    if marked:
        return TurnReading(requests, [])
    if not said:
        return TurnReading([], ["Your reply was empty."])
    leftover = "\n".join([*unread, rest]).replace("<tool_call>", "", len(requests))
    advice = [line for operation in OPERATIONS if (line := operation.advise(leftover, canvas))]
    return TurnReading(requests, advice, not requests and not advice and ends_in_a_plan(said))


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
