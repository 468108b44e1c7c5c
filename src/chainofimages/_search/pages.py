"""The pages that can be searched, and which words are on each."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from chainofimages._core.documents import Document, Line
from chainofimages._core.errors import DrawingError
from chainofimages._inputs.documents import ocr
from chainofimages._inputs.documents.pdf import Pdf
from chainofimages._inputs.documents.remembered import Remembered
from chainofimages._runtime import scope
from chainofimages._search.words import words_in

MAX_RECOGNISED = 200  # pages in one search, each of which takes seconds


class Page(NamedTuple):
    image: int  # the number of its attachment
    number: int
    words: frozenset[str]
    spaced: str  # its words in order, with a space on both sides of each


_words: Remembered[list[tuple[frozenset[str], str] | None]] = Remembered(most=16)


def is_searchable(document: Document) -> bool:
    return isinstance(document, Pdf) or ocr.is_installed()


def pages_with_text(documents: Mapping[int, Document]) -> list[Page]:
    pages = []
    for image, document in documents.items():
        texts = tuple(document.texts())
        read = _words.get(texts, partial(_read_all, texts))
        pages += [Page(image, number, *words) for number, words in enumerate(read, 1) if words]
    return pages


def unread_pages(documents: Mapping[int, Document]) -> list[tuple[int, int]]:
    """Those whose words need recognising, as the numbers of the attachment and of the page."""
    return [
        (image, number)
        for image, document in documents.items()
        for number, text in enumerate(document.texts(), 1)
        if text is None
    ]


def can_recognise(unread: Sequence[tuple[int, int]]) -> bool:
    return ocr.is_installed() and len(unread) <= MAX_RECOGNISED


def recognised_pages(documents: Mapping[int, Document]) -> Iterator[Page]:
    unread = unread_pages(documents)
    if len(unread) > MAX_RECOGNISED:
        raise DrawingError(
            f"{len(unread):,} pages hold no text, and at most {MAX_RECOGNISED} are recognised."
        )
    for image, number in unread:
        yield page_of(image, number, documents[image].lines(number))


def page_of(image: int, number: int, lines: Sequence[Line]) -> Page:
    return Page(image, number, *_read("\n".join(line.text for line in lines)))


def _read_all(texts: Sequence[str | None]) -> list[tuple[frozenset[str], str] | None]:
    return [None if text is None else _read(text) for text in scope.checked(texts)]


def _read(text: str) -> tuple[frozenset[str], str]:
    words = words_in(text)
    return frozenset(words), f" {' '.join(words)} "
