"""Text as words that match in spite of case, accents, ligatures, line breaks and misreadings."""

import re
import unicodedata
from collections.abc import Collection

from chainofimages._runtime.extras import needs

_ACCENTS = re.compile("[\u0300-\u036f\u00ad]")
_BROKEN_WORD = re.compile(r"(?:[\x02\ufffe]|-[ \t\r]*+\n)\s*+(?=[a-z])")
_ZERO_IN_A_WORD = re.compile(r"0(?<=[a-z]0)(?=[a-z])")
_ONE_IN_A_WORD = re.compile(r"1(?<=[a-z]1)(?=[a-z])")
_LETTER_IN_A_NUMBER = re.compile(r"[oli](?<=\d.)(?=\d)")
_AS_DIGITS = {"o": "0", "l": "1", "i": "1"}
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"  # written with no spaces, so each is a word
_WORD = re.compile(rf"\d++|[^\W\d_{_IDEOGRAPHS}]++|[{_IDEOGRAPHS}]")

_SHORTEST_MISREAD = 4  # A shorter word must match exactly, and so must a number.
_LEAST_LIKENESS = 0.75
_RUN_TOGETHER = 0.7  # the likeness of a word to a longer one that has it at one end


def folded(text: str) -> str:
    text = text.casefold()
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    text = _ONE_IN_A_WORD.sub("l", _ZERO_IN_A_WORD.sub("o", _BROKEN_WORD.sub("", text)))
    return _LETTER_IN_A_NUMBER.sub(lambda letter: _AS_DIGITS[letter[0]], text)


def words_in(text: str) -> list[str]:
    return _WORD.findall(folded(text))


def alike(word: str, vocabulary: Collection[str]) -> dict[str, float]:
    """The words of `vocabulary` that may be this one, each with its likeness up to 1."""
    with needs("documents"):
        from rapidfuzz import process
        from rapidfuzz.distance import OSA
    if word.isdigit() or len(word) < _SHORTEST_MISREAD:
        return {word: 1} if word in vocabulary else {}
    found = {
        other: _RUN_TOGETHER
        for other in vocabulary
        if other.startswith(word) or other.endswith(word)
    }
    close = process.extract(
        word, vocabulary, scorer=OSA.normalized_similarity, score_cutoff=_LEAST_LIKENESS, limit=None
    )
    # Squaring keeps a misreading well below the word itself.
    return found | {other: max(likeness**2, found.get(other, 0)) for other, likeness, _ in close}
