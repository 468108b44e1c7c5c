"""The work of running one small group of questions through the arms."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.scope import Scope
from chainofimages._core.values import Usage
from chainofimages._engine.system import ChainOfImages
from chainofimages.evaluation._arms import (
    SWAPPED,
    THINK,
    as_asked,
    asking_for_the_answer,
    control,
    is_drawn_right,
    with_gold_pictures,
    with_last_swapped,
)
from chainofimages.evaluation._task import Question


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
