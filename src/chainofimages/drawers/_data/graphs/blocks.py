"""Items of one notation that follow each other, with nothing but punctuation between."""

import re
from collections.abc import Iterator

from chainofimages.drawers._data.found import Span

_BETWEEN = re.compile(r"(?:[\s,;.*•-]|\band\b|(?<=\n)\d++[.)] )*+")
_SENTENCE_END = re.compile(r"[.?!](?=\s)|\n(?=[^\n]*\S)")
_OPENING, _CLOSING = re.compile(r"[\[{]\s*+\Z"), re.compile(r",?\s*+[\]}]")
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


def span_of(block: Block, text: str) -> Span:
    """With the brackets of the list or the dictionary that holds it, if one does."""
    start = block[0].start()
    end = block[-1].end()
    opening = _OPENING.search(text, max(start - _LEAD_IN, 0), start)
    closing = _CLOSING.match(text, end)
    return (opening.start(), closing.end()) if opening and closing else (start, end)


def lead_in(text: str, start: int) -> str:
    """The words that introduce what is at `start`: its sentence so far, or the line above."""
    before = text[max(start - _LEAD_IN, 0) : start].rstrip(" \t\r\n[{*-")
    return _SENTENCE_END.split(before + " ")[-1]
