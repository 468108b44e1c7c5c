"""One question with all that comes with it, and the conversation before it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from PIL.Image import Image

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, LimitError
from chainofimages._core.messages import numbered, reading_turn, user_turn
from chainofimages._core.values import Message, Step
from chainofimages._documents.sources import ImageLike
from chainofimages._engine.history import messages_in

Images: TypeAlias = Sequence[ImageLike] | Mapping[str, ImageLike]
History: TypeAlias = Sequence[Message | Mapping[str, Any]] | Chain
_ROLES = ("system", "user", "assistant")


@dataclass(frozen=True)
class RunArguments:
    """The arguments of `ChainOfImages.run`."""

    question: str
    images: Images = ()
    data: Mapping[str, Any] | None = None
    history: History = ()
    answer_type: Any = None
    context: Any = None

    def check(self, max_chars: int) -> None:
        if not isinstance(self.question, str) or not self.question.strip():
            raise ChainOfImagesError(f"The question must be some text, not {self.question!r:.60}.")
        if len(self.question) > max_chars:
            raise LimitError(f"The question is longer than max_chars={max_chars}.")

    def earlier_turns(
        self, instructions: str | None, max_chars: int, opened: Callable[[str], Image]
    ) -> tuple[Message, ...]:
        """`opened` gives the picture in a data URL."""
        if isinstance(self.history, Chain):
            turns = _conversation_of(self.history)
            if instructions and turns[0].role == "system":  # Today's take their place.
                turns = turns[1:]
        else:
            turns = tuple(
                turn
                for given in self.history or ()
                for turn in (messages_in(given, opened) if isinstance(given, Mapping) else [given])
            )
        if not all(isinstance(turn, Message) and turn.role in _ROLES for turn in turns):
            raise ChainOfImagesError(
                f"history must be a Chain, or a list of Message or of dictionaries, each "
                f"from one of {_ROLES}."
            )
        if sum(len(turn.text) for turn in turns) > max_chars:
            raise LimitError(f"The history is longer than max_chars={max_chars}.")
        return turns


def _conversation_of(chain: Chain) -> tuple[Message, ...]:
    return chain.messages or unseen_turns(chain, numbered((*chain.earlier_steps, *chain.steps)))


def unseen_turns(chain: Chain, steps: Sequence[Step], first_image: int = 0) -> tuple[Message, ...]:
    """A question that no model has answered, as if one had. Damaged pictures are left out."""
    sound = [step for step in steps if not step.faults]
    asked = reading_turn(
        chain.prompt or chain.question.strip() or "...", chain.images, sound, first=first_image
    )
    return user_turn(asked), Message("assistant", chain.answer or "...")
