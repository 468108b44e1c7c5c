"""The arms, each a variant of the system. The gold one has the pictures of a `transcript`."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from PIL import Image, ImageChops

from chainofimages import Canvas, Chain, ChainOfImages, Figure, Step
from chainofimages._core.protocols import SymbolicDrawer, VLMLike
from chainofimages._core.sight import Sight
from chainofimages._core.values import Message, Reply
from chainofimages._engine.settings import DEFAULT_SIZE
from chainofimages._runtime.backends import reply_of, sight_of
from chainofimages._svg.scan import pictures
from chainofimages.evaluation._task import FORMAT, Question
from chainofimages.symllm import _memory

ARMS = {
    "text": "Text only",
    "thinking": "Text, thinking step by step",
    "images": "Chain of images",
    "gold": "The transcript's pictures",
    "blank": "Blank pictures",
    "swapped": "Another question's pictures",
    "swapped_last": "Another question's last picture",
}
SWAPPED = ("swapped", "swapped_last")
CONTROLS = ("blank", *SWAPPED)
USUAL_ARMS = ("text", "images", "blank", "swapped")
THINK = "Let's think step by step."
_WHOLE_DRAWING = re.compile(r"<svg\b.*?(?:</svg>|\Z)", re.DOTALL)
_EDIT = re.compile(r"<\w+\s[^<>]*?\bid=")
_SAME_INK = 32  # levels out of 255, by which two renderings of one drawing may differ at an edge


def title_of(arm: str) -> str:
    """One of the user's `others` goes by its own name."""
    return ARMS.get(arm, arm)


@dataclass(frozen=True)
class _NoDrawer:
    def draw(self, canvas: Canvas, /) -> Iterator[str]:
        return iter(())


def vlm_of(drawer: SymbolicDrawer) -> VLMLike | None:
    """The model that answers for a drawer, if it states one."""
    return getattr(drawer, "vlm", None)


def text_only(system: ChainOfImages) -> ChainOfImages | None:
    """The system's VLM with no pictures, if it has one."""
    vlm = system.vlm or vlm_of(system.drawers[-1])
    return None if vlm is None else replace(system, drawer=_NoDrawer(), vlm=vlm)


def control(system: ChainOfImages, pictures: Sequence[Image.Image]) -> ChainOfImages:
    """The system with `pictures`, or else white, in place of its own, and without their words."""
    others = itertools.cycle(pictures)

    def substitute(step: Step) -> Step:
        image = next(others, None) or Image.new("RGB", step.image.size, "white")
        return replace(step, image=image, words="")

    def paint_nothing(prompt: str) -> Image.Image:  # A scene that nobody sees is not paid for.
        return Image.new("RGB", (system.size or DEFAULT_SIZE,) * 2, "white")

    return replace(
        system, substitute=substitute, imaginer=paint_nothing if system.imaginer else None
    )


def with_last_swapped(
    system: ChainOfImages, count: int, others: Sequence[Image.Image]
) -> ChainOfImages:
    """It sees its own pictures up to number `count`, the last one when it is left alone."""
    numbers = itertools.count(1)

    def substitute(step: Step) -> Step:
        if next(numbers) < count:
            return step
        image = others[-1] if others else Image.new("RGB", step.image.size, "white")
        return replace(step, image=image, words="")

    return replace(system, substitute=substitute)


def asking_for_the_answer(system: ChainOfImages) -> ChainOfImages:
    """A VLM that draws is told to mark its answer. One that only reads must be told too.

    Otherwise its wordier replies would be scored wrong, and drawing would seem to help.
    """
    if system.vlm is None or vlm_of(system.drawers[-1]) == system.vlm:
        return system
    return replace(system, vlm=_Asking(system.vlm))


def as_asked(messages: Sequence[Message]) -> tuple[Message, ...]:
    """The conversation, with the request for a marked answer in its last user turn."""
    turns = list(messages)
    for index in reversed(range(len(turns))):
        if turns[index].role == "user":
            if '"Answer: ' not in turns[index].text:
                turns[index] = replace(turns[index], content=[*turns[index].parts, FORMAT])
            break
    return tuple(turns)


@dataclass(frozen=True)
class _Asking:
    vlm: VLMLike

    @property
    def sight(self) -> Sight:
        return sight_of(self.vlm)

    def chat(self, messages: Sequence[Message], /) -> Reply:
        return reply_of(self.vlm, as_asked(messages))


def drawings_in(transcript: str) -> list[str]:
    """A transcript of a model with `memory` has edits, outside any `<svg>`."""
    if not _EDIT.search(_WHOLE_DRAWING.sub("", transcript)):
        return [picture.xml for picture in pictures(transcript)]
    prefix = _WHOLE_DRAWING.match(transcript)
    turns = [prefix[0]] if prefix else []
    turns += _memory.split(transcript[prefix.end() if prefix else 0 :])[:-1]
    drawing, made = _memory.EditedSvg(), []
    for turn in turns:
        drawing.write(turn)
        made.append(drawing.svg)
    return made


@dataclass(frozen=True)
class _GoldDrawer:
    drawings: list[str]
    size: int | None  # as the system's own drawer states it, so that both are framed alike

    def draw(self, canvas: Canvas, /) -> Iterator[Figure]:
        for svg in self.drawings:
            yield Figure(svg, "svg")


def _drawing(system: ChainOfImages, drawings: list[str]) -> ChainOfImages:
    stated = replace(system, size=None)._with_drawer_defaults().size
    return replace(system._with_drawer_defaults(), drawer=_GoldDrawer(drawings, stated))


def _rendered(system: ChainOfImages, drawings: list[str], question: Question) -> list[Image.Image]:
    drawing_only = replace(_drawing(system, drawings), vlm=None, substitute=None)
    return [step.image for step in drawing_only.run("Draw it.", images=question.images).steps]


def with_gold_pictures(system: ChainOfImages, question: Question) -> ChainOfImages:
    """A VLM gets them with no drawer. A drawer that answers sees each in place of its own."""
    drawings = drawings_in(question.transcript)
    if vlm := system.vlm or vlm_of(system.drawers[-1]):
        return replace(_drawing(system, drawings), vlm=vlm)
    images = _rendered(system, drawings, question)

    def substitute(step: Step) -> Step:
        if step.region or not images:
            return step
        return replace(step, image=images.pop(0) if len(images) > 1 else images[0])

    return replace(system, substitute=substitute)


def is_drawn_right(system: ChainOfImages, question: Question, chain: Chain) -> bool:
    """Whether the last whole picture looks like the transcript's last."""
    drawn = [step.image for step in chain.steps if step.region is None][-1:]
    gold = _rendered(system, drawings_in(question.transcript)[-1:], question)
    if not drawn or not gold or drawn[0].size != gold[0].size:
        return False
    return max(ImageChops.difference(drawn[0], gold[0]).tobytes()) <= _SAME_INK
