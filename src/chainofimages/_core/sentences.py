"""The sentences of a text."""

import re

# Quoted speech stays whole. A stop within a word, or after "U.S" or "Mr", ends nothing.
_SENTENCE = re.compile(
    r"""(?: "[^"\n]*+" | “[^“”\n]*+” | [^.!?？\n]
    | [.!?](?!\s|$) | (?<=[A-Z]\.[A-Z])\. | (?<=\b[DM][rs])\. )++ [.!?？]?""",
    re.VERBOSE,
)


def sentences_in(text: str) -> list[str]:
    return [sentence for found in _SENTENCE.findall(text) if (sentence := found.strip())]
