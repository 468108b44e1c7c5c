"""A drawer that calls no model: the question's own words choose where to look closely."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from chainofimages import Canvas, Item, Narrated
from chainofimages._core.documents import Document, Line, Region
from chainofimages._core.values import CloseUp, Reply
from chainofimages._search.framing import PageLayout
from chainofimages._search.pages import can_recognise, unread_pages
from chainofimages._search.ranking import Place, places_beside, ranked_places
from chainofimages._search.words import words_in

_MOST_CLOSE_UPS, _MOST_BANDS = 4, 2
_RIVAL_PAGE, _RIVAL_PLACE = 0.9, 0.7  # of the best one's score, below which another is left out
_LEAST_NEW = 0.5  # the likeness from which a word that no close-up has shown earns one
_MOST_GROWTH = 2.3  # of a close-up's area, when it takes in a neighbour
_HEAD = 0.2  # the share of a page's lines, from the top, that can be its heading
_LONGEST_TEXT = 4000  # characters, of the words that go with one close-up
# These are rare in print such as a form's, and yet say nothing about where to look.
_FUNCTION_WORDS = """
    a about all also am an and answer any are as at be been beside briefly but by can could did do
    does for from give had has have how i if in into is it its many me much my next no not of on one
    or our please printed reply s say says shown so tell than that the their there these they this
    those to us was we were what when where whether which who whom whose why will with word would
    yes you your
"""
_PASSED_OVER = frozenset(_FUNCTION_WORDS.split())
_PAGE_NUMBER = re.compile(r"(?i)\b(?:page|p\.) ?(\d{1,5})\b")

_Page = tuple[int, int]  # an attachment's number, and a page of it


class _View(NamedTuple):
    image: int
    page: int
    region: Region
    with_words: bool = True


@dataclass(frozen=True, kw_only=True)
class SearchDrawer:
    """Shows the few places in the attachments that have the question's rarer words, the best first.

    A question may name a page by its number, or by words of its heading. Where nothing matches, it
    shows the print of the first pages in bands. A PDF needs the `documents` extra, and a scan or a
    photo the `ocr` extra.
    """

    keep_text: bool = True
    """Give the VLM the words that are printed in each close-up too."""

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        """Yield at most four close-ups."""
        documents = dict(enumerate(canvas.documents))
        if not documents:
            return
        words = [word for word in words_in(canvas.question) if word not in _PASSED_OVER]
        places = ranked_places(documents, words)
        unread = unread_pages(documents)
        if unread and not can_recognise(unread):
            yield Reply(
                "", warnings=(f"{len(unread):,} pages hold no text, and were not searched.",)
            )
        if named := _named_pages(canvas):
            views = _bands(canvas, named, unread)
        elif not places:
            views = _bands(canvas, _first_pages(canvas), unread)
        elif _names_a_page(places, canvas.documents):
            views = _under_the_heading(places, words, canvas)
        else:
            views = _best_views(places, canvas.documents)
        for image, page, region, with_words in views:
            lines = documents[image].lines(page) if self.keep_text and with_words else []
            yield Narrated(
                CloseUp(*region, image=image, page=page),
                "",
                words=_print_in(region, lines),
                caption=_caption(image, page, canvas.documents),
            )


def _caption(image: int, page: int, documents: Sequence[Document]) -> str:
    """It gives no coordinates, which would cost half as many tokens again as a small picture."""
    sources = []
    if len(documents) > 1:
        sources.append(f"attachment:{image}")
    if documents[image].page_count > 1:
        sources.append(f"page {page}")
    return f"a close-up of {', '.join(sources)}" if sources else "a close-up"


def _names_a_page(places: Sequence[Place], documents: Sequence[Document]) -> bool:
    """Whether the best place is a heading that tells its page from all the others."""
    best = places[0]
    if sum(document.page_count for document in documents) == 1:
        return False
    for place in places:
        is_elsewhere = (place.image, place.page) != (best.image, best.page)
        if is_elsewhere and place.page_score >= _RIVAL_PAGE * best.page_score:
            return False
    lines = documents[best.image].lines(best.page)
    above = sum(line.region.bottom <= best.region.top for line in lines)
    return above < _HEAD * len(lines)


def _under_the_heading(
    places: Sequence[Place], words: Sequence[str], canvas: Canvas
) -> list[_View]:
    """The heading has said which page. The question's other words say where on it."""
    heading = places[0]
    printed = {word for place in places for word in place.found}
    others = Counter(word for word in words if word in printed) - Counter(heading.found.keys())
    if not others:
        return _best_views(places, canvas.documents)
    lines = canvas.documents[heading.image].lines(heading.page)
    beside = places_beside(heading, lines, list(others.elements()))
    if not beside:
        return _bands(canvas, [(heading.image, heading.page)], unread=())
    views = _best_views(beside, canvas.documents)[: _MOST_CLOSE_UPS - 1]
    # A small model tends to answer with one of a heading's numbers. So the heading is shown only
    # if the question speaks of something that is not print, such as a logo, and without its words.
    is_shown = any(_holds(view.region, heading.region) for view in views)
    if not is_shown and not printed.issuperset(words):
        (view,) = _best_views([heading], canvas.documents)
        views.append(view._replace(with_words=False))
    return views


def _best_views(places: Sequence[Place], documents: Sequence[Document]) -> list[_View]:
    """After the best place come its rivals, and places on its page that have other words."""
    views: list[_View] = []
    layouts: dict[tuple[int, int], PageLayout] = {}
    shown_words: set[str] = set()
    for place in places:
        if len(views) == _MOST_CLOSE_UPS or place.page_score < _RIVAL_PAGE * places[0].page_score:
            break
        key, document = (place.image, place.page), documents[place.image]
        words = {word for word, likeness in place.found.items() if likeness >= _LEAST_NEW}
        is_shown = any(view[:2] == key and _holds(view.region, place.region) for view in views)
        if not is_shown and (place.score >= _RIVAL_PLACE * places[0].score or words - shown_words):
            if key not in layouts:
                layouts[key] = PageLayout(document, place.page, document.lines(place.page))
            _add(_View(*key, layouts[key].around(place.region)), views)
        shown_words |= words
    return views


def _add(view: _View, views: list[_View]) -> None:
    """A view that mostly repeats an earlier one widens that one instead."""
    for index, earlier in enumerate(views):
        both = Region.around([earlier.region, view.region])
        growth = both.width * both.height / (earlier.region.width * earlier.region.height)
        if earlier[:2] == view[:2] and growth <= _MOST_GROWTH:
            views[index] = earlier._replace(region=both)
            return
    views.append(view)


def _named_pages(canvas: Canvas) -> list[_Page]:
    numbers = dict.fromkeys(map(int, _PAGE_NUMBER.findall(canvas.question)))
    return [
        (image, page)
        for page in numbers
        for image, document in enumerate(canvas.documents)
        if document.page_count > 1 and 1 <= page <= document.page_count
    ]


def _first_pages(canvas: Canvas) -> list[_Page]:
    """Only of this question's attachments. The pictures of earlier ones are in the history."""
    return [
        (image, page)
        for image in range(canvas.earlier.images, len(canvas.documents))
        for page in range(1, min(canvas.documents[image].page_count, _MOST_CLOSE_UPS) + 1)
    ]


def _bands(canvas: Canvas, pages: Sequence[_Page], unread: Sequence[_Page]) -> list[_View]:
    pages = [page for page in pages if page not in unread or can_recognise(unread)]
    pages = pages[:_MOST_CLOSE_UPS]
    views = []
    for image, page in pages:
        document = canvas.documents[image]
        layout = PageLayout(document, page, document.lines(page))
        views += [
            _View(image, page, band)
            for band in layout.bands(min(_MOST_BANDS, _MOST_CLOSE_UPS // len(pages)))
        ]
    return views


def _holds(outer: Region, inner: Region) -> bool:
    """Whether the middle of `inner` is in it."""
    x, y = (inner.left + inner.right) / 2, (inner.top + inner.bottom) / 2
    return outer.left <= x <= outer.right and outer.top <= y <= outer.bottom


def _print_in(region: Region, lines: Sequence[Line]) -> str:
    """Lines that stand side by side, such as a label and its value, make one row."""
    rows: list[list[Line]] = []
    for line in (line for line in lines if _holds(region, line.region)):
        if rows and _holds(rows[-1][0].region._replace(left=0, right=1), line.region):
            rows[-1].append(line)
        else:
            rows.append([line])
    text = "\n".join(
        " ".join(line.text.strip() for line in sorted(row, key=lambda line: line.region.left))
        for row in rows
    )
    return f"It reads:\n{text[:_LONGEST_TEXT]}" if text else ""
