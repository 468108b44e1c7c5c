"""One question with all that comes with it, checked and laid on a board."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from chainofimages._chain.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, LimitError
from chainofimages._core.values import Message
from chainofimages._inputs.images import ImageLike
from chainofimages._messages import attachment_parts, picture_parts, reading_turn
from chainofimages._protocols import Earlier
from chainofimages._runtime.backends import blaming
from chainofimages._sketchpad.board import Board

_ROLES = ("system", "user", "assistant")


@dataclass(frozen=True)
class Question:
    """The arguments of `ChainOfImages.run`."""

    question: str
    images: Sequence[ImageLike] = ()
    data: Mapping[str, Any] | None = None
    history: Sequence[Message] | Chain = ()
    answer_type: Any = None
    context: Any = None

    def check(self, max_chars: int) -> None:
        if not isinstance(self.question, str) or not self.question.strip():
            raise ChainOfImagesError(f"The question must be some text, not {self.question!r:.60}.")
        if len(self.question) > max_chars:
            raise LimitError(f"The question is longer than max_chars={max_chars}.")

    def earlier_turns(self, instructions: str | None, max_chars: int) -> tuple[Message, ...]:
        if isinstance(self.history, Chain):
            turns = _conversation_of(self.history)
            if instructions and turns[0].role == "system":  # Today's take their place.
                turns = turns[1:]
        else:
            turns = tuple(self.history or ())
        if not all(isinstance(turn, Message) and turn.role in _ROLES for turn in turns):
            raise ChainOfImagesError(
                f"history must be a Chain, or a list of Message, each from one of {_ROLES}."
            )
        if sum(len(turn.text) for turn in turns) > max_chars:
            raise LimitError(f"The history is longer than max_chars={max_chars}.")
        return turns

    def lay_on(self, board: Board) -> Earlier:
        """Returns how much of what is then on the board comes from earlier questions."""
        earlier = Earlier()
        if isinstance(chain := self.history, Chain):
            board.restore(chain)
            tables = frozenset(name for name in chain.data if name not in (self.data or ()))
            earlier = Earlier(
                images=len(chain.images), steps=len(board.contents.steps), tables=tables
            )
        with blaming("question's images and tables"):
            board.attach(self.images, self.data)
        return earlier


def _conversation_of(chain: Chain) -> tuple[Message, ...]:
    if chain.messages:
        return chain.messages
    # No model has seen this chain, or it was stored before conversations were.
    pictures = picture_parts((*chain.earlier_steps, *chain.steps))
    asked = reading_turn(chain.prompt or chain.question, attachment_parts(chain.images), pictures)
    return Message("user", tuple(asked)), Message("assistant", chain.answer or "...")
