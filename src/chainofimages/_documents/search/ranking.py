"""Score pages with BM25, over the stems of their words and each pair of neighbouring stems.

Words match in spite of case, accents, ligatures, line breaks and misreadings."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from chainofimages._core import scope
from chainofimages._core.documents import Document
from chainofimages._core.memory_cache import MemoryCache
from chainofimages._core.text import sentences_in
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
_ASKED_WEIGHT = 2  # more, for the words of a sentence that asks than for those of an instruction
_MOST_TERMS = 500  # of a question, from its end
_TABLE_WEIGHT, _TABLE_SHARE = 0.6, 0.45  # more, for a page of which so many words are numbers
_SHORT_PAGE = 20  # words
_MOST_CHARACTERS = 64 * 2**20  # that are remembered
_SHORTEST_START = 5  # letters of a word that is misspelt only after its stem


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


class PageId(NamedTuple):
    image: int  # the number of its attachment
    page: int


class _Terms(NamedTuple):
    """One page's stems in order, with two spaces between, so that each is counted as a string."""

    spaced: str
    length: int
    numbers: int  # how many of the stems are numbers


class Scores(NamedTuple):
    of_page: dict[PageId, float]
    found_on: dict[PageId, frozenset[str]]  # which of the question's stems each page has
    stems: frozenset[str]  # of the question's sentences that ask, or else of all of it

    @property
    def missing(self) -> frozenset[str]:
        """The question's stems that are on no page."""
        return self.stems.difference(*self.found_on.values())


_typed: MemoryCache[list[_Terms]] = MemoryCache(
    _MOST_CHARACTERS, lambda pages: sum(len(page.spaced) + 100 for page in pages)
)


def score_pages(
    documents: Mapping[int, Document], question: str, shown: Iterable[PageId] = ()
) -> Scores:
    """The pages in `shown` are scored by what they show. Any other may match by hidden words."""
    stems = stems_of(query_terms(question))[-_MOST_TERMS:]
    asking = (part for part in sentences_in(question) if part.endswith(("?", "？")))
    asked = stems_of(query_terms(" ".join(asking)))[-_MOST_TERMS:] or stems
    pages: dict[PageId, _Terms] = {}
    for image, document in documents.items():
        typed = _typed_terms(document)
        pages |= {PageId(image, page): terms for page, terms in enumerate(typed, 1)}
        for page in document.recognised:
            pages[PageId(image, page)] = _fuzzy_terms(_shown_text(document, page), stems)
    for image, page in shown:
        if page not in documents[image].recognised:
            (pages[PageId(image, page)],) = _terms_of([_shown_text(documents[image], page)])
    return _scores(pages, [*stems, *asked], asked)


def corrected(documents: Mapping[int, Document], words: Sequence[str]) -> list[str]:
    """Each word or, if its stem is typed nowhere, the typed stem that is most like it."""
    pages = [page for document in documents.values() for page in _typed_terms(document)]
    stems = dict(zip(words, stems_of(words), strict=True))
    missing = [w for w in words if not any(f" {stems[w]} " in page.spaced for page in pages)]
    vocabulary = {stem for page in pages for stem in page.spaced.split()} if missing else set()
    nearest = {}
    for word in missing:
        starts = (word[:end] for end in range(_SHORTEST_START, len(word)))
        likenesses = {stem: 0.0 for stem in starts if stem in vocabulary}
        likenesses |= alike(word, vocabulary) | alike(stems[word], vocabulary)
        nearest[word] = max(sorted(likenesses), key=likenesses.__getitem__, default=word)
    return [nearest.get(word, word) for word in words]


def _typed_terms(document: Document) -> list[_Terms]:
    texts = tuple(text or "" for text in document.texts())
    return _typed.get(texts, lambda: _terms_of(texts))


def _shown_text(document: Document, page: int) -> str:
    return "\n".join(line.text for line in document.print_on(page).lines)


def _terms_of(texts: Sequence[str]) -> list[_Terms]:
    pages = [query_terms(text) for text in scope.checked(texts)]
    vocabulary = list(set().union(*pages))
    stem_of = dict(zip(vocabulary, stems_of(vocabulary), strict=True))
    return [_spaced(list(map(stem_of.__getitem__, words))) for words in pages]


def _spaced(stems: Sequence[str]) -> _Terms:
    spaced = f" {'  '.join(stems)} "
    return _Terms(spaced, len(stems), sum(spaced.count(f" {digit}") for digit in "0123456789"))


def stems_shown(document: Document, page: int) -> set[str]:
    return set(stems_of(query_terms(_shown_text(document, page))))


def _fuzzy_terms(text: str, sought: Sequence[str]) -> _Terms:
    """For a recognised page: a stem that may be a misreading of one that is sought becomes that."""
    stems = stems_of(query_terms(text))
    vocabulary = set(stems)
    meant = {
        misread: stem for stem in set(sought) - vocabulary for misread in alike(stem, vocabulary)
    }
    return _spaced([stem if stem in sought else meant.get(stem, stem) for stem in stems])


def _scores(pages: Mapping[PageId, _Terms], stems: Sequence[str], asked: Sequence[str]) -> Scores:
    singles, pairs = set(stems), set(pairwise(stems))
    counts: dict[PageId, Counter[str]] = {}
    for page, (spaced, *_) in scope.checked(pages.items()):
        own = Counter({stem: n for stem in singles if (n := spaced.count(f" {stem} "))})
        held = ("  ".join(pair) for pair in pairs if pair[0] in own and pair[1] in own)
        own.update({pair: n for pair in held if (n := spaced.count(f" {pair} "))})
        counts[page] = own
    lengths = [terms.length for terms in pages.values()]
    chief = {*asked, *map("  ".join, pairwise(asked))}
    of_page = dict(zip(pages, _bm25(list(counts.values()), lengths, chief), strict=True))
    if any(map(is_number, asked)):  # A question with a number in it is often about a table.
        for page, terms in pages.items():
            share = min(terms.numbers / (terms.length + _SHORT_PAGE) / _TABLE_SHARE, 1)
            of_page[page] *= 1 + _TABLE_WEIGHT * share
    found_on = {page: frozenset(asked).intersection(own) for page, own in counts.items()}
    return Scores(of_page, found_on, frozenset(asked))


def _bm25(counts: Sequence[Counter[str]], lengths: Sequence[int], chief: set[str]) -> list[float]:
    """Only the question's terms are indexed. One more term fills each page up to its length."""
    with needs("documents"):
        import bm25s
    numbers = {term: number for number, term in enumerate(sorted(set().union(*counts)), 1)}
    if not numbers:
        return [0.0] * len(counts)
    corpus = [
        [numbers[term] for term in own.elements()] + [0] * max(length - own.total(), 1)
        for own, length in zip(counts, lengths, strict=True)
    ]
    index = bm25s.BM25()
    index.index((corpus, {"": 0, **numbers}), show_progress=False)
    query = [*numbers, *sorted(chief & numbers.keys()) * _ASKED_WEIGHT]
    return list(index.get_scores(query).tolist())
