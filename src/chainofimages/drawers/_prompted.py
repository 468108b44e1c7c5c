"""A drawer that needs no training: any VLM, asked to draw."""

import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Literal

from PIL.Image import Image

from chainofimages._core.answers import final_answer, is_marked, split_thoughts
from chainofimages._core.errors import DrawingError
from chainofimages._core.messages import question_parts, reader_message
from chainofimages._core.values import Edit, Fault, Reply, Scene
from chainofimages._inputs.tables import in_words
from chainofimages._protocols import Canvas, Item, VLMLike
from chainofimages._runtime.backends import as_vlm
from chainofimages._runtime.identity import changed
from chainofimages._sketchpad import guide
from chainofimages._svg.scan import MARKER_PATTERN
from chainofimages.drawers import _turns
from chainofimages.drawers._conversation import Conversation
from chainofimages.drawers._items import Conclusion, Request
from chainofimages.drawers._scene import scene_of

_VERDICT = re.compile(r"\W*(yes|no|diagram|scene)\b", re.IGNORECASE)
_LANGUAGES = (
    "Instead of SVG, you may draw with one code fence in a language below, and stop after it. It "
    "works out the layout. Refer to a table by its name, and never copy its rows."
)
_CLOSE_UPS = (
    "Instead of drawing, you may ask to see a detail at full resolution, with "
    '"Close-up of attachment:0: left, top, right, bottom" in fractions from 0 to 1.'
)
_CLOSER = (
    'To look closer still, write "Close-up of picture {}: ..." in fractions of that picture. '
    "If you name no picture, fractions are of the whole drawing or image."
)
_EDITS = (
    "To change one element, write a code fence tagged `edit ID` that holds the new element. A new "
    "ID adds it, and an empty fence removes it."
)


@dataclass(frozen=True, repr=False)
class PromptedDrawer:
    """Has `vlm` draw, shows it each picture in a new turn, and lets it draw on or answer."""

    vlm: VLMLike
    _: KW_ONLY
    gate: bool = False
    """First ask whether a picture would help and, in a run with an imaginer, which kind."""
    max_turns: int = 6
    """Replies that may draw or ask for a close-up, before the model is told to answer."""
    max_redraws: int = 2
    """How often the model may redo a drawing that was refused, blank or off the canvas."""
    draw_prompt: str = (
        "Before you answer, draw what the question describes as one SVG with a viewBox. You may "
        "add auxiliary lines. Stop after </svg>, and you will be shown the picture."
    )
    look_prompt: str = (
        'Look at the picture. If it settles the question, end your reply with "Answer: ...". '
        "Otherwise draw a complete new SVG, or ask for a region with "
        '"Close-up: left, top, right, bottom" in fractions from 0 to 1.'
    )
    redraw_prompt: str = "Fix this, and draw the complete SVG again."
    answer_prompt: str = 'Answer now, with no more drawing. End your reply with "Answer: ...".'
    gate_prompt: str = (
        "Would a picture help to answer the last question? Reply with yes or no.\n\n"
        "Question: After 1. f3 e5 2. g4, which move gives checkmate?\nReply: yes\n\n"
        "Question: Where does a circle of radius 2 meet a line through its centre?\nReply: yes\n\n"
        "Question: What is 17 + 25?\nReply: no"
    )
    kind_prompt: str = (
        "Which picture suits this question: a diagram, with exact shapes and positions, or a "
        "scene, like a photograph? Reply with diagram or scene."
    )
    keep_pictures: int | None = None
    """Send only the latest so many of the model's pictures. The question's images always stay."""

    def __post_init__(self) -> None:
        as_vlm(self.vlm)
        if self.max_turns < 1 or self.max_redraws < 0:
            raise ValueError("max_turns must be at least 1, and max_redraws at least 0.")
        if self.keep_pictures is not None and self.keep_pictures < 1:
            raise ValueError(f"keep_pictures must be at least 1, not {self.keep_pictures}.")

    def __repr__(self) -> str:
        return changed(self, tuple(f.name for f in fields(self) if f.name != "keep_pictures"))

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        """Hold one conversation with the model."""
        plan = (yield from self._plan(canvas)) if self.gate else "diagram"
        talk = Conversation(self.vlm, canvas, self.keep_pictures)
        if plan == "diagram":
            yield from self._converse(canvas, talk)
            if not canvas.steps:
                yield Reply("", warnings=("The model answered with no picture.",))
            return
        if plan == "scene":
            yield Scene(scene_of(canvas.question))
        else:
            yield Reply("", warnings=("The gate chose to answer with no picture.",))
        question = in_words(canvas.data, whole=True) + canvas.question
        reply = talk.say(reader_message(question, canvas.images, canvas.steps).parts)
        yield Conclusion(**vars(reply), conversation=talk)

    def _plan(self, canvas: Canvas) -> Generator[Item, None, Literal["diagram", "scene", "none"]]:
        verdict, cost = ask_one_word(self.vlm, self.gate_prompt, canvas)
        yield cost
        if verdict == "no":
            return "none"
        if canvas.can_imagine:
            verdict, cost = ask_one_word(self.vlm, self.kind_prompt, canvas)
            yield cost
        return "scene" if canvas.can_imagine and verdict == "scene" else "diagram"

    def _converse(self, canvas: Canvas, talk: Conversation) -> Iterator[Item]:
        parts, redraws, done = self._opening(canvas), 0, False
        taught = (self.draw_prompt, self.look_prompt, self.redraw_prompt, canvas.instructions or "")
        markers = any(map(MARKER_PATTERN.search, taught))
        for turn in range(1, self.max_turns + 2):
            reply, first = talk.say(parts), len(canvas.steps)
            yield replace(reply, text="")
            try:
                requests = _turns.requests_in(reply.text, canvas.languages, markers=markers)
                faults = [] if requests else list(filter(None, [_turns.unfinished(reply.text)]))
            except DrawingError as error:
                requests, faults = [], [f"The drawing was refused. {error}"]
                yield Reply("", warnings=(f"A drawing was refused: {error}",))
            if not (requests or faults) or (done and is_marked(split_thoughts(reply.text)[1])):
                yield Conclusion(reply.text, conversation=talk)
                return
            parts, refusals = yield from _shown(canvas, requests)
            if done:
                break
            faults += refusals + [_turns.UNREAD] * bool(
                requests and _turns.unread_request(reply.text)
            )
            last = canvas.steps[-1] if len(canvas.steps) > first else None
            spoilt = last and not last.region and any(isinstance(w, Fault) for w in last.warnings)
            redraws += bool(faults or spoilt)
            parts += faults
            if (
                turn == self.max_turns
                or redraws > self.max_redraws
                or not talk.has_room_for_two(parts)
            ):
                parts, done = [*parts, self.answer_prompt], True
            elif spoilt and last and not last.language:
                parts.append(self.redraw_prompt)
            elif last is None:
                parts.append('Try again, or end your reply with "Answer: ...".')
            else:
                parts.append(_CLOSER.format(len(canvas.steps)) if last.region else _EDITS)
                parts.append(self.look_prompt)
        yield Reply("", warnings=("The model was told to answer, and did not.",))

    def _opening(self, canvas: Canvas) -> list[str | Image]:
        # Without a language, the model can draw a table only if it has every row.
        question = in_words(canvas.data, whole=not canvas.languages) + canvas.question
        parts = [*question_parts(question, canvas.images), self.draw_prompt]
        if canvas.languages:
            parts += [_LANGUAGES, *(f"`{each.name}`: {each.guide}" for each in canvas.languages)]
        if canvas.images:
            parts += [guide.attachments(dict(enumerate(canvas.images))), _CLOSE_UPS, guide.OVERLAY]
        return parts


def _shown(
    canvas: Canvas, requests: Sequence[Request]
) -> Generator[Item, None, tuple[list[str | Image], list[str]]]:
    """Make each picture. Returns them with their captions, and why any was refused."""
    parts: list[str | Image] = []
    refusals, edited = [], False
    for request in requests:
        try:
            yield request
        except DrawingError as error:
            refusals.append(f"A request was refused. {error}")
            continue
        if edited and isinstance(request.item, Edit):  # Of several edits, the last shows them all.
            del parts[-2:]
        edited = isinstance(request.item, Edit)
        parts += [guide.about(canvas.steps[-1], len(canvas.steps)), canvas.steps[-1].image]
    return parts, refusals


def ask_one_word(vlm: VLMLike, prompt: str, canvas: Canvas) -> tuple[str | None, Reply]:
    """Return the model's yes, no, diagram or scene, and a `Reply` that carries only the cost."""
    question = in_words(canvas.data, whole=False) + canvas.question
    parts = question_parts(f"Question: {question}\nReply:", canvas.images)
    reply = Conversation(vlm, canvas).say([prompt, *parts])
    match = _VERDICT.match((final_answer(reply.text) or "").removeprefix("Reply:"))
    warnings = () if match else ("The gate's reply was unclear, so a diagram is drawn.",)
    verdict = match[1].lower() if match else None
    return verdict, Reply("", usage=reply.usage, warnings=reply.warnings + warnings)
