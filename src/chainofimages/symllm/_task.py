"""What a task gives SyMLLM: examples to learn from, and help and checks when it decodes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

from chainofimages import ChainOfImagesError, NoAnswer
from chainofimages._engine import bundled
from chainofimages._runtime import user_files

DECLINED = "<!--Declined-->"  # the whole transcript, for a question of another kind


class Turn(NamedTuple):
    """What the model is told, and what it is to write. It is taught by itself."""

    cue: str
    text: str


@dataclass(frozen=True)
class Lesson:
    """Turns that all see the same picture, or none."""

    turns: Sequence[Turn]
    _: KW_ONLY
    drawing: str = ""
    """The picture, as SVG."""
    caption: str = ""
    """Instead, for an encoder that has `described(captions)`, what the picture shows."""


@dataclass(frozen=True)
class Example:
    """One question, and all that the model should write for it from the fixed prefix on."""

    question: str
    transcript: str
    place: str = ""
    """Where it came from, for messages."""
    _: KW_ONLY
    captions: Sequence[str] = ()
    """What each picture shows, in few words, for `alignment` or an encoder's `described`."""
    lessons: Sequence[Lesson] = ()
    """Those with a picture are taught in the transcript's place, and the others beside it."""
    new_lesson: Callable[[Random], Lesson] | None = None
    """Instead, it makes a new lesson with a `drawing` whenever this example's turn comes."""


@dataclass(frozen=True, kw_only=True)
class TranscriptTask:
    """What a recipe's `task` names."""

    examples: Callable[[Path | None, int], Iterator[Example]]
    """Makes the examples, from the recipe's `data` and `seed`."""
    prefix: str = ""
    """The start of every transcript, which is given to the canvas and not learned."""
    restate: Callable[[str], str] | None = None
    """From a question, the same in the wording that the model was trained on."""
    draft: Callable[[str, str], str] | None = None
    """From the question and the text so far, a guess at all that follows its last marker."""
    review: Callable[[str, str], NoAnswer | None] | None = None
    """From the question and the finished text, a reason to withhold the answer, if there is one."""
    cues: Callable[[str], list[str]] | None = None
    """With `memory`: from the question, what each turn is told. By default, each of its lines."""
    declining: str = ""
    """What it means when the model declines, if not that the question is of another kind."""
    words: Sequence[str] = ()
    """What a language model that is trained from scratch reads and writes as single tokens."""
    generated: bool = False
    """The examples never end, so a recipe must say how many it takes."""

    @property
    def helps_decoding(self) -> bool:
        """Whether a model that was trained on it needs it in order to answer."""
        return bool(self.restate or self.review or self.cues)


def task_named(name: str) -> TranscriptTask:
    """A bundled task's name is short for its `module:name`."""
    task = bundled.TASKS[name].load() if name in bundled.TASKS else user_files.resolve(name)
    if not isinstance(task, TranscriptTask):
        raise ChainOfImagesError(f"{name} is a {type(task).__name__}, not a TranscriptTask.")
    return task
