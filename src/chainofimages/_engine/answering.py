"""From the pictures, or from a drawer's conclusion, to the answer."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.messages import Parts
from chainofimages._core.replies.answers import final_answer, split_thoughts
from chainofimages._core.replies.speech import Speech
from chainofimages._core.values import Text
from chainofimages._engine.conversation import Conversation, Ledger
from chainofimages._engine.outcome import Outcome
from chainofimages._engine.typed import AnswerType, MismatchError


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
                raise ChainOfImagesError(f"The answer does not fit answer_type: {error}") from None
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
