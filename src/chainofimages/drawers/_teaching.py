"""The conversation that teaches a transcript: a system's own, with a model that says just that."""

import re
from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

from chainofimages import ChainOfImages, ChainOfImagesError, DrawingError, Message
from chainofimages._runtime.backends import sight_of
from chainofimages._svg.scan import MARKER, MARKER_PATTERN, Scanner
from chainofimages.drawers._tuned import TunedDrawer

_COMMENT = re.compile(r"(?s)<!--\s*+(.*?)\s*-->")


class Teacher:
    """Says its turns in order."""

    def __init__(self, turns: Sequence[str], like: Any = None) -> None:
        self.left = list(turns)
        self.sight = sight_of(like)

    def chat(self, messages: Sequence[Message], /) -> str:
        if not self.left:
            raise ChainOfImagesError(
                f"Its last turn was not taken as the answer: {messages[-1].text}"
            )
        return self.left.pop(0)


def turns_of(transcript: str, *, images: bool = True) -> list[str]:
    """Before each picture, the comments and the whole drawing so far. Then the last comments."""
    if not images:
        return [_COMMENT.sub(r"\n\1\n", MARKER_PATTERN.sub("", transcript)).strip()]
    scanner = Scanner()
    turns = []
    for picture in (*scanner.feed(transcript), *scanner.finish()):
        if picture.warnings:
            raise DrawingError(picture.warnings[0])
        turns.append(f"{picture.words}\n{picture.xml}".strip())
    if not (last := scanner.take()[1]):
        raise ChainOfImagesError(f"The transcript has no answer after its last {MARKER}.")
    return [*turns, last]


def words_in(text: str) -> str:
    """The comments in one step's text."""
    return "\n".join(_COMMENT.findall(MARKER_PATTERN.sub("", text)))


def tuned(**settings: Any) -> ChainOfImages:
    """The system that serves a model which a recipe has tuned, but for that model."""
    return ChainOfImages(drawer=TunedDrawer(Teacher([]), **settings))


def conversation(
    system: ChainOfImages, question: str, turns: Sequence[str], **arguments: Any
) -> tuple[Message, ...]:
    """All that the model of `system` is sent and says, if it replies with `turns`."""
    *earlier, last = system.drawers
    if not is_dataclass(last) or "vlm" not in [field.name for field in fields(last)]:
        raise TypeError("The system's last drawer must be a VLM that draws for itself.")
    drawer: Any = last
    teacher = Teacher(turns, like=drawer.vlm)
    taught = replace(system, drawer=[*earlier, replace(drawer, vlm=teacher)], vlm=None)
    chain = taught.run(question, **arguments)
    for step in chain.steps:
        if step.faults or (step.is_blank and step is chain.steps[-1]):
            raise DrawingError(f"Its picture {step.number} is damaged. {step.warnings[0]}")
    if teacher.left or len(chain.steps) < len(turns) - 1:
        raise ChainOfImagesError(f"Not all of it could be drawn. {' '.join(chain.warnings)}")
    return chain.messages
