"""The four arms, and the work of running one small group of questions through them."""

import itertools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from PIL import Image

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import Message, Reply, Usage
from chainofimages._loop.system import ChainOfImages
from chainofimages._protocols import Canvas, VLMLike
from chainofimages._runtime.backends import as_vlm, reply_of
from chainofimages._runtime.scope import Scope
from chainofimages.drawers import PromptedDrawer
from chainofimages.evaluation._task import FORMAT, Question

ARMS = {
    "text": "Text only",
    "images": "Chain of images",
    "blank": "Blank pictures",
    "swapped": "Another question's pictures",
}


class Item(NamedTuple):
    number: int
    question: Question
    arms: tuple[str, ...]  # those still to run


class Outcome(NamedTuple):
    row: dict[str, Any]
    chain: Chain | None  # kept for a wrong answer only


@dataclass(frozen=True)
class _NoDrawer:
    def draw(self, canvas: Canvas, /) -> Iterator[str]:
        return iter(())


class _Substitute:
    """Stands in for the rasterizer and the imaginer: hands out given pictures, or blank ones."""

    def __init__(self, pictures: Sequence[Image.Image], size: int) -> None:
        self._pictures = itertools.cycle(pictures or [Image.new("RGB", (size, size), "white")])

    def rasterize(self, svg: str, /, *, size: int) -> Image.Image:
        return next(self._pictures)

    def _instead_of(self, close_up: Image.Image) -> Image.Image:
        return next(self._pictures)

    def imagine(self, prompt: str, /) -> Image.Image:
        return next(self._pictures)


@dataclass(frozen=True)
class _Asking:
    vlm: VLMLike

    def chat(self, messages: Sequence[Message], /) -> str | Reply:
        *earlier, last = messages
        if '"Answer: ' not in last.text:
            last = Message(last.role, [*last.parts, FORMAT])
        return reply_of(self.vlm, (*earlier, last))


def _asking(system: ChainOfImages) -> ChainOfImages:
    """A VLM that draws is told to mark its answer. One that only reads must be told too.

    Otherwise its wordier replies would be scored wrong, and drawing would seem to help.
    """
    reads = system.drawer is not None or system.imaginer is not None
    return replace(system, vlm=_Asking(as_vlm(system.vlm))) if reads and system.vlm else system


def text_only(system: ChainOfImages) -> ChainOfImages | None:
    """The system's VLM with no pictures, if it has one."""
    vlm = system.vlm or (system.drawer.vlm if isinstance(system.drawer, PromptedDrawer) else None)
    return None if vlm is None else replace(system, drawer=_NoDrawer(), vlm=vlm)


@dataclass(frozen=True)
class Worker:
    system: ChainOfImages
    text: ChainOfImages | None
    scorer: Callable[[Question, Chain], bool]
    measure: Callable[[Question, Chain], Mapping[str, float]] | None

    def outcomes(self, items: Sequence[Item]) -> Iterator[Outcome]:
        """Neighbours in `items` swap pictures, so that the control draws nothing twice."""
        drawn: list[list[Image.Image]] = []
        unlucky: list[bool] = []
        for place, item in enumerate(items):
            chain, retry = None, False
            if "images" in item.arms or "swapped" in items[(place + 1) % len(items)].arms:
                chain, outcome = self._attempt(self.system, item, "images")
                retry = outcome.row["retry"]
                if "images" in item.arms:
                    yield outcome
            unlucky.append(retry)
            drawn.append([step.image for step in chain.steps] if chain else [])
        for place, item in enumerate(items):
            for arm in item.arms:
                if arm == "text" and self.text:
                    yield self._attempt(self.text, item, arm)[1]
                elif arm in ("blank", "swapped"):
                    other = _Substitute(
                        drawn[place - 1] if arm == "swapped" else [], self.system.size
                    )
                    imaginer = self.system.imaginer and other
                    control = replace(self.system, rasterizer=other, imaginer=imaginer)
                    row, kept = self._attempt(control, item, arm)[1]
                    # If the neighbour could not draw, this saw white, and is to be tried again.
                    row["retry"] |= arm == "swapped" and unlucky[place - 1] and not drawn[place - 1]
                    yield Outcome(row, kept)

    def _attempt(self, system: ChainOfImages, item: Item, arm: str) -> tuple[Chain | None, Outcome]:
        question, started = item.question, time.monotonic()
        chain, right, error, retry = None, False, None, False
        measures: Mapping[str, float] = {}
        tally = Scope()
        try:
            with tally.entered():
                chain = _asking(system).run(
                    question.prompt, images=question.images, data=question.data
                )
            if self.measure and arm == "images":
                measures = self.measure(question, chain)
            right = bool(self.scorer(question, chain))
        except ChainOfImagesError as failure:
            chain, error = chain or failure.partial, str(failure)
            retry = failure.retryable
        usage = chain.usage if chain else Usage()
        row = {
            "number": item.number,
            "arm": arm,
            "group": question.group,
            "question": question.prompt,
            "expected": list(question.answers),
            "answer": chain and chain.answer,
            "right": right,
            "error": error,
            "retry": retry,
            "pictures": len(chain.steps) if chain else 0,
            "tokens": usage.input_tokens + usage.output_tokens,
            "id": question.id,
            "input_tokens": usage.input_tokens,
            "calls": tally.calls,
            "warnings": list(chain.warnings) if chain else [],
            "seconds": round(chain.timings["total"] if chain else time.monotonic() - started, 4),
            "measures": dict(measures),
        }
        return chain, Outcome(row, None if right or retry else chain)
