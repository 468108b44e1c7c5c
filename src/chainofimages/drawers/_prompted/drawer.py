"""A drawer that needs no training: any VLM, asked to draw."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal

from chainofimages._conversation import Conversation
from chainofimages._core.errors import DrawingError
from chainofimages._core.values import NoAnswer, Reply, Step
from chainofimages._inputs.tables.description import in_words
from chainofimages._messages import (
    Parts,
    attachment_parts,
    caption,
    picture_parts,
    reading_turn,
)
from chainofimages._protocols import Canvas, Conclusion, Item, Narrated, VLMLike
from chainofimages._replies.answers import is_marked, split_thoughts
from chainofimages._runtime.backends import check_backend
from chainofimages._sketchpad.contents import Contents
from chainofimages._sketchpad.operations import OPERATIONS
from chainofimages._sketchpad.renderer import BLANK
from chainofimages.drawers._prompted import gate as _gate
from chainofimages.drawers._prompted.turns import Asked, Reading, read_turn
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

    parts: Parts = field(default_factory=list)  # each picture, after its caption
    last: Step | None = None
    refusals: list[str] = field(default_factory=list)

    @property
    def needs_redrawing(self) -> bool:
        is_whole = self.last is not None and self.last.region is None
        return bool(self.last and is_whole and (self.last.faults or BLANK in self.last.warnings))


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
    draw_prompt: str = _DRAW_FIRST
    """Goes with a first question that is only text. A custom one goes with every question."""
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
        if plan == "diagram":
            yield from self._converse(canvas, conversation, self._opening(canvas, conversation))
            if self._must_draw(canvas) and not canvas.steps:
                yield _warning(_NO_PICTURE)
            return
        if plan == "scene":
            try:
                yield from SceneDrawer().draw(canvas)
            except DrawingError:  # The loop has recorded why.
                yield _warning(_NO_PICTURE)
        else:
            yield _warning("The gate chose to answer with no picture.")
        question = canvas.prompt or (in_words(canvas.new_data, whole=True) + canvas.question)
        attachments = attachment_parts(canvas.images, canvas.earlier.images)
        pictures = picture_parts(canvas.steps, canvas.earlier.steps)
        yield from self._converse(
            canvas, conversation, reading_turn(question, attachments, pictures)
        )

    def _plan(self, canvas: Canvas) -> Generator[Item, None, Literal["diagram", "scene", "none"]]:
        verdict, cost = _gate.ask_one_word(self.vlm, self.gate_prompt, canvas)
        yield cost
        if verdict == "no":
            return "none"
        if not canvas.can_imagine:
            return "diagram"
        verdict, cost = _gate.ask_one_word(self.vlm, self.kind_prompt, canvas)
        yield cost
        return "scene" if verdict == "scene" else "diagram"

    def _must_draw(self, canvas: Canvas) -> bool:
        has_more_than_text = canvas.history or canvas.images or canvas.data or canvas.steps
        has_custom_prompt = self.draw_prompt != _DRAW_FIRST
        return has_custom_prompt or not has_more_than_text

    def _opening(self, canvas: Canvas, conversation: Conversation) -> Parts:
        contents = Contents.of(canvas, conversation.sight)
        earlier = canvas.earlier
        parts = attachment_parts(canvas.images, earlier.images)
        for index in range(earlier.steps, len(canvas.steps)):  # those of drawers before this one
            step = canvas.steps[index]
            parts += [caption(step, index + 1, conversation.sight), step.image]
        # Without a language, the model can draw a table only if it has every row.
        tables = "" if canvas.prompt else in_words(canvas.new_data, whole=not canvas.languages)
        parts.append(canvas.prompt or (tables + canvas.question))
        parts.append(self.draw_prompt if self._must_draw(canvas) else self.offer_prompt)
        if sizes := contents.describe_images():
            parts.append(sizes)
        return parts + [line for operation in OPERATIONS for line in operation.introduce(contents)]

    def _converse(self, canvas: Canvas, conversation: Conversation, parts: Parts) -> Iterator[Item]:
        redraws = 0
        for turn in range(1, self.max_turns + 1):
            reply, reading = yield from _take_turn(canvas, conversation, parts)
            if not reading.requests and not reading.advice:
                yield Conclusion(reply, vlm=self.vlm, messages=tuple(conversation.messages))
                return
            shown = yield from _show(reading.requests, canvas, conversation)
            complaints = [*reading.advice, *shown.refusals]
            if complaints or shown.needs_redrawing:
                redraws += 1
            parts = [*shown.parts, *complaints]
            is_spent = turn == self.max_turns or redraws > self.max_redraws
            if is_spent or not conversation.has_room_for_two_turns(parts):
                break
            parts += self._what_next(shown, Contents.of(canvas, conversation.sight))
        yield from self._last_turn(canvas, conversation, [*parts, self.answer_prompt])

    def _what_next(self, shown: _Shown, contents: Contents) -> list[str]:
        if shown.last is None:
            return [_TRY_AGAIN]
        if shown.needs_redrawing and not shown.last.language:
            return [self.redraw_prompt]
        suggestions = (op.suggest(shown.last, contents.next_step, contents) for op in OPERATIONS)
        return [self.look_prompt, *(line for lines in suggestions for line in lines)]

    def _last_turn(
        self, canvas: Canvas, conversation: Conversation, parts: Parts
    ) -> Iterator[Item]:
        reply, reading = yield from _take_turn(canvas, conversation, parts)
        _, said = split_thoughts(reply)
        has_answered = is_marked(said) or not (reading.requests or reading.advice)
        yield Conclusion(reply, vlm=self.vlm, messages=tuple(conversation.messages))
        if not has_answered:
            yield NoAnswer("The model was told to answer, and did not.")


def _take_turn(
    canvas: Canvas, conversation: Conversation, parts: Parts
) -> Generator[Item, None, tuple[str, Reading]]:
    reply = conversation.say(parts)
    yield replace(reply, text="")  # Its usage counts now. Its text is yielded once it is read.
    asked = f"{canvas.instructions or ''}\n{canvas.question}"
    try:
        return reply.text, read_turn(reply.text, asked, Contents.of(canvas, conversation.sight))
    except DrawingError as error:
        yield _warning(f"A drawing was refused: {error}")
        return reply.text, Reading([], [f"The drawing was refused. {error}"])


def _show(
    requests: Sequence[Asked], canvas: Canvas, conversation: Conversation
) -> Generator[Item, None, _Shown]:
    shown = _Shown()
    previous = None
    for asked in requests:
        try:
            yield Narrated(asked.read(Contents.of(canvas, conversation.sight)), asked.text)
        except DrawingError as error:
            shown.refusals.append(f"A request was refused. {error}")
            yield _warning(f"A drawing was refused: {error}")
            continue
        if asked.operation is previous and asked.operation.supersedes:
            del shown.parts[-2:]  # The last caption and picture, which the new one outdates.
        shown.last, previous = canvas.steps[-1], asked.operation
        shown.parts += [
            caption(shown.last, len(canvas.steps), conversation.sight),
            shown.last.image,
        ]
    return shown


def _warning(text: str) -> Reply:
    return Reply("", warnings=(text,))
