"""A drawer made of any text-only language model, such as one that is tuned to write SVG."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

from chainofimages import (
    Canvas,
    ChainOfImagesError,
    Conversation,
    DrawingError,
    Item,
    LimitError,
    Message,
    VLMLike,
)
from chainofimages._core.replies.answers import split_thoughts
from chainofimages._runtime.backends import check_backend
from chainofimages._svg.scan import pictures

_QUESTION = "{question}"
_REDRAW = "Draw it again, as one complete <svg>."


@dataclass(frozen=True)
class LLMDrawer:
    """Has a text-only `model` write SVG for a VLM to read. The model is never sent a picture.

    Only the first drawing of a reply counts, and each `<!--Image-->` in it makes a step. One that
    is missing, cut off, blank or damaged goes back to the model in words.
    """

    model: VLMLike
    """Anything that a `vlm` may be."""
    _: KW_ONLY
    prompt: str = f"Draw what this describes, as one SVG with a viewBox.\n\n{_QUESTION}"
    """The first user turn, with the question in place of `{question}`."""
    instructions: str | None = None
    """This model's system prompt. The system's own instructions and history are not sent to it."""
    max_redraws: int = 2
    """How often it may draw again. After that, the run ends in a `DrawingError`."""

    def __post_init__(self) -> None:
        check_backend(self.model, "vlm")
        if _QUESTION not in self.prompt:
            raise ValueError(f"prompt must have {_QUESTION} in it, where the question goes.")
        if self.max_redraws < 0:
            raise ValueError(f"max_redraws must be at least 0, not {self.max_redraws}.")

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        """Yield the first sound drawing that the model writes."""
        system = [Message("system", self.instructions)] if self.instructions else []
        conversation = Conversation(self.model, canvas, messages=system, role="drawer's model")
        prompt = request = self.prompt.replace(_QUESTION, canvas.restated)
        for _ in range(self.max_redraws + 1):
            reply = _ask(conversation, request)
            try:
                # A base model may repeat its prompt, with any example that is in it.
                yield _sound_drawing(reply.strip().removeprefix(prompt.strip()), canvas)
                return
            except DrawingError as error:
                fault = str(error)
            request = f"{fault} {_REDRAW}"
        raise DrawingError(
            f"The model gave no usable drawing in {self.max_redraws + 1} tries. {fault}"
        )


def _ask(conversation: Conversation, request: str) -> str:
    try:
        return conversation.say(request)
    except ChainOfImagesError as error:
        if error.reply is None or error.retryable or isinstance(error, LimitError):
            raise
        conversation.record(error.reply)  # It broke off, but perhaps only after a whole drawing.
        return error.reply.text


def _sound_drawing(reply: str, canvas: Canvas) -> str:
    """The reply up to the end of its first drawing, once that has been tried out of sight."""
    first = next(pictures(split_thoughts(reply)[1], markers=False), None)
    if first is None:
        raise DrawingError("The reply has no <svg> drawing.")
    trial = canvas.preview(first)
    if trial.faults or trial.is_blank:
        raise DrawingError(" ".join(trial.faults or trial.warnings))
    return first.text
