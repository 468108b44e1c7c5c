"""A drawer that needs no training: any VLM, prompted. Operations add the lines that teach them."""

import re
from collections.abc import Generator, Iterator
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Literal

from chainofimages import Canvas, Conversation, DrawingError, Item, VLMLike, Warn
from chainofimages._core.messages import Parts, attachment_parts, reading_turn
from chainofimages._core.replies.answers import final_answer
from chainofimages._engine.operations import OPERATIONS
from chainofimages._engine.operations.draw import Draw
from chainofimages._runtime.backends import check_backend
from chainofimages._runtime.identity import changed, repr_with
from chainofimages._tables.given import in_words
from chainofimages.drawers._prompted.dialogue import QUESTION, Dialogue, Shown, question_parts
from chainofimages.drawers._scene import SceneDrawer

DRAW_FIRST = (
    "Before you answer, draw what the question describes as one SVG with a viewBox. You may "
    "add auxiliary lines. Stop after </svg>, and you will be shown the picture."
)
OFFER = (
    'If you can answer now, do so, and end your reply with "Answer: ...". If a picture would '
    "help, draw one SVG with a viewBox and stop, and you will be shown it."
)
LOOK = (
    'Look at the picture. If it settles the question, end your reply with "Answer: ...". '
    "Otherwise draw a complete new SVG, or ask for another picture."
)
REDRAW = "Fix this, and draw the complete SVG again."
ANSWER = 'Answer now, with no more drawing. End your reply with "Answer: ...".'
TRY_AGAIN = 'Try again, or end your reply with "Answer: ...".'
# What takes the place of each in a chat, where the application's instructions say what to reply.
IN_A_CHAT = {
    OFFER: (
        "When a picture would help, draw one SVG with a viewBox and stop. You and the user will "
        "both be shown it, and you can then go on. Otherwise just reply."
    ),
    LOOK: "This is your picture, which the user sees too. Go on with your reply, or draw again.",
    ANSWER: "Reply to the user now, with no more drawing.",
    TRY_AGAIN: "Try again, or reply to the user without it.",
}
WOULD_A_PICTURE_HELP = (
    "Would a picture help to answer the last question? Reply with yes or no.\n\n"
    "Question: After 1. f3 e5 2. g4, which move gives checkmate?\nReply: yes\n\n"
    "Question: Where does a circle of radius 2 meet a line through its centre?\nReply: yes\n\n"
    "Question: What is 17 + 25?\nReply: no"
)
WHICH_KIND = (
    "Which picture suits this question: a diagram, with exact shapes and positions, or a "
    "scene, like a photograph? Reply with diagram or scene."
)
_VERDICT = re.compile(r"\W*(yes|no|diagram|scene)\b", re.IGNORECASE)
UNCLEAR = "The gate's reply was unclear, so a diagram is drawn."
_NO_PICTURE = "The model answered with no picture."


def ask_one_word(vlm: VLMLike, prompt: str, canvas: Canvas) -> str | None:
    """The model's yes, no, diagram or scene. `None` if its reply is unclear."""
    question = canvas.prompt or (in_words(canvas.new_data, whole=False) + canvas.question)
    attachments = attachment_parts(canvas.images, canvas.earlier.images)
    reply = Conversation(vlm, canvas).say(prompt, *attachments, f"Question: {question}\nReply:")
    match = _VERDICT.match((final_answer(reply) or "").removeprefix("Reply:"))
    return match[1].lower() if match else None


@dataclass(frozen=True)
class PromptedDrawer:
    """Has `vlm` draw, shows it each picture in a new turn, and lets it draw on or answer.

    The lines that teach the sketchpad's operations are said once in a conversation.
    """

    vlm: VLMLike
    _: KW_ONLY
    gate: bool = False
    """First ask whether a picture would help and, in a run with an imaginer, which kind."""
    max_turns: int = 6
    """Replies that may ask for a picture, before the model is told to answer."""
    max_redraws: int = 2
    """How often the model may redo a drawing that was refused, blank or damaged."""
    draw_prompt: str | None = None
    """Yours goes with every question. Ours goes only with a first question that is just text."""
    offer_prompt: str = OFFER
    """For any other question, which may need no picture. It is said once in a conversation."""
    look_prompt: str = LOOK
    redraw_prompt: str = REDRAW
    answer_prompt: str = ANSWER
    gate_prompt: str = WOULD_A_PICTURE_HELP
    kind_prompt: str = WHICH_KIND
    keep_pictures: int | None = None
    """Send only this many of the model's latest pictures. The question's images always stay."""

    chat: bool = field(default=False, repr=False)
    """The model talks to a person, as it does in a system with `chat=True`."""

    def __repr__(self) -> str:
        shown = [each.name for each in fields(self) if each.repr]
        return repr_with(changed(self, shown, ()), chat=self.chat or None)

    def __post_init__(self) -> None:
        check_backend(self.vlm, "vlm")
        if self.max_turns < 1 or self.max_redraws < 0:
            raise ValueError("max_turns must be at least 1, and max_redraws at least 0.")
        if self.keep_pictures is not None and self.keep_pictures < 1:
            raise ValueError(f"keep_pictures must be at least 1, not {self.keep_pictures}.")

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        """Hold one conversation with the model."""
        plan = (yield from self._plan(canvas)) if self.gate else "diagram"
        dialogue = Dialogue(self.vlm, canvas, self.keep_pictures)
        canvas = dialogue.canvas
        if plan == "diagram":
            yield from self._converse(dialogue, self._opening(dialogue))
            if self._must_draw(canvas) and not canvas.steps:
                yield Warn(_NO_PICTURE)
            return
        if plan == "scene":
            try:
                yield from SceneDrawer().draw(canvas)
            except DrawingError:  # The loop has recorded why.
                yield Warn(_NO_PICTURE)
        else:
            yield Warn("The gate chose to answer with no picture.")
        question = canvas.prompt or (in_words(canvas.new_data, whole=True) + canvas.question)
        drawn = canvas.steps[canvas.earlier.steps :]
        parts = reading_turn(
            "\n".join([*canvas.notes, question]), canvas.images, drawn, first=canvas.earlier.images
        )
        yield from self._converse(dialogue, [*parts, *filter(None, [canvas.answer_request])])

    def _plan(self, canvas: Canvas) -> Generator[Item, None, Literal["diagram", "scene", "none"]]:
        if (yield from self._verdict(self.gate_prompt, canvas)) == "no":
            return "none"
        if canvas.can_imagine and (yield from self._verdict(self.kind_prompt, canvas)) == "scene":
            return "scene"
        return "diagram"

    def _verdict(self, prompt: str, canvas: Canvas) -> Generator[Item, None, str | None]:
        verdict = ask_one_word(self.vlm, prompt, canvas)
        if verdict is None:
            yield Warn(UNCLEAR)
        return verdict

    def _must_draw(self, canvas: Canvas) -> bool:
        has_more_than_text = canvas.history or canvas.images or canvas.data or canvas.steps
        return self.draw_prompt is not None or not (has_more_than_text or self.chat or canvas.chat)

    def _worded(self, prompt: str, canvas: Canvas) -> str:
        return IN_A_CHAT.get(prompt, prompt) if self.chat or canvas.chat else prompt

    def _opening(self, dialogue: Dialogue) -> Parts:
        canvas = dialogue.canvas
        lines = [line for operation in OPERATIONS for line in operation.introduce(canvas)]
        parts = question_parts(canvas)
        if self._must_draw(canvas):
            parts.append(DRAW_FIRST if self.draw_prompt is None else self.draw_prompt)
        elif self.chat or canvas.chat:
            # What holds for any question goes ahead of them all, where a server can cache it.
            standing = list(Draw().always(canvas))
            dialogue.instruct([self._worded(self.offer_prompt, canvas), *standing])
        else:
            lines.insert(0, self.offer_prompt)
        return [*parts, *dialogue.not_yet_said(lines), *filter(None, [canvas.answer_request])]

    def _converse(self, dialogue: Dialogue, parts: Parts) -> Iterator[Item]:
        canvas = dialogue.canvas
        is_chat = self.chat or canvas.chat
        redraws, advice = 0, list[str]()
        for turn in range(1, self.max_turns + 1):
            reading = yield from dialogue.turn(parts)
            if reading.may_be_a_plan and not is_chat:  # It is asked about once.
                yield from dialogue.go_on(reading)
                reading = yield from dialogue.turn([QUESTION])
            # A person may have asked for the very code that we advised against.
            insists = is_chat and reading.advice == advice and dialogue.has_said_something
            if not reading.requests and (not reading.advice or insists):
                yield from dialogue.conclude()
                return
            advice = reading.advice
            shown = yield from dialogue.go_on(reading)
            if advice or shown.refusals or shown.needs_redrawing:
                redraws += 1
            parts = [*shown.steps, *advice, *shown.refusals]
            is_spent = turn == self.max_turns or redraws > self.max_redraws
            if is_spent or not dialogue.conversation.has_room_for_two_turns(*parts):
                break
            parts += self._what_next(shown, dialogue)
        yield from dialogue.demand_an_answer([*parts, self._worded(self.answer_prompt, canvas)])

    def _what_next(self, shown: Shown, dialogue: Dialogue) -> list[str]:
        canvas = dialogue.canvas
        if not shown.steps:
            return [self._worded(TRY_AGAIN, canvas)]
        last = shown.steps[-1]
        if shown.needs_redrawing and not last.language:
            return [self.redraw_prompt]
        lines = [line for operation in OPERATIONS for line in operation.suggest(last, canvas)]
        return dialogue.not_yet_said([self._worded(self.look_prompt, canvas), *lines])
