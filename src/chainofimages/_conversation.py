"""One conversation with a VLM, within the run's budget."""

from collections.abc import Sequence
from itertools import pairwise

from PIL.Image import Image

from chainofimages._core.values import Message, Reply
from chainofimages._messages import as_seen, is_caption
from chainofimages._protocols import Canvas, VLMLike
from chainofimages._runtime import scope
from chainofimages._runtime.backends import ask, sight_of

# For an estimate of tokens, before a request is sent and where a VLM reports none.
_LETTERS_A_TOKEN, _PIXELS_A_TOKEN, _MOST_FOR_AN_IMAGE = 4, 750, 1600


class Conversation:
    def __init__(
        self,
        vlm: VLMLike,
        canvas: Canvas,
        *,
        keep_pictures: int | None = None,
        messages: Sequence[Message] | None = None,
        role: str = "vlm",
    ) -> None:
        """It starts with `messages`, or else with the application's instructions and history."""
        self.vlm, self._keep_pictures = vlm, keep_pictures
        self.sight = canvas.sight or sight_of(vlm)
        if messages is None:
            instructions = [Message("system", canvas.instructions)] if canvas.instructions else []
            messages = [*instructions, *canvas.history]
        self.messages = [as_seen(message, self.sight) for message in messages]
        self._role = role
        self._last_cost = 0

    def say(self, parts: Sequence[str | Image]) -> Reply:
        """Add a user turn, and return the reply."""
        self.messages.append(as_seen(Message("user", tuple(parts)), self.sight))
        self._forget_pictures()
        sent = _estimate([part for message in self.messages for part in message.parts])
        scope.check_tokens(needed=sent)
        reply = ask(self.vlm, self.messages, self._role)
        self.record(reply.text)
        reported = reply.usage.input_tokens + reply.usage.output_tokens
        self._last_cost = reported or sent + _estimate([reply.text])
        scope.spend_tokens(self._last_cost)
        return reply

    def record(self, reply: str) -> None:
        # Servers refuse a turn with no text.
        self.messages.append(Message("assistant", reply if reply.strip() else "..."))

    def has_room_for_two_turns(self, parts: Sequence[str | Image]) -> bool:
        """Whether the budget allows this turn and one more. Each costs more than the last did."""
        return scope.tokens_left() > 2 * self._last_cost + 3 * _estimate(parts)

    def _forget_pictures(self) -> None:
        """Take out the older pictures, with their captions. Attached images have none, and stay."""
        if self._keep_pictures is None:
            return
        room = self._keep_pictures
        for index in reversed(range(len(self.messages))):
            parts = list(self.messages[index].parts)
            for place in reversed(_captioned_pictures(parts)):
                room -= 1
                if room < 0:
                    del parts[place - 1 : place + 1]
                    self.messages[index] = Message("user", tuple(parts))


def _captioned_pictures(parts: Sequence[str | Image]) -> list[int]:
    return [
        place
        for place, (before, part) in enumerate(pairwise(parts), 1)
        if isinstance(part, Image) and is_caption(before)
    ]


def _estimate(parts: Sequence[str | Image]) -> int:
    tokens = 0
    for part in parts:
        if isinstance(part, str):
            tokens += len(part) // _LETTERS_A_TOKEN
        else:
            tokens += min(part.width * part.height // _PIXELS_A_TOKEN, _MOST_FOR_AN_IMAGE)
    return tokens
