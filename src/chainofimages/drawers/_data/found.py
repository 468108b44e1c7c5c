"""What a finder gives."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Span = tuple[int, int]
TAKEN = "\0"  # stands for text that is code, or that another finder has taken
CHOICE = re.compile(r"(?m)^[ \t]*+(?:\([A-J]\)|[A-J][.)]) \S++(?: \S++)*+[ \t\r]*+$")


class FigureSource(NamedTuple):
    text: str
    language: str  # the name of a bundled language, or "svg"
    caption: str = ""  # what it shows, where a reader could mistake that


class FigurePlan(NamedTuple):
    sources: Sequence[FigureSource] = ()
    left_out: Sequence[str] = ()  # whatever they do not show
    refusal: str = ""  # why there is nothing to draw
    is_asked_for: bool = True  # Otherwise it is an overview, since the question names no column.


class Found(NamedTuple):
    spans: Sequence[Span]
    what: str  # a short description, which can stand in the data's place
    plan: FigurePlan


def masked(text: str, spans: Iterable[Span]) -> str:
    """With the spans taken, and every place and line where it was."""
    parts, position = [], 0
    for start, end in sorted(spans):
        start = max(start, position)
        parts += [text[position:start], re.sub(r"[^\n]", TAKEN, text[start:end])]
        position = max(end, position)
    return "".join(parts) + text[position:]


def lines_of(text: str) -> list[tuple[int, str]]:
    """Each line after its start."""
    return [(match.start(), match[0]) for match in re.finditer(r"(?m)^.*$", text)]


def label_before(text: str, position: int) -> str:
    """The name in `Sales: 1, 2, 3`, or on the line above."""
    before = text[max(position - 80, 0) : position]
    match = re.search(
        r"(?:^|[\n.;:\0]|\],?)[-*\s]*+([^\W\d][^\n.;:\0=]{0,40}?)[\s*]*+[:=][\s*\[(`]*+\Z", before
    )
    return match[1] if match else ""


def is_ink(text: str) -> bool:
    """Whether its numbers are all made of one digit, as in lettering built from 8s."""
    return len(set(re.findall(r"\d", text))) == 1 and bool(re.search(r"(\d)\1", text))
