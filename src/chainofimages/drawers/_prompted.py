"""A drawer that needs no training: any VLM, asked to draw."""

import re
from collections.abc import Generator, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from chainofimages._core.errors import DrawingError
from chainofimages._core.images import BLANK
from chainofimages._core.messages import question_parts, reader_messages, step_parts
from chainofimages._core.protocols import VLMLike, as_vlm, ask
from chainofimages._core.types import Canvas, CloseUp, Message, Reply, Scene
from chainofimages._svg.prepare import OFF_CANVAS
from chainofimages._svg.scan import CUT_OFF, pictures
from chainofimages._util.answers import final_answer
from chainofimages.drawers._scene import scene_of

_FRACTION = r"(?:[a-z]++ ?[=:] ?)?(-?(?:\d++\.?\d*+|\.\d++))(%?)"
_CLOSE_UP = re.compile(r"\bclose[- ]?up[*_ ]*+:[*_ (\[]*+" + "[ ,]++".join([_FRACTION] * 4), re.I)
_VERDICT = re.compile(r"\W*(yes|no|diagram|scene)\b", re.IGNORECASE)

Item = str | Reply | Scene | CloseUp


@dataclass(frozen=True)
class PromptedDrawer:
    """Has `vlm` write SVG, shows it each picture in a new turn, and lets it draw on or answer."""

    vlm: VLMLike
    _: KW_ONLY
    gate: bool = False
    """First ask whether a picture would help and, in a run with an imaginer, which kind."""
    max_turns: int = 6
    """Replies that may draw or ask for a close-up, before the model is told to answer."""
    max_redraws: int = 2
    """How often the model may redo a drawing that was refused, blank or off the canvas."""
    draw_prompt: str = (
        "Before you answer, draw what the question describes as one SVG with a viewBox. "
        "Draw only what is stated. Stop after </svg>, and you will be shown the picture."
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

    def __post_init__(self) -> None:
        as_vlm(self.vlm)
        if self.max_turns < 1 or self.max_redraws < 0:
            raise ValueError("max_turns must be at least 1, and max_redraws at least 0.")

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        """Hold one conversation with the model."""
        plan = (yield from self._plan(canvas)) if self.gate else "diagram"
        if plan == "diagram":
            yield from self._converse(canvas)
            if not canvas.steps:
                yield Reply("", warnings=("The model answered with no picture.",))
            return
        if plan == "scene":
            yield Scene(scene_of(canvas.question))
        else:
            yield Reply("", warnings=("The gate chose to answer with no picture.",))
        yield ask(as_vlm(self.vlm), reader_messages(canvas.question, canvas.images, canvas.steps))

    def _plan(self, canvas: Canvas) -> Generator[Item, None, Literal["diagram", "scene", "none"]]:
        verdict, cost = ask_one_word(self.vlm, self.gate_prompt, canvas)
        yield cost
        if verdict == "no":
            return "none"
        if canvas.can_imagine:
            verdict, cost = ask_one_word(self.vlm, self.kind_prompt, canvas)
            yield cost
        return "scene" if canvas.can_imagine and verdict == "scene" else "diagram"

    def _converse(self, canvas: Canvas) -> Iterator[Item]:
        vlm, redraws = as_vlm(self.vlm), 0
        opening = [*question_parts(canvas.question, canvas.images), self.draw_prompt]
        messages = [Message("user", opening)]
        for turn in range(1, self.max_turns + 1):
            reply, first = ask(vlm, messages), len(canvas.steps)
            yield Reply("", usage=reply.usage, warnings=reply.warnings)
            try:
                yield from _requests(reply.text)
            except DrawingError as error:
                faults = [f"The drawing was refused. {error}"]
            else:
                if len(canvas.steps) == first:
                    yield reply.text
                    return
                last = canvas.steps[-1]
                faults = [w for w in last.warnings if w == BLANK or OFF_CANVAS in w]
                faults = [] if last.region else faults
            redraws += bool(faults)
            done = turn == self.max_turns or redraws > self.max_redraws
            prompt = (
                self.answer_prompt if done else self.redraw_prompt if faults else self.look_prompt
            )
            messages.append(Message("assistant", reply.text))
            messages.append(Message("user", [*step_parts(canvas.steps, first), *faults, prompt]))
            if done:
                break
        yield ask(vlm, messages)


def ask_one_word(vlm: VLMLike, prompt: str, canvas: Canvas) -> tuple[str | None, Reply]:
    """Return the model's yes, no, diagram or scene, and a `Reply` that carries only the cost."""
    parts = question_parts(f"Question: {canvas.question}\nReply:", canvas.images)
    reply = ask(as_vlm(vlm), [Message("user", [prompt, *parts])])
    match = _VERDICT.match((final_answer(reply.text) or "").removeprefix("Reply:"))
    warnings = () if match else ("The gate's reply was unclear, so a diagram is drawn.",)
    verdict = match[1].lower() if match else None
    return verdict, Reply("", usage=reply.usage, warnings=reply.warnings + warnings)


def _requests(reply: str) -> Iterator[Item]:
    """The drawings and close-up in one turn. A guess made before seeing them is left out."""
    reply = reply.rpartition("</think>")[2]
    still_open = False
    try:
        found = list(pictures(reply))
    except DrawingError:
        yield reply  # The loop refuses it in the same way, and records why.
        raise
    for picture in found:
        if CUT_OFF in picture.warnings:
            yield Reply("</svg>" * still_open + picture.xml, warnings=(CUT_OFF,))
        else:
            yield picture.text
        still_open = CUT_OFF not in picture.warnings and picture.text.endswith("-->")
    if still_open:
        yield "</svg>"
    if match := _CLOSE_UP.search(reply):
        pairs = zip(match.groups()[::2], match.groups()[1::2], strict=True)
        yield CloseUp(*(float(value) / (100 if percent else 1) for value, percent in pairs))
