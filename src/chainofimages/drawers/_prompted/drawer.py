"""A drawer that needs no training: any VLM, asked to draw."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from chainofimages import (
    Canvas,
    Conclusion,
    Conversation,
    DrawingError,
    Item,
    Narrated,
    NoAnswer,
    Step,
    VLMLike,
    Warn,
)
from chainofimages._core.messages import Parts, attachment_parts, reading_turn
from chainofimages._core.replies.answers import is_marked, split_thoughts
from chainofimages._engine.operations import OPERATIONS
from chainofimages._runtime.backends import check_backend
from chainofimages._tables.description import in_words
from chainofimages.drawers._prompted import gate as _gate
from chainofimages.drawers._prompted import plans
from chainofimages.drawers._prompted.turns import Asked, TurnReading, read_turn
from chainofimages.drawers._scene import SceneDrawer

_DRAW_FIRST = (
    "Before you answer, draw what the question describes as one SVG with a viewBox. You may "
    "add auxiliary lines. Stop after </svg>, and you will be shown the picture."
)
_NO_PICTURE = "The model answered with no picture."
_TRY_AGAIN = 'Try again, or end your reply with "Answer: ...".'


@dataclass
class _Shown:
    """What came of one turn's requests."""

    steps: list[Step] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    @property
    def needs_redrawing(self) -> bool:
        return any(not last.region and (last.faults or last.is_blank) for last in self.steps[-1:])


@dataclass(frozen=True)
class PromptedDrawer:
    """Has `vlm` draw, shows it each picture in a new turn, and lets it draw on or answer.

    Each prompt is followed by the lines that teach the sketchpad's operations.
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
    offer_prompt: str = (
        'If you can answer now, do so, and end your reply with "Answer: ...". If a picture would '
        "help, draw one SVG with a viewBox and stop, and you will be shown it."
    )
    """Goes with any other question, which may need no picture."""
    look_prompt: str = (
        'Look at the picture. If it settles the question, end your reply with "Answer: ...". '
        "Otherwise draw a complete new SVG, or ask for another picture."
    )
    redraw_prompt: str = "Fix this, and draw the complete SVG again."
    answer_prompt: str = 'Answer now, with no more drawing. End your reply with "Answer: ...".'
    gate_prompt: str = _gate.WOULD_A_PICTURE_HELP
    kind_prompt: str = _gate.WHICH_KIND
    keep_pictures: int | None = None
    """Send only this many of the model's latest pictures. The question's images always stay."""

    def __post_init__(self) -> None:
        check_backend(self.vlm, "vlm")
        if self.max_turns < 1 or self.max_redraws < 0:
            raise ValueError("max_turns must be at least 1, and max_redraws at least 0.")
        if self.keep_pictures is not None and self.keep_pictures < 1:
            raise ValueError(f"keep_pictures must be at least 1, not {self.keep_pictures}.")

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        """Hold one conversation with the model."""
        plan = (yield from self._plan(canvas)) if self.gate else "diagram"
        conversation = Conversation(self.vlm, canvas, keep_pictures=self.keep_pictures)
        canvas = canvas.seen_with(conversation.sight)
        if plan == "diagram":
            reply = conversation.say(*self._opening(canvas), with_sizes=True)
            yield from self._converse(canvas, conversation, reply)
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
        parts = reading_turn(
            "\n".join([*canvas.notes, question]),
            canvas.images,
            canvas.steps[canvas.earlier.steps :],
            first=canvas.earlier.images,
        )
        yield from self._converse(canvas, conversation, conversation.say(*parts))

    def _plan(self, canvas: Canvas) -> Generator[Item, None, Literal["diagram", "scene", "none"]]:
        if (yield from self._verdict(self.gate_prompt, canvas)) == "no":
            return "none"
        if canvas.can_imagine and (yield from self._verdict(self.kind_prompt, canvas)) == "scene":
            return "scene"
        return "diagram"

    def _verdict(self, prompt: str, canvas: Canvas) -> Generator[Item, None, str | None]:
        verdict = _gate.ask_one_word(self.vlm, prompt, canvas)
        if verdict is None:
            yield Warn(_gate.UNCLEAR)
        return verdict

    def _must_draw(self, canvas: Canvas) -> bool:
        has_more_than_text = canvas.history or canvas.images or canvas.data or canvas.steps
        return self.draw_prompt is not None or not has_more_than_text

    def _opening(self, canvas: Canvas) -> Parts:
        drawn = canvas.steps[canvas.earlier.steps :]  # by the drawers before this one
        parts = [*attachment_parts(canvas.images, canvas.earlier.images, drawn), *drawn]
        # Without a language, the model can draw a table only if it has every row.
        tables = "" if canvas.prompt else in_words(canvas.new_data, whole=not canvas.languages)
        parts += canvas.notes
        parts.append(canvas.prompt or (tables + canvas.question))
        draw_prompt = _DRAW_FIRST if self.draw_prompt is None else self.draw_prompt
        parts.append(draw_prompt if self._must_draw(canvas) else self.offer_prompt)
        return parts + [line for operation in OPERATIONS for line in operation.introduce(canvas)]

    def _converse(self, canvas: Canvas, conversation: Conversation, reply: str) -> Iterator[Item]:
        """Go on from the model's first `reply`."""
        redraws = 0
        for turn in range(1, self.max_turns + 1):
            reply, reading = yield from _read(reply, canvas, conversation)
            if not reading.requests and not reading.advice:
                yield Conclusion(reply, vlm=self.vlm, messages=tuple(conversation.messages))
                return
            shown = yield from _show(reading.requests, canvas)
            complaints = [*reading.advice, *shown.refusals]
            if complaints or shown.needs_redrawing:
                redraws += 1
            parts: Parts = [*shown.steps, *complaints]
            is_spent = turn == self.max_turns or redraws > self.max_redraws
            if is_spent or not conversation.has_room_for_two_turns(*parts):
                break
            reply = conversation.say(*parts, *self._what_next(shown, canvas), with_sizes=True)
        reply = conversation.say(*parts, self.answer_prompt, with_sizes=True)
        reply, reading = yield from _read(reply, canvas, conversation)
        yield Conclusion(reply, vlm=self.vlm, messages=tuple(conversation.messages))
        if (reading.requests or reading.advice) and not is_marked(split_thoughts(reply)[1]):
            yield NoAnswer("The model was told to answer, and did not.")

    def _what_next(self, shown: _Shown, canvas: Canvas) -> list[str]:
        if not shown.steps:
            return [_TRY_AGAIN]
        last = shown.steps[-1]
        if shown.needs_redrawing and not last.language:
            return [self.redraw_prompt]
        suggestions = (operation.suggest(last, canvas) for operation in OPERATIONS)
        return [self.look_prompt, *(line for lines in suggestions for line in lines)]


def _read(
    reply: str, canvas: Canvas, conversation: Conversation
) -> Generator[Item, None, tuple[str, TurnReading]]:
    """A reply that may be only a plan is asked about once, and the next one takes its place."""
    asked = f"{canvas.instructions or ''}\n{canvas.question}"
    try:
        reading = read_turn(reply, asked, canvas)
        if reading.may_be_a_plan:
            reply = conversation.say(plans.QUESTION)
            reading = read_turn(reply, asked, canvas)
    except DrawingError as error:
        yield Warn(f"A drawing was refused: {error}")
        reading = TurnReading([], [f"The drawing was refused. {error}"])
    return reply, reading


def _show(requests: Sequence[Asked], canvas: Canvas) -> Generator[Item, None, _Shown]:
    shown = _Shown()
    previous = None
    for asked in requests:
        try:
            yield Narrated(asked.read(canvas), asked.text)
        except DrawingError as error:
            shown.refusals.append(f"A request was refused. {error}")
            yield Warn(f"A drawing was refused: {error}")
            continue
        if asked.operation is previous and asked.operation.supersedes:
            shown.steps.pop()  # The new picture outdates it.
        shown.steps.append(canvas.steps[-1])
        previous = asked.operation
    return shown
