"""What a task gives SyMLLM: examples to learn from, and optional help when it decodes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

DECLINED = "<!--Declined-->"  # the whole transcript, for a question of another kind


class Example(NamedTuple):
    question: str
    transcript: str  # all of it, from the fixed prefix on
    place: str  # where it came from, for messages
    captions: tuple[str, ...] = ()  # what each picture shows, in few words
    cues: Sequence[str] = ()  # with `memory`, if they are not the question's lines
    repeats: Sequence[int] = ()  # with `memory`, how often each turn is taught in an epoch
    # More turns to teach, each a cue, a picture's caption and the text, if nothing need be drawn.
    drills: Sequence[tuple[str, str, str]] = ()
    declined: Sequence[str] = ()  # more questions, which the model learns to decline


@dataclass(frozen=True, kw_only=True)
class TranscriptTask:
    prefix: str
    """The start of every transcript, which is given to the canvas and not learned."""
    examples: Callable[[Path | None, int], Iterator[Example]]
    """From the recipe's data file and seed."""
    draft: Callable[[str, str], str] | None = None
    """From the question and the text so far, a guess at all that follows its last marker."""
    review: Callable[[str, str], tuple[str, ...]] | None = None
    """From the question and the finished text, warnings. It never changes the text."""
    cues: Callable[[str], list[str]] | None = None
    """For a task that is taught with `memory`: from the question, what each turn is told."""
    words: Sequence[str] = ()
    """What a base that is trained from scratch reads and writes as single tokens."""
    encoder: str = "encoder"
    """The module, in the task's folder, of the `Encoder` that has this course's name."""
    generated: bool = False
    """The examples never end, so a recipe must say how many it takes."""
    captioned: bool = False
    """The examples have captions that `alignment` can spell."""
