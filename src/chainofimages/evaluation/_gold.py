"""The pictures of a question's own `transcript`, which is what a drawer should have written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from PIL import Image, ImageChops

from chainofimages import Canvas, Chain, ChainOfImages, Figure, Step
from chainofimages._svg.scan import pictures
from chainofimages.evaluation._arms import vlm_of
from chainofimages.evaluation._task import Question
from chainofimages.symllm import _memory

_WHOLE_DRAWING = re.compile(r"<svg\b.*?(?:</svg>|\Z)", re.DOTALL)
_EDIT = re.compile(r"<\w+\s[^<>]*?\bid=")
_SAME_INK = 32  # levels out of 255, by which two renderings of one drawing may differ at an edge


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
