"""From the pictures, or from a drawer's conclusion, to the answer in the shape that was asked."""

import json
import re
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.messages import Parts
from chainofimages._core.replies.answers import final_answer, split_thoughts
from chainofimages._core.replies.speech import Speech
from chainofimages._core.values import Message, Reply, Text
from chainofimages._engine.conversation import Conversation, Ledger
from chainofimages._runtime.backends import blaming
from chainofimages._runtime.extras import needs

_MOST_STARTS = 50  # places in a reply where JSON is looked for


@dataclass
class Outcome:
    prompt: str | None = None
    notes: list[str] = field(default_factory=list)
    reply: str | None = None
    answer: str | None = None
    value: Any = None
    messages: Sequence[Message] = ()
    transcript: list[str] = field(default_factory=list)
    said: list[str] = field(default_factory=lambda: [""])  # before each step, and after the last
    timings: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def calling(self, backend: str) -> Iterator[None]:
        """Time a backend, and name it if it fails."""
        started = time.monotonic()
        try:
            with blaming(backend):
                yield
        finally:
            self.timings[backend] = self.timings.get(backend, 0) + time.monotonic() - started


class MismatchError(ChainOfImagesError):
    """Its message is the reason, in words for the model."""


class AnswerType:
    def __init__(self, answer_type: Any, *, chat: bool) -> None:
        """A pydantic `TypeAdapter`, or anything like one, is used as it is."""
        with needs("typed"):
            import pydantic

        self._invalid = pydantic.ValidationError
        try:
            is_adapter = hasattr(answer_type, "validate_json")
            self._adapter: Any = answer_type if is_adapter else pydantic.TypeAdapter(answer_type)
            schema = json.dumps(self._adapter.json_schema(), ensure_ascii=False)
        except pydantic.PydanticUserError as error:
            raise TypeError(
                f"answer_type must be a type that pydantic can validate: {error}"
            ) from error
        start = "Give your answer as" if chat else 'End your reply with "Answer: " and'
        self.request = f"{start} one JSON value that fits this schema: {schema}"

    def read(self, reply: str) -> tuple[str, Any]:
        """The answer's text, and its value."""
        reasons = []
        for text, source in _candidates(reply):
            try:
                return text, self._adapter.validate_json(source)
            except MismatchError as error:
                reasons.append(str(error))
            except self._invalid as error:
                found = error.errors(include_url=False)[:10]
                reasons.append("; ".join(": ".join([*map(str, e["loc"]), e["msg"]]) for e in found))
        raise MismatchError(reasons[0] if reasons else "the reply is empty")


def _candidates(reply: str) -> Iterator[tuple[str, str]]:
    """Each reading, as text and as JSON: the answer, one JSON value amid prose, or plain words."""
    if (answer := final_answer(reply)) is None:
        return
    said = split_thoughts(reply)[1]
    for text in (answer, said):
        if _values(text) == [text] or re.fullmatch(r'-?[\d.eE+-]+|true|false|null|"[^"]*"', text):
            yield text, text
    values = _values(answer)
    if not answer.startswith(("{", "[")):
        if len(values) == 1 and _apart(values[0], answer):
            yield values[0], values[0]
    elif values and answer.startswith(values[0]):  # with prose after it
        yield values[0], values[0]
    else:  # broken JSON, whose fault the model is to hear
        yield answer, answer
    yield answer, json.dumps(answer)


def _apart(value: str, prose: str) -> bool:
    """In the middle of a sentence, "[1]" is more likely a reference than the answer."""
    return value[0] == "{" or bool(re.match(r"[`*. ]*(?:\n|$)", prose.partition(value)[2]))


def _values(text: str) -> list[str]:
    """The outermost JSON objects and lists in `text`."""
    found, end = [], 0
    for start in [match.start() for match in re.finditer(r"[{\[]", text)][:_MOST_STARTS]:
        if start >= end:
            with suppress(ValueError, RecursionError):
                end = json.JSONDecoder().raw_decode(text, start)[1]
                found.append(text[start:end])
    return found


@dataclass(frozen=True)
class Answering:
    """Each method yields what a reader may see of any further reply."""

    outcome: Outcome
    ledger: Ledger
    answer_type: AnswerType | None
    chat: bool

    def ask(self, conversation: Conversation, parts: Parts) -> Iterator[Text]:
        """Have a VLM answer from the pictures in `parts`."""
        if self.answer_type:
            parts = [*parts, self.answer_type.request]
        reply = yield from self._say(conversation, parts)
        if not reply.strip():
            self.ledger.warnings.append("The VLM's reply is empty.")
        yield from self._read(reply, conversation, retries=1)

    def accept(self, reply: str, conversation: Conversation | None) -> Iterator[Text]:
        """Take a drawer's conclusion. Its model may not have heard of any `answer_type`."""
        self.outcome.reply = reply
        yield from self._read(reply, conversation, retries=2)

    def _read(self, reply: str, conversation: Conversation | None, retries: int) -> Iterator[Text]:
        if self.answer_type is None:
            whole = split_thoughts(reply)[1] or None
            self.outcome.answer = whole if self.chat else final_answer(reply)
            return
        try:
            self.outcome.answer, self.outcome.value = self.answer_type.read(reply)
        except MismatchError as error:
            if conversation is None or not retries:
                failure = ChainOfImagesError(f"The answer does not fit answer_type: {error}")
                failure.reply = Reply(reply)
                raise failure from None
            complaint = f"Your answer is not yet in the form that is needed ({error})."
            yield Text("\n\n")
            reply = yield from self._say(conversation, [complaint, self.answer_type.request])
            yield from self._read(reply, conversation, retries - 1)

    def _say(self, conversation: Conversation, parts: Parts) -> Generator[Text, None, str]:
        speech = Speech()
        with self.outcome.calling("vlm"):
            reply = yield from conversation.stream(parts, speech)
        self.outcome.reply, self.outcome.messages = reply, conversation.messages
        yield Text(speech.rest_of_answer(reply))
        return reply
