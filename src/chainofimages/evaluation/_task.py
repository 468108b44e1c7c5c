"""Questions with known answers, and how to score them."""

import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from string import ascii_uppercase
from typing import Any

from chainofimages import Chain, ImageLike, SymbolicDrawer
from chainofimages.evaluation._scoring import is_right, without_explanation

FORMAT = 'End your reply with "Answer: ...".'


@dataclass(frozen=True, slots=True)
class Question:
    """One question. Any of `answers` is right; with `choices`, each is a choice's text."""

    text: str
    answers: Sequence[str]
    _: KW_ONLY
    choices: Sequence[str] = ()
    group: str = ""
    """The level that results are broken down by."""
    images: Sequence[ImageLike] = ()
    """As for `run`. Paths are opened only when the question's turn comes."""
    data: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Its tables, as for `run`."""
    id: str = ""
    """Its name in your own set, which the results repeat."""
    transcript: str = field(default="", repr=False)
    """What a drawer should write for it, as in training. Its pictures are the gold ones."""

    def __post_init__(self) -> None:
        for name, given in (("answers", self.answers), ("choices", self.choices)):
            if not isinstance(given, list | tuple) or not all(isinstance(x, str) for x in given):
                raise TypeError(f'{name} must be a list of strings, such as ["4"], not {given!r}.')
            object.__setattr__(self, name, tuple(given))
        if not isinstance(self.images, list | tuple):
            raise TypeError("images must be a list, even of one image.")
        object.__setattr__(self, "images", tuple(self.images))
        if not self.answers:
            raise TypeError("A question needs at least one right answer.")
        if len(self.choices) > len(ascii_uppercase):
            raise ValueError("A question may have at most 26 choices.")

    @property
    def prompt(self) -> str:
        """What the system is asked."""
        if not self.choices:
            return self.text
        listed = "\n".join(
            f"({a}) {text}" for a, text in zip(ascii_uppercase, self.choices, strict=False)
        )
        return f'{self.text}\n{listed}\nChoose one, and end your reply with "Answer: <letter>".'


def stated(chain: Chain) -> str:
    """The answer to score. A model may explain a marked answer straight after giving it."""
    answer = chain.answer or ""
    return answer if answer == (chain.reply or "").strip() else without_explanation(answer)


def score_answer(question: Question, chain: Chain) -> bool:
    return is_right(stated(chain), question.answers, question.choices)


@dataclass(frozen=True)
class Task:
    """A named set of questions."""

    name: str
    questions: Sequence[Question] = field(repr=False)
    _: KW_ONLY
    scorer: Callable[[Question, Chain], bool] = score_answer
    """By default: the right choice, the same value, or the same text."""
    measure: Callable[[Question, Chain], Mapping[str, float]] | None = None
    """More figures for each chain of images, which the report averages."""
    drawer: SymbolicDrawer | None = None
    """An exact drawer, where the questions state their picture."""


def sampled(task: Task, per_group: int | None, seed: int) -> list[Question]:
    """The questions group by group, each shuffled. A larger sample extends a smaller one."""
    if not isinstance(task, Task):
        raise TypeError(
            f"task must be a Task, not {type(task).__name__}: use load_questions(path), or "
            "Task(name, questions)."
        )
    if per_group is not None and per_group < 1:
        raise ValueError(f"sample must be at least 1, not {per_group}.")
    groups: dict[str, list[Question]] = defaultdict(list)
    for question in task.questions:
        groups[question.group].append(question)
    for name, questions in groups.items():
        random.Random(f"{seed} {name}").shuffle(questions)
    return [question for questions in groups.values() for question in questions[:per_group]]
