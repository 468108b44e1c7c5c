"""What a bundled task gives SyMLLM: examples to learn from, and help and checks when it decodes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

from chainofimages._core.values import NoAnswer

DECLINED = "<!--Declined-->"  # the whole transcript, for a question of another kind


class Turn(NamedTuple):
    """One turn that is taught by itself."""

    cue: str
    text: str  # what the model is to write


class Lesson(NamedTuple):
    """Turns that all see the same picture."""

    drawing: str
    turns: Sequence[Turn]


class Drill(NamedTuple):
    """One more turn to teach, beside those of a transcript."""

    cue: str
    caption: str  # of the picture that the turn sees
    text: str  # what the model is to write


class Example(NamedTuple):
    question: str
    transcript: str  # all of it, from the fixed prefix on
    place: str  # where it came from, for messages
    captions: tuple[str, ...] = ()  # what each picture shows, in few words
    cues: Sequence[str] = ()  # with `memory`, what each turn is told, if not a line of the question
    repeats: Sequence[int] = ()  # with `memory`, how often each turn is taught in an epoch
    drills: Sequence[Drill] = ()  # taught only if the encoder can work from captions
    declined: Sequence[str] = ()  # more questions, which the model learns to decline
    # With `memory` and an encoder, a lesson that this makes is taught in the transcript's place.
    lesson: Callable[[Random], Lesson] | None = None


@dataclass(frozen=True, kw_only=True)
class TranscriptTask:
    """What the key `task` of a recipe or a checkpoint stands for."""

    prefix: str
    """The start of every transcript, which is given to the canvas and not learned."""
    examples: Callable[[Path | None, int], Iterator[Example]]
    """Makes the examples, from the recipe's data file and seed."""
    draft: Callable[[str, str], str] | None = None
    """From the question and the text so far, a guess at all that follows its last marker."""
    review: Callable[[str, str], NoAnswer | None] | None = None
    """From the question and the finished text, a reason to withhold the answer, if there is one."""
    cues: Callable[[str], list[str]] | None = None
    """For a task that is taught with `memory`: from the question, what each turn is told."""
    declining: str = ""
    """What it means when the model declines, if not that the question is of another kind."""
    words: Sequence[str] = ()
    """What a language model that is trained from scratch reads and writes as single tokens."""
    encoder: str = "encoder"
    """The module, in the task's folder, of the `Encoder` that has this task's name."""
    generated: bool = False
    """The examples never end, so a recipe must say how many it takes."""
    captioned: bool = False
    """The examples have captions that `alignment` can spell."""
