"""Text as words that match in spite of case, accents, ligatures, line breaks and misreadings."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from chainofimages._runtime.extras import needs

_LOOSE_ACCENTS = re.compile("[¨´`¯¸ˆˇ˘˙˚˛˜˝\u00ad\u0640\u200b-\u200d]")  # as TeX sets them
_MARKS = re.compile(
    "[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\u0e31\u0e34-\u0e3a\u0e47-\u0e4e]"
)
_BROKEN_WORD = re.compile(r"(?:[\x02\ufffe]|[-‐][ \t\r]*+\n)\s*+(?=[^\W\d_])")
# A PDF often has the two letters of this Arabic ligature the wrong way round.
_LAM_ALEF = re.compile("[\u0644\u0627]{2,}")
_ZERO_IN_A_WORD = re.compile(r"0(?<=[a-z]0)(?=[a-z])")
_ONE_IN_A_WORD = re.compile(r"1(?<=[a-z]1)(?=[a-z])")
_LETTER_IN_A_NUMBER = re.compile(r"[oli](?<=\d.)(?=\d)")
_AS_DIGITS = {"o": "0", "l": "1", "i": "1"}
_NO_CENTS = re.compile(r"\.(?<=\d\.)00?(?![\d.]?\d)")
# In these scripts a space does not end a word, or a line may end in one. Each letter counts as one.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_WORD = re.compile(rf"[^\W\d_{_UNSPACED}]++|\d++(?:\.\d++)*+|[{_UNSPACED}]")
_SHORTEST_MISREAD = 4  # A shorter word must match exactly, and so must a number.
_LEAST_LIKENESS = 0.75
_RUN_TOGETHER = 0.7  # the likeness of a word to a longer one that has it at one end


def folded(text: str) -> str:
    text = _BROKEN_WORD.sub("", text.casefold())
    if not text.isascii():
        text = unicodedata.normalize("NFKD", _LOOSE_ACCENTS.sub("", text))
        text = unicodedata.normalize("NFC", _MARKS.sub("", text)).replace("ı", "i")
        text = _LAM_ALEF.sub(lambda letters: "".join(sorted(letters[0])), text)
    text = _ONE_IN_A_WORD.sub("l", _ZERO_IN_A_WORD.sub("o", text))
    return _NO_CENTS.sub("", _LETTER_IN_A_NUMBER.sub(lambda letter: _AS_DIGITS[letter[0]], text))


def words_in(text: str) -> list[str]:
    """A number such as 2.1 is one word."""
    return _WORD.findall(folded(text))


def is_number(word: str) -> bool:
    return word[0].isdigit()


def query_terms(text: str) -> list[str]:
    """Without those that any sentence has."""
    return [word for word in words_in(text) if word not in stop_words()]


@cache
def stop_words() -> frozenset[str]:
    with needs("documents"):
        from bm25s.stopwords import STOPWORDS_EN_PLUS
    return frozenset(STOPWORDS_EN_PLUS)


def stems_of(words: Sequence[str]) -> list[str]:
    with needs("documents"):
        import Stemmer
    stemmer: Any = Stemmer.Stemmer("english", 0)  # Threads cannot share one.
    return list(stemmer.stemWords(words))


def alike(word: str, vocabulary: Collection[str]) -> dict[str, float]:
    """The words of `vocabulary` that may be this one, each with its likeness up to 1."""
    with needs("documents"):
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

    if is_number(word) or len(word) < _SHORTEST_MISREAD:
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
