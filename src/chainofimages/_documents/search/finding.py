"""Find words as they are printed: the places on one page, and the pages that show them."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from chainofimages._core.documents import Document, Line, PagePrint, Region
from chainofimages._documents import ocr
from chainofimages._documents.search import page_choice
from chainofimages._documents.search.ranking import (
    PageId,
    Scores,
    alike,
    corrected,
    is_number,
    query_terms,
    score_pages,
    words_in,
)

MOST_WORDS = 64  # that are sought, from the end
_SLACK = 3  # words that may stand between those sought, in one place
_LEAST_SHARE = 0.8  # of the letters sought, that a place must have
_RIVAL_SHARE = 0.8  # of the best place's likeness, that another needs in order to count
_VERBATIM = 1.1  # what the likeness is multiplied by, where the words are in the same order
_CHECKED, _MOST_CHECKED = 6, 16  # pages that are rendered; the latter while nothing is found
_HYPHENS = ("-", "‐", "\u00ad")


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
    vocabulary = list({form for form, _, _ in printed})
    forms = {word: found for word in words if (found := alike(word, vocabulary))}
    words = [word for word in words if word in forms][-MOST_WORDS:]
    hits = [
        _Hit(position, word, forms[word][form], first, last)
        for position, (form, first, last) in enumerate(printed)
        for word in dict.fromkeys(words)
        if form in forms[word]
    ]
    runs = [_run_from(hits, start, words) for start in range(len(hits))]
    runs.sort(key=lambda run: run[-1].last_line - run[0].first_line)  # to settle a tie
    scored = sorted(((sum(hit.likeness for hit in run), run) for run in runs), key=lambda x: -x[0])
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


def _run_from(hits: Sequence[_Hit], start: int, words: Sequence[str]) -> list[_Hit]:
    """The hits that follow closely, for as long as each brings something new."""
    run = [hits[start]]
    wanted = Counter(words)
    wanted[run[0].word] -= 1
    for hit in hits[start + 1 : start + 1 + 2 * len(words)]:
        if hit.position - run[-1].position > _SLACK:
            break
        if wanted[hit.word] > 0:
            wanted[hit.word] -= 1
            run.append(hit)
    return run


def _printed_words(lines: Sequence[Line]) -> Iterator[tuple[str, int, int]]:
    """Each word with its first and last line. One that a hyphen breaks comes whole and in parts."""
    by_line = [words_in(line.text) for line in lines]
    for number, words in enumerate(by_line):
        yield from ((word, number, number) for word in words)
        following = by_line[number + 1] if number + 1 < len(lines) else []
        if words and following and lines[number].text.rstrip().endswith(_HYPHENS):
            yield words[-1] + following[0], number, number + 1


class Match(NamedTuple):
    page: PageId
    place: Place
    likeness: float


class Matches(NamedTuple):
    found: list[Match]  # the best first
    unchecked: list[PageId]  # They may match.


def find(documents: Mapping[int, Document], text: str, only_page: int | None = None) -> Matches:
    words = words_in(text)[-MOST_WORDS:]
    sought = " ".join(corrected(documents, query_terms(text)))
    scores = score_pages(documents, sought)
    if only_page:
        candidates = [page for page in scores.of_page if page.page == only_page]
    else:
        pages = (page for page, own in scores.found_on.items() if _has_enough(scores.stems, own))
        candidates = sorted(pages, key=lambda page: -scores.of_page[page])
    found: list[Match] = []
    checked = 0
    while checked < min(len(candidates), _CHECKED if found else _MOST_CHECKED):
        found += _matches_on(documents, candidates[checked], words)
        checked += 1
    if not found and (ocr.is_installed() or not any(any(d.texts()) for d in documents.values())):
        for page in _newly_read(documents, scores, candidates if only_page else None):
            found += _matches_on(documents, page, words)
            if any(_is_verbatim(words, match.place.text) for match in found):
                break
    least = _RIVAL_SHARE * max((match.likeness for match in found), default=0)
    found = sorted((match for match in found if match.likeness >= least), key=lambda m: -m.likeness)
    return Matches(found, candidates[checked:])


def _has_enough(sought: Collection[str], found: Collection[str]) -> bool:
    """Another number is no misreading, so every one must be there."""
    missing = [word for word in sought if word not in found]
    allowed = (1 - _LEAST_SHARE) * sum(map(len, sought))
    return sum(map(len, missing)) <= allowed and not any(map(is_number, missing))


def _is_verbatim(words: Sequence[str], text: str) -> bool:
    return f" {' '.join(words)} " in f" {' '.join(words_in(text))} "


def _matches_on(
    documents: Mapping[int, Document], page: PageId, words: Sequence[str]
) -> list[Match]:
    return [
        Match(
            page,
            place,
            sum(place.found.values()) * (_VERBATIM if _is_verbatim(words, place.text) else 1),
        )
        for place in places_on(documents[page.image].print_on(page.page), words)
        if _has_enough(words, place.found)
    ]


def _newly_read(
    documents: Mapping[int, Document], scores: Scores, only: Sequence[PageId] | None
) -> Iterator[PageId]:
    if only is None:
        yield from chain(
            page_choice.read_scans(documents, scores), page_choice.read_the_rest(documents, scores)
        )
    for page in only or ():
        documents[page.image].recognise(page.page, small_print=True)
        yield page
