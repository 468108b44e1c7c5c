"""Order pages, and the places on them, by the words sought. Rarer words count for more."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from chainofimages._core.documents import Document, Line, Region
from chainofimages._search.pages import (
    Page,
    can_recognise,
    page_of,
    pages_with_text,
    recognised_pages,
    unread_pages,
)
from chainofimages._search.words import alike, words_in

MOST_WORDS = 64  # that are sought
_BEST_PAGES = 8  # whose lines are looked at
_IN_ORDER = 0.5  # of two words' weights, added where they follow each other as they do in the query
_SLACK = 3  # words that may stand between those sought, in one place
_NEXT_ROW = 2.5  # the most that it lies from a row, in heights of a line


class Place(NamedTuple):
    image: int
    page: int
    region: Region  # of the lines that hold the words
    text: str  # of those lines
    found: Mapping[str, float]  # the likeness of each sought word that is there
    score: float  # against other places on its page
    page_score: float  # of that page, against the other pages


def ranked_places(documents: Mapping[int, Document], words: Sequence[str]) -> list[Place]:
    """The best first. Pages that hold no text are recognised only if the others lack a word."""
    words = words[:MOST_WORDS]
    pages = pages_with_text(documents)
    has_them_all = any(page.words.issuperset(words) for page in pages)
    has_no_text = not any(page.words for page in pages)
    if not has_them_all and (has_no_text or can_recognise(unread_pages(documents))):
        pages += recognised_pages(documents)
    query = _Query(words, pages)
    scores = [query.score_of(page) for page in pages]
    best = sorted(range(len(pages)), key=lambda index: -scores[index])[:_BEST_PAGES]
    places = [
        place
        for index in best
        if scores[index]
        for place in query.places_on(
            pages[index], documents[pages[index].image].lines(pages[index].number), scores[index]
        )
    ]
    return sorted(places, key=lambda place: (-place.page_score, -place.score))


def places_beside(place: Place, lines: Sequence[Line], words: Sequence[str]) -> list[Place]:
    """Search only the page of `place`, whose lines these are. The best comes first."""
    page = page_of(place.image, place.page, lines)
    return list(_Query(words[:MOST_WORDS], [page]).places_on(page, lines, place.page_score))


class _Query:
    def __init__(self, words: Sequence[str], pages: Sequence[Page]) -> None:
        self._words = words
        self._pairs = set(pairwise(words))
        vocabulary = list(frozenset[str]().union(*(page.words for page in pages)))
        self._alike = {word: alike(word, vocabulary) for word in words}
        self._rarity = {
            word: _rarity(sum(not page.words.isdisjoint(forms) for page in pages), len(pages))
            for word, forms in self._alike.items()
        }

    def score_of(self, page: Page) -> float:
        score = 0.0
        for word, forms in self._alike.items():
            score += self._rarity[word] * max(
                map(forms.__getitem__, page.words & forms.keys()), default=0
            )
        for first, second in self._pairs:
            has_both = first in page.words and second in page.words  # which is quick to tell
            if has_both and f" {first} {second} " in page.spaced:
                score += _IN_ORDER * (self._rarity[first] + self._rarity[second])
        return 2 * score if f" {' '.join(self._words)} " in page.spaced else score

    def places_on(self, page: Page, lines: Sequence[Line], page_score: float) -> Iterator[Place]:
        """The best first, and no two on one line."""
        printed = list(_printed_words(lines))
        hits = [
            _Hit(position, word, forms[form], first, last)
            for position, (form, first, last) in enumerate(printed)
            for word, forms in self._alike.items()
            if form in forms
        ]
        counts = Counter(hit.word for hit in hits)
        weights = {word: _rarity(count, len(printed)) for word, count in counts.items()}
        runs = [self._run_from(hits, start, lines) for start in range(len(hits))]
        scored = sorted(
            ((self._score_of_run(run, weights), run) for run in runs), key=lambda entry: -entry[0]
        )
        taken: set[int] = set()
        for score, run in scored:
            numbers = range(run[0].first_line, run[-1].last_line + 1)
            if taken.isdisjoint(numbers):
                taken.update(numbers)
                own = lines[numbers.start : numbers.stop]
                found = {
                    hit.word: hit.likeness for hit in sorted(run, key=lambda hit: hit.likeness)
                }
                text = " ".join(line.text.strip() for line in own)
                yield Place(
                    page.image,
                    page.number,
                    Region.around(line.region for line in own),
                    text,
                    found,
                    score,
                    page_score,
                )

    def _run_from(self, hits: Sequence["_Hit"], start: int, lines: Sequence[Line]) -> list["_Hit"]:
        """The hits that follow closely, for as long as each brings something new."""
        run = [hits[start]]
        wanted = Counter(self._words)
        wanted[run[0].word] -= 1
        for hit in hits[start + 1 : start + 1 + 2 * len(self._words)]:
            is_near = _are_near(lines[run[-1].last_line].region, lines[hit.first_line].region)
            if hit.position - run[-1].position > _SLACK or not is_near:
                break
            if wanted[hit.word] > 0:
                wanted[hit.word] -= 1
                run.append(hit)
        return run

    def _score_of_run(self, run: Sequence["_Hit"], weights: Mapping[str, float]) -> float:
        score = sum(weights[hit.word] * hit.likeness for hit in run)
        for first, second in pairwise(run):
            if second.position - first.position <= 1 and (first.word, second.word) in self._pairs:
                score += _IN_ORDER * (weights[first.word] + weights[second.word])
        return score


class _Hit(NamedTuple):
    position: int  # among the page's words
    word: str  # as it is sought
    likeness: float
    first_line: int
    last_line: int


def _rarity(count: int, among: int) -> float:
    """The inverse document frequency of BM25, which stays above 0."""
    return math.log(1 + (max(among - count, 0) + 0.5) / (count + 0.5))


def _printed_words(lines: Sequence[Line]) -> Iterator[tuple[str, int, int]]:
    """Each word with its first and last line. One that a hyphen breaks comes whole and in parts."""
    by_line = [words_in(line.text) for line in lines]
    for number, words in enumerate(by_line):
        yield from ((word, number, number) for word in words)
        following = by_line[number + 1 : number + 2]
        if words and following and following[0] and lines[number].text.rstrip().endswith("-"):
            yield words[-1] + following[0][0], number, number + 1


def _are_near(one: Region, other: Region) -> bool:
    """Whether two lines are in one row or in the next, whichever way the print runs."""
    if one.height > one.width and abs(one.left - other.left) <= _NEXT_ROW * one.width:
        return True
    return abs(one.top - other.top) <= _NEXT_ROW * max(one.height, other.height)
