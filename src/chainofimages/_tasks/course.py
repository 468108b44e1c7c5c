"""What a task gives SyMLLM: examples to learn from, and optional help when it decodes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Example(NamedTuple):
    question: str
    transcript: str  # all of it, from the fixed prefix on
    place: str  # where it came from, for messages
    captions: tuple[str, ...] = ()  # a few words on what each picture shows, for `alignment`


@dataclass(frozen=True, kw_only=True)
class Course:
    prefix: str
    """The start of every transcript, which is given to the canvas and not learned."""
    examples: Callable[[Path | None, int], Iterator[Example]]
    """From the recipe's data file and seed."""
    draft: Callable[[str, str], str] | None = None
    """From the question and the text so far, a guess at all that follows its last marker."""
    review: Callable[[str, str], tuple[str, ...]] | None = None
    """From the question and the finished text, warnings. It never changes the text."""
    generated: bool = False
    """The examples never end, so a recipe must say how many it takes."""
    captioned: bool = False
    """The examples have captions."""
