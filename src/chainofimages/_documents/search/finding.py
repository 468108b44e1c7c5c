"""Find a few words as they are printed, on the pages that show them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from chainofimages._core.documents import Document, Line
from chainofimages._documents import ocr
from chainofimages._documents.search import recognition
from chainofimages._documents.search.places import MOST_WORDS, Place, places_on
from chainofimages._documents.search.ranking import PageId, Scores, corrected, score_pages
from chainofimages._documents.search.words import is_number, query_terms, words_in

_LEAST_SHARE = 0.8  # of the letters sought, that a place must have
_RIVAL_SHARE = 0.8  # of the best place's likeness, that another needs in order to count
_VERBATIM = 1.1  # what the likeness is multiplied by, where the words are in the same order
_CHECKED, _MOST_CHECKED = 6, 16  # pages that are rendered; the latter while nothing is found
_EDGE_LINES = 4  # at a page's end and start, over which a phrase may run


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
        candidates = _candidates(documents, scores, words)
    found: list[Match] = []
    checked = 0
    while checked < min(len(candidates), _CHECKED if found else _MOST_CHECKED):
        found += _matches_on(documents, candidates[checked], words)
        checked += 1
    found = found or list(_over_a_page_end(documents, scores, words, only_page))
    if not found and (ocr.is_installed() or not any(any(d.texts()) for d in documents.values())):
        for page in _newly_read(documents, scores, candidates if only_page else None):
            found += _matches_on(documents, page, words)
            if any(_is_verbatim(words, match.place.text) for match in found):
                break
    least = _RIVAL_SHARE * max((match.likeness for match in found), default=0)
    found = sorted((match for match in found if match.likeness >= least), key=lambda m: -m.likeness)
    return Matches(found, candidates[checked:])


def _candidates(
    documents: Mapping[int, Document], scores: Scores, words: Sequence[str]
) -> list[PageId]:
    if not scores.stems:  # Such words are not ranked by, so the text itself is looked through.
        return [page for page in scores.of_page if _is_verbatim(words, _text_of(documents, page))]
    pages = [page for page, stems in scores.found_on.items() if _has_enough(scores.stems, stems)]
    return sorted(pages, key=lambda page: -scores.of_page[page])


def _text_of(documents: Mapping[int, Document], page: PageId) -> str:
    document = documents[page.image]
    if read := document.recognised.get(page.page):
        return " ".join(line.text for line in read.lines)
    return document.facts()[page.page - 1].text or ""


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


def _over_a_page_end(
    documents: Mapping[int, Document], scores: Scores, words: Sequence[str], only_page: int | None
) -> Iterator[Match]:
    """The match is the part on the first page. A footer and a header may lie between the parts."""
    ends = [
        page
        for page, stems in scores.found_on.items()
        if only_page in (None, page.page)
        and (following := scores.found_on.get(page._replace(page=page.page + 1))) is not None
        and scores.stems <= stems | following
        and scores.stems
    ]
    for page in ends[:_CHECKED]:
        document = documents[page.image]
        last = document.print_on(page.page).lines[-_EDGE_LINES:]
        first = document.print_on(page.page + 1).lines[:_EDGE_LINES]
        for line in last:
            if any(_runs_on(line, other, words) for other in first):
                yield Match(page, Place(line.region, line.text, {}, 1), 1)


def _runs_on(line: Line, other: Line, words: Sequence[str]) -> bool:
    return _is_verbatim(words, f"{line.text}\n{other.text}")


def _newly_read(
    documents: Mapping[int, Document], scores: Scores, only: Sequence[PageId] | None
) -> Iterator[PageId]:
    if only is None:
        yield from chain(
            recognition.read_scans(documents, scores), recognition.read_the_rest(documents, scores)
        )
    for page in only or ():
        documents[page.image].recognise(page.page, small_print=True)
        yield page
