"""Items of one notation that follow each other, with nothing but punctuation between."""

import re
from collections.abc import Iterator

_BETWEEN = re.compile(r"(?:[\s,;.*•-]|\band\b|(?<=\n)\d++[.)] )*+")
_SENTENCE_END = re.compile(r"[.?!](?=\s)|\n(?=[^\n]*\S)")
_LEAD_IN = 200  # characters

Block = list[re.Match[str]]


def blocks_of(item: re.Pattern[str], text: str) -> Iterator[Block]:
    block: Block = []
    for match in item.finditer(text):
        if block and not _BETWEEN.fullmatch(text, block[-1].end(), match.start()):
            yield block
            block = []
        block.append(match)
    if block:
        yield block


def lead_in(text: str, start: int) -> str:
    """The words that introduce what is at `start`: its sentence so far, or the line above."""
    return _SENTENCE_END.split(text[max(start - _LEAD_IN, 0) : start].rstrip(" \t\r\n[{*-") + " ")[
        -1
    ]
