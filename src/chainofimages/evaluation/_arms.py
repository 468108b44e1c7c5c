"""The arms, each a variant of the system, and one small group of questions run through them."""

import itertools
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from PIL import Image, ImageChops

from chainofimages import (
    Canvas,
    Chain,
    ChainOfImages,
    ChainOfImagesError,
    Figure,
    Message,
    Reply,
    Sight,
    Step,
    SymbolicDrawer,
    Usage,
    VLMLike,
)
from chainofimages._core.scope import Scope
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


class Trial(NamedTuple):
    number: int
    question: Question
    arms: tuple[str, ...]  # those still to run


class TrialResult(NamedTuple):
    row: dict[str, Any]
    chain: Chain | None


@dataclass(frozen=True)
class TrialRunner:
    system: ChainOfImages
    text: ChainOfImages | None
    others: Mapping[str, ChainOfImages]
    scorer: Callable[[Question, Chain], bool]
    measure: Callable[[Question, Chain], Mapping[str, float]] | None
    keeps_all: bool

    def outcomes(self, items: Sequence[Trial]) -> Iterator[TrialResult]:
        """Each has its chain only if that may be stored."""
        for row, chain in self._all_outcomes(items):
            is_kept = not row["retry"] and (self.keeps_all or not row["right"])
            yield TrialResult(row, chain if is_kept else None)

    def _all_outcomes(self, items: Sequence[Trial]) -> Iterator[TrialResult]:
        """Neighbours in `items` swap pictures, so that the control draws nothing twice."""
        drawn: dict[int, TrialResult] = {}
        for place, item in enumerate(items):
            lends = set(SWAPPED).intersection(items[(place + 1) % len(items)].arms)
            if lends or {"images", "swapped_last"}.intersection(item.arms):
                drawn[place] = self._attempt(item, "images", lambda: self.system)
            if "images" in item.arms:
                yield drawn[place]
        for place, item in enumerate(items):
            for arm in item.arms:
                if arm in SWAPPED:
                    yield self._swapped(
                        item, arm, drawn.get(place), drawn[(place - 1) % len(items)]
                    )
                elif arm != "images":
                    yield self._attempt(item, arm, partial(self._system_of, arm, item.question))

    def _system_of(self, arm: str, question: Question) -> ChainOfImages:
        if arm in ("text", "thinking") and self.text:
            return self.text
        if arm == "gold":
            return with_gold_pictures(self.system, question)
        return control(self.system, []) if arm == "blank" else self.others[arm]

    def _swapped(
        self, item: Trial, arm: str, own: TrialResult | None, neighbour: TrialResult
    ) -> TrialResult:
        pictures = [step.image for step in neighbour.chain.steps] if neighbour.chain else []
        system = control(self.system, pictures)
        if own and arm == "swapped_last":
            system = with_last_swapped(self.system, own.row["pictures"], pictures)
        outcome = self._attempt(item, arm, lambda: system)
        if neighbour.row["retry"] and not pictures:  # This saw white, through no fault of its own.
            outcome.row["retry"] = True
        return outcome

    def _attempt(self, item: Trial, arm: str, make: Callable[[], ChainOfImages]) -> TrialResult:
        """A transcript that cannot be drawn costs only the results that need it."""
        question = item.question
        started = time.monotonic()
        tally = Scope()
        prompt = f"{question.prompt}\n{THINK}" if arm == "thinking" else question.prompt
        chain, is_wrapped = None, False
        result: dict[str, Any] = {"right": False, "error": None, "retry": False, "measures": {}}
        try:
            asked = asking_for_the_answer(system := make())
            is_wrapped = asked is not system
            with tally.entered():
                chain = asked.run(prompt, images=question.images, data=question.data)
            if self.measure and arm == "images":
                result["measures"] = dict(self.measure(question, chain))
            result["right"] = bool(self.scorer(question, chain))
        except ChainOfImagesError as error:
            chain = chain or error.partial
            result |= {"error": str(error), "retry": error.retryable}
        if chain and is_wrapped:
            chain = replace(chain, messages=as_asked(chain.messages))
        drawn_right = None
        if chain and arm == "images" and question.transcript and not result["retry"]:
            try:
                drawn_right = is_drawn_right(self.system, question, chain)
            except ChainOfImagesError as error:
                warning = f"The question's transcript cannot be drawn. {error}"
                chain = replace(chain, warnings=(*chain.warnings, warning))
        row = {
            "drawn_right": drawn_right,
            "number": item.number,
            "arm": arm,
            "id": question.id,
            "group": question.group,
            "question": question.prompt,
            "expected": list(question.answers),
            "answer": chain.answer if chain else None,
            "pictures": len(chain.steps) if chain else 0,
            "calls": tally.calls,
            "warnings": list(chain.warnings) if chain else [],
            "seconds": round(chain.timings["total"] if chain else time.monotonic() - started, 4),
        }
        return TrialResult(row | result | _tokens(chain.usage if chain else Usage()), chain)


def _tokens(usage: Usage) -> dict[str, int | None]:
    if usage.unreported_calls:
        return {"tokens": None, "input_tokens": None}
    return {"tokens": usage.input_tokens + usage.output_tokens, "input_tokens": usage.input_tokens}
