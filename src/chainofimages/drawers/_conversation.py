"""One conversation with a VLM, after the application's instructions and history."""

from collections.abc import Sequence

from PIL.Image import Image

from chainofimages._core.values import Message, Reply
from chainofimages._protocols import Canvas, VLMLike
from chainofimages._runtime import scope
from chainofimages._runtime.backends import ask

_LETTERS, _PIXELS, _MOST_FOR_AN_IMAGE = 4, 750, 1600  # to a token, where a VLM reports no usage


class Conversation:
    def __init__(self, vlm: VLMLike, canvas: Canvas, keep_pictures: int | None = None) -> None:
        self._vlm, self._keep = vlm, keep_pictures
        self._messages = [Message("system", canvas.instructions)] if canvas.instructions else []
        self._messages += canvas.history
        self._opening = len(self._messages)
        self._last_cost = 0

    def say(self, parts: Sequence[str | Image]) -> Reply:
        """Add a user turn, and return the reply."""
        scope.check_tokens()
        self._messages.append(Message("user", tuple(parts)))
        self._forget_pictures()
        reply = ask(self._vlm, self._messages)
        self._messages.append(Message("assistant", reply.text if reply.text.strip() else "..."))
        reported = reply.usage.input_tokens + reply.usage.output_tokens
        self._last_cost = reported or _estimate([p for m in self._messages for p in m.parts])
        scope.spend_tokens(self._last_cost)
        return reply

    def has_room_for_two(self, parts: Sequence[str | Image]) -> bool:
        """Whether the budget allows this turn and one more. Each costs more than the last did."""
        return scope.tokens_left() > 2 * self._last_cost + 3 * _estimate(parts)

    def _forget_pictures(self) -> None:
        """The opening and the newest turn stay whole, so a server can cache the start."""
        if self._keep is None:
            return
        room = self._keep - len(self._messages[-1].images)
        for index in range(len(self._messages) - 2, self._opening, -1):
            parts = list(self._messages[index].parts)
            for place in reversed(range(len(parts))):
                if not isinstance(parts[place], str) and (room := room - 1) < 0:
                    parts[place] = "(left out)"
                    self._messages[index] = Message("user", tuple(parts))


def _estimate(parts: Sequence[str | Image]) -> int:
    return sum(
        len(part) // _LETTERS
        if isinstance(part, str)
        else min(part.width * part.height // _PIXELS, _MOST_FOR_AN_IMAGE)
        for part in parts
    )
