"""Talking to a model: what it sees of the pictures, and what that costs."""

import math
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from PIL.Image import Image

from chainofimages._core.errors import LimitError
from chainofimages._core.messages import Part, as_seen, user_turn, with_latest_pictures
from chainofimages._core.protocols import VLMLike
from chainofimages._core.replies.speech import Speech
from chainofimages._core.values import Message, Reply, Step, Text, Usage
from chainofimages._runtime.backends import ask_in_pieces, sight_of

if TYPE_CHECKING:
    from chainofimages._engine.canvas import Canvas

# For an estimate of tokens, before a request is sent and where a VLM reports none.
_LETTERS_A_TOKEN, _PIXELS_A_TOKEN, _MOST_FOR_AN_IMAGE = 4, 750, 1600


_SMALLEST_CONTEXT = 1024  # tokens; no server drops a message of a shorter request


@dataclass
class Ledger:
    """One run's tokens and warnings. All its conversations write to the same one."""

    max_tokens: int | None = None
    usage: Usage = field(default_factory=Usage)
    warnings: list[str] = field(default_factory=list)
    spent: int = 0  # with an estimate for each call whose tokens were not reported

    @property
    def left(self) -> float:
        return (self.max_tokens or math.inf) - self.spent

    def count(self, reply: Reply, estimate: int = 0) -> None:
        self.usage += reply.usage
        self.warnings += reply.warnings
        self.spent += reply.usage.input_tokens + reply.usage.output_tokens or estimate

    def check(self, needed: int = 0) -> None:
        """Raise before more is spent, if the budget is gone or does not cover `needed`."""
        limit = f"max_tokens={self.max_tokens}"
        if self.left <= 0:
            raise LimitError(f"The run used up {limit} before it had an answer.")
        if needed > self.left:
            raise LimitError(
                f"The next request has about {needed:,} tokens, and only {self.left:,} of {limit} "
                "are left. It was not sent."
            )


@dataclass(frozen=True)
class Retraction(Text):
    thought: str  # A reader has seen it, but the chain is to leave it out.


class Conversation:
    """A drawer's conversation with a model, within the run's budget.

    It scales pictures to the model's sight, and adds each reply's tokens and warnings to the chain.

    Args:
        messages: What it starts with. By default, the application's instructions and history.
        keep_pictures: Send only so many of the latest steps. The user's own images always stay.
        role: What an error calls the model.
    """

    def __init__(
        self,
        vlm: VLMLike,
        canvas: "Canvas",
        *,
        messages: Sequence[Message] | None = None,
        keep_pictures: int | None = None,
        role: str = "vlm",
    ) -> None:
        self.vlm = vlm
        self._role = role
        self.sight = canvas.sight or sight_of(vlm)
        """What the model sees, and how it writes a box."""
        self._own_sight = canvas.sight
        self._ledger = canvas.ledger
        self._keep_pictures = keep_pictures
        self._is_streamed = canvas.is_streamed
        self._last_cost = 0
        self._last_read = 0  # tokens of the last request, if the next one holds all of it
        if messages is None:
            messages = opening_turns(canvas)
        self.messages = list(map(self._as_seen, messages))
        """The conversation so far, as the model has had it."""

    def say(self, *parts: str | Image | Step, with_sizes: bool = False) -> str:
        """Add a user turn, and return the reply. A step is sent as its caption and its picture.

        Args:
            with_sizes: Captions give each picture's size and warnings, for a model that may draw.
        """
        (reply,) = self._ask(parts, with_sizes, streamed=False)
        assert isinstance(reply, Reply)
        return reply.text

    def stream(
        self, parts: Sequence[Part], speech: Speech, *, with_sizes: bool = False
    ) -> Generator[Text, None, str]:
        """`say`, but first yield what a reader may see of the reply, if the run is streamed."""
        text = ""
        with closing(self._ask(parts, with_sizes, streamed=self._is_streamed)) as pieces:
            for piece in pieces:
                if isinstance(piece, Reply):
                    text = piece.text
                else:
                    yield Text(speech.feed(piece))
        yield Retraction("", speech.retracted)
        return text

    def _ask(
        self, parts: Sequence[Part], with_sizes: bool, *, streamed: bool
    ) -> Generator[str | Reply, None, None]:
        self.messages.append(self._as_seen(user_turn(parts, self.sight if with_sizes else None)))
        kept = with_latest_pictures(self.messages, self._keep_pictures)
        if self._keep_pictures and kept != self.messages:
            self.messages, self._last_read = kept, 0
        self._ledger.check(needed=_tokens_in(self.messages))
        with closing(
            ask_in_pieces(self.vlm, self.messages, self._role, streamed=streamed)
        ) as pieces:
            for piece in pieces:
                if isinstance(piece, Reply):
                    self._check_was_read(piece)
                    self.record(piece)
                yield piece

    def record(self, reply: Reply) -> None:
        """Add a reply. `say` does this, unless it raises an error whose `reply` is still of use."""
        # Servers refuse a turn with no text.
        self.messages.append(Message("assistant", reply.text if reply.text.strip() else "..."))
        spent_before = self._ledger.spent
        self._ledger.count(reply, estimate=_tokens_in(self.messages))
        self._last_cost = self._ledger.spent - spent_before

    def has_room_for_two_turns(self, *parts: str | Image | Step) -> bool:
        """Whether the budget allows this turn and one more. Each costs more than the last did."""
        added = _tokens_in([user_turn(parts, self.sight)])
        return self._ledger.left > 2 * self._last_cost + 3 * added

    def _check_was_read(self, reply: Reply) -> None:
        """A server that drops the earliest messages reports fewer tokens for a longer request."""
        read, before = reply.usage.input_tokens, self._last_read
        self._last_read = read
        has_shrunk = 0 < read + reply.usage.cached_tokens < before and before >= _SMALLEST_CONTEXT
        if has_shrunk and not reply.warnings:  # A client warns when it leaves out pictures.
            error = LimitError(
                f"The request grew from {before:,} tokens, and the server read only {read:,}, so "
                "it dropped the question. Raise its context length, or send less."
            )
            error.reply = reply
            raise error

    def _as_seen(self, message: Message) -> Message:
        return as_seen(replace(message, sight=self._own_sight), self.sight)


def opening_turns(canvas: "Canvas") -> tuple[Message, ...]:
    """The instructions and the history. Many servers take only one system turn."""
    turns = [Message("system", canvas.instructions)] if canvas.instructions else []
    for turn in canvas.history:
        if turn.role == "system" and [earlier.role for earlier in turns] == ["system"]:
            turns[0] = Message("system", f"{turns[0].text}\n\n{turn.text}")
        else:
            turns.append(turn)
    return tuple(turns)


def _tokens_in(messages: Sequence[Message]) -> int:
    tokens = 0
    for message in messages:
        tokens += len(message.text) // _LETTERS_A_TOKEN
        for image in message.images:
            tokens += min(image.width * image.height // _PIXELS_A_TOKEN, _MOST_FOR_AN_IMAGE)
    return tokens
