"""Text as models and people write it: its code fences and sentences, and how a terminal gets it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# A fence may open at the end of a sentence, and close at the end of its last line, or never.
_FENCE = re.compile(
    r"(?<!`)(?P<ticks>`{3,}+)[ \t]*+(?P<tag>[\w.+#-]*+)(?P<info>[^\n`]*+)\n"
    r"(?P<body>.*?)(?:(?P<end>(?P=ticks)`*+)|\Z)",
    re.DOTALL,
)
# Quoted speech stays whole. A stop within a word, or after "U.S" or "Mr", ends nothing.
_SENTENCE = re.compile(
    r"""(?: "[^"\n]*+" | “[^“”\n]*+” | [^.!?？\n]
    | [.!?](?!\s|$) | (?<=[A-Z]\.[A-Z])\. | (?<=\b[DM][rs])\. )++ [.!?？]?""",
    re.VERBOSE,
)


class Fence(NamedTuple):
    start: int
    end: int
    tag: str  # the word after the opening ticks, in lower case
    info: str  # the rest of that line
    body: str
    is_closed: bool


def fences_in(text: str) -> Iterator[Fence]:
    for match in _FENCE.finditer(text):
        tag, info, body = match.group("tag", "info", "body")
        yield Fence(*match.span(), tag.lower(), info, body, is_closed=bool(match["end"]))


def as_one_fence(text: str) -> Fence | None:
    """The fence that is all of `text`, if it is one."""
    text = text.strip()
    fence = next(fences_in(text), None)
    if fence and fence.is_closed and (fence.start, fence.end) == (0, len(text)):
        return fence
    return None


def blanked(text: str, fences: list[Fence]) -> str:
    """`text` with spaces in place of these fences, so that every position stays as it was."""
    parts, position = [], 0
    for fence in fences:
        parts += [text[position : fence.start], " " * (fence.end - fence.start)]
        position = fence.end
    return "".join(parts) + text[position:]


def sentences_in(text: str) -> list[str]:
    return [sentence for found in _SENTENCE.findall(text) if (sentence := found.strip())]


def printable(text: str) -> str:
    """No control character gets through."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())
