"""Where to spend OCR, which is slow: on the likeliest pages first, and within a bound."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from chainofimages._core.documents import Document, PageFacts
from chainofimages._documents import ocr
from chainofimages._documents.pdf import Pdf
from chainofimages._documents.search.ranking import PageId, Scores, stop_words, words_in

MOST_SCANS = 48  # in one search
_MOST_WITH_PICTURES, _MOST_WITH_SMALL_PRINT = 6, 2
_SOUND_SAMPLES = 2  # pages whose text is what they show, after which the others are trusted
_MOST_NAMED = 6  # pages in one sentence
_LEAST_PICTURE = 0.02  # of a page
_GLANCE = 600  # characters of a page, by which it may look garbled


def is_searchable(document: Document) -> bool:
    return isinstance(document, Pdf) or ocr.is_installed()


def _unread(documents: Mapping[int, Document]) -> dict[PageId, PageFacts]:
    return {
        PageId(image, page): facts
        for image, document in documents.items()
        for page, facts in enumerate(document.facts(), 1)
        if page not in document.recognised
    }


def unread_scans(documents: Mapping[int, Document]) -> list[PageId]:
    return [page for page, facts in _unread(documents).items() if facts.is_scan]


def _likeliest_first(pages: Sequence[PageId], scores: Scores) -> list[PageId]:
    """By the typed words on each, and on the pages beside it."""

    def likelihood(page: PageId) -> float:
        near = (page._replace(page=page.page + step) for step in (-1, 0, 0, 1))
        return sum(scores.of_page.get(other, 0) for other in near)

    return sorted(pages, key=likelihood, reverse=True)


def read_scans(
    documents: Mapping[int, Document], scores: Scores, most: int = MOST_SCANS
) -> Iterator[PageId]:
    """Yields each page once it has been recognised, so that the caller may stop."""
    for image, page in _likeliest_first(unread_scans(documents), scores)[:most]:
        documents[image].recognise(page)
        yield PageId(image, page)


def read_the_rest(documents: Mapping[int, Document], scores: Scores) -> Iterator[PageId]:
    """Print that is neither typed nor in a scan's plain sight: garbled, pasted in, or small."""
    for page in islice(_garbled(documents), MOST_SCANS):
        documents[page.image].recognise(page.page)
        yield page
    unread = _unread(documents)
    with_pictures = sorted(pages_with_pictures(documents), key=lambda p: -unread[p].picture_share)
    for page in _likeliest_first(with_pictures, scores)[:_MOST_WITH_PICTURES]:
        documents[page.image].recognise(page.page)
        yield page
    large = [
        PageId(image, number)
        for image, document in documents.items()
        for number, read in document.recognised.items()
        if read.has_small_print_left and not read.is_unreadable
    ]
    for page in _likeliest_first(large, scores)[:_MOST_WITH_SMALL_PRINT]:
        documents[page.image].recognise(page.page, small_print=True)
        yield page


def pages_with_pictures(documents: Mapping[int, Document]) -> list[PageId]:
    """Those that are typed, and whose pictures have not been read."""
    return [
        page
        for page, facts in _unread(documents).items()
        if facts.picture_share >= _LEAST_PICTURE and not facts.is_scan
    ]


def _garbled(documents: Mapping[int, Document]) -> Iterator[PageId]:
    """The pages that look least like prose are tried first."""
    texts = {page: facts.text for page, facts in _unread(documents).items() if facts.text}
    sound = 0
    for page in sorted(texts, key=lambda page: _share_of_stop_words(texts[page])):
        if documents[page.image].is_garbled(page.page):
            yield page
        elif (sound := sound + 1) == _SOUND_SAMPLES:
            return


def _share_of_stop_words(text: str) -> float:
    words = [word for word in words_in(text[:_GLANCE]) if len(word) > 2 and word.isalpha()]
    return sum(word in stop_words() for word in words) / len(words) if words else 1


def what_was_not_read(documents: Mapping[int, Document], *, with_pictures: bool) -> Iterator[str]:
    """Sentences for a model. `with_pictures` if the words that were sought may be in those."""
    if scans := unread_scans(documents):
        yield f"{pages_in_words(scans, documents)}: scans or pictures, which were not searched."
    if with_pictures and (pages := pages_with_pictures(documents)):
        yield f"{pages_in_words(pages, documents)}: the pictures on these were not searched."
    if unreadable := unreadable_pages(documents):
        yield cannot_read(unreadable, documents)


def unreadable_pages(documents: Mapping[int, Document]) -> list[PageId]:
    return [
        PageId(image, page)
        for image, document in documents.items()
        for page, read in document.recognised.items()
        if read.is_unreadable and not read.lines
    ]


def cannot_read(pages: Sequence[PageId], documents: Mapping[int, Document]) -> str:
    return (
        f"OCR cannot read the script of {pages_in_words(pages, documents).lower()}, so its words "
        "were not searched and are not given. A PDF with a text layer works in any script."
    )


def pages_in_words(pages: Sequence[PageId], documents: Mapping[int, Document]) -> str:
    """Such as "Page 2, page 5", or "40 pages"."""
    if len(pages) > _MOST_NAMED:
        return f"{len(pages):,} pages"
    text = ", ".join(name_of(page, documents) for page in pages)
    return text[0].upper() + text[1:]


def name_of(page: PageId, documents: Mapping[int, Document]) -> str:
    if documents[page.image].page_count == 1:
        return f"attachment:{page.image}"
    return (
        f"attachment:{page.image} page {page.page}" if len(documents) > 1 else f"page {page.page}"
    )
