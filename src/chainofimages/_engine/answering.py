"""From the pictures, or from a drawer's conclusion, to the answer."""

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.messages import Parts
from chainofimages._core.replies.answers import final_answer
from chainofimages._engine.conversation import Conversation, Ledger
from chainofimages._engine.outcome import Outcome
from chainofimages._engine.typed import AnswerType, MismatchError


class Answering:
    def __init__(self, outcome: Outcome, ledger: Ledger, answer_type: AnswerType | None) -> None:
        self._outcome, self._ledger, self._answer_type = outcome, ledger, answer_type

    def ask(self, conversation: Conversation, parts: Parts) -> None:
        """Have a VLM answer from the pictures in `parts`."""
        if self._answer_type:
            parts = [*parts, self._answer_type.request]
        reply = self._say(conversation, parts)
        if not reply.strip():
            self._ledger.warnings.append("The VLM's reply is empty.")
        self._read(reply, conversation, retries=1)

    def accept(self, reply: str, conversation: Conversation | None) -> None:
        """Take a drawer's conclusion. Its model has not yet heard of any `answer_type`."""
        self._outcome.reply = reply
        self._read(reply, conversation, retries=2)

    def _read(self, reply: str, conversation: Conversation | None, retries: int) -> None:
        if self._answer_type is None:
            self._outcome.answer = final_answer(reply)
            return
        try:
            self._outcome.answer, self._outcome.value = self._answer_type.read(reply)
        except MismatchError as error:
            if conversation is None or not retries:
                raise ChainOfImagesError(f"The answer does not fit answer_type: {error}") from None
            complaint = f"Your answer is not yet in the form that is needed ({error})."
            reply = self._say(conversation, [complaint, self._answer_type.request])
            self._read(reply, conversation, retries - 1)

    def _say(self, conversation: Conversation, parts: Parts) -> str:
        with self._outcome.calling("vlm"):
            reply = conversation.say(*parts)
        self._outcome.reply, self._outcome.messages = reply, conversation.messages
        return reply
