"""The places on one page where some words are printed together. Rarer words count for more."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from chainofimages._core.documents import Line, PagePrint, Region
from chainofimages._documents.search.words import alike, stems_of, words_in

MOST_WORDS = 64  # that are sought, from the end
_IN_ORDER = 0.5  # of two words' weights, added where they follow each other as they do in the query
_SAME_STEM = 0.8  # the likeness of two forms of one word
_SLACK = 3  # words that may stand between those sought, in one place
_NEXT_ROW = 2.5  # the most that it lies from a row, in heights of a line


class Place(NamedTuple):
    region: Region  # of the lines that hold the words
    text: str  # of those lines
    found: Mapping[str, float]  # the likeness of each sought word that is there
    score: float


class _Hit(NamedTuple):
    position: int  # among the page's words
    word: str  # as it is sought
    likeness: float
    first_line: int
    last_line: int


def places_on(page: PagePrint, words: Sequence[str]) -> list[Place]:
    """The best first, and no two on one line."""
    printed = list(_printed_words(page.lines))
    forms = _forms_of(set(words), list({form for form, _, _ in printed}))
    on_the_page = {word for meanings in forms.values() for word in meanings}
    words = [word for word in words if word in on_the_page][-MOST_WORDS:]
    hits = [
        _Hit(position, word, likeness, first, last)
        for position, (form, first, last) in enumerate(printed)
        for word, likeness in forms.get(form, {}).items()
        if word in words
    ]
    counts = Counter(hit.word for hit in hits)
    weights = {word: _rarity(count, len(printed)) for word, count in counts.items()}
    upright = [line.region.turned(page.rotate) for line in page.lines]
    pairs = set(pairwise(words))
    runs = (_run_from(hits, start, words, upright) for start in range(len(hits)))
    scored = sorted(((_score(run, weights, pairs), run) for run in runs), key=lambda x: -x[0])
    places = []
    taken: set[int] = set()
    for score, run in scored:
        numbers = range(run[0].first_line, run[-1].last_line + 1)
        if taken.isdisjoint(numbers):
            taken.update(numbers)
            own = page.lines[numbers.start : numbers.stop]
            found = {hit.word: hit.likeness for hit in sorted(run, key=lambda hit: hit.likeness)}
            region = Region.around(line.region for line in own)
            places.append(Place(region, " ".join(line.text for line in own), found, score))
    return places


def _forms_of(words: set[str], vocabulary: list[str]) -> dict[str, dict[str, float]]:
    """For each printed word, the sought ones that it may be, with their likeness."""
    with_stem: dict[str, list[str]] = {}
    for form, stem in zip(vocabulary, stems_of(vocabulary), strict=True):
        with_stem.setdefault(stem, []).append(form)
    forms: dict[str, dict[str, float]] = {}
    for word in sorted(words):
        likenesses = alike(word, vocabulary)
        for form in with_stem.get(stems_of([word])[0], ()):
            likenesses[form] = max(likenesses.get(form, 0), _SAME_STEM)
        for form, likeness in likenesses.items():
            forms.setdefault(form, {})[word] = likeness
    return forms


def _run_from(
    hits: Sequence[_Hit], start: int, words: Sequence[str], lines: Sequence[Region]
) -> list[_Hit]:
    """The hits that follow closely, for as long as each brings something new."""
    run = [hits[start]]
    wanted = Counter(words)
    wanted[run[0].word] -= 1
    for hit in hits[start + 1 : start + 1 + 2 * len(words)]:
        is_near = _are_near(lines[run[-1].last_line], lines[hit.first_line])
        if hit.position - run[-1].position > _SLACK or not is_near:
            break
        if wanted[hit.word] > 0:
            wanted[hit.word] -= 1
            run.append(hit)
    return run


def _score(run: Sequence[_Hit], weights: Mapping[str, float], pairs: set[tuple[str, str]]) -> float:
    score = sum(weights[hit.word] * hit.likeness for hit in run)
    for first, second in pairwise(run):
        if second.position - first.position <= 1 and (first.word, second.word) in pairs:
            score += _IN_ORDER * (weights[first.word] + weights[second.word])
    return score


def _rarity(count: int, among: int) -> float:
    """The inverse document frequency of BM25, which stays above 0."""
    return math.log(1 + (max(among - count, 0) + 0.5) / (count + 0.5))


def _printed_words(lines: Sequence[Line]) -> Iterator[tuple[str, int, int]]:
    """Each word with its first and last line. One that a hyphen breaks comes whole and in parts."""
    by_line = [words_in(line.text) for line in lines]
    for number, words in enumerate(by_line):
        yield from ((word, number, number) for word in words)
        following = by_line[number + 1 : number + 2]
        if (
            words
            and following
            and following[0]
            and lines[number].text.rstrip().endswith(("-", "‐", "\u00ad"))
        ):
            yield words[-1] + following[0][0], number, number + 1


def _are_near(one: Region, other: Region) -> bool:
    """Whether two lines are in one row or in the next, whichever way the print runs."""
    if one.height > one.width and abs(one.left - other.left) <= _NEXT_ROW * one.width:
        return True
    return abs(one.top - other.top) <= _NEXT_ROW * max(one.height, other.height)
