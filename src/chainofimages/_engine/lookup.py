"""Find on a canvas what a request names. Each error tells a model what there is instead."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from chainofimages._core.documents import Document, Region
from chainofimages._core.errors import DrawingError
from chainofimages._core.messages import label_of
from chainofimages._core.protocols import Language
from chainofimages._core.storage.migration import drawing_of_close_up
from chainofimages._core.values import Step
from chainofimages._documents.search.recognition import is_searchable
from chainofimages._documents.search.words import words_in
from chainofimages._engine.canvas import Canvas
from chainofimages._runtime.extras import MissingExtraError


def step_at(canvas: Canvas, index: int) -> Step:
    steps = canvas.steps.by_index
    if index not in steps:
        known = f"{min(steps) + 1} to {max(steps) + 1}" if steps else "none yet"
        raise DrawingError(f"There is no such picture. The pictures are: {known}.")
    return steps[index]


def document_at(canvas: Canvas, number: int, page: int | None = None) -> Document:
    documents = canvas.documents.by_index
    if number not in documents:
        known = ", ".join(f"attachment:{each}" for each in documents) or "none"
        raise DrawingError(f"There is no attachment:{number}. There are: {known}.")
    count = documents[number].page_count
    if page is not None and not 1 <= page <= count:
        raise DrawingError(f"attachment:{number} has no page {page}. Its pages are 1 to {count}.")
    return documents[number]


def language_named(canvas: Canvas, name: str) -> Language | None:
    return next((each for each in canvas.languages if each.name.lower() == name.lower()), None)


def latest_whole(canvas: Canvas, *, drawn: bool = False) -> int | None:
    """The latest step that is no close-up, or with `drawn` the latest such drawing."""
    for index in reversed(canvas.steps.by_index):
        step = canvas.steps[index]
        if step.drawing is not None if drawn else step.region is None:
            return index
    return None


def whole_of(canvas: Canvas, index: int) -> int | None:
    """The step that step `index` shows or is a close-up of. `None` if it is of an image."""
    if step_at(canvas, index).region is None:
        return index
    return drawing_of_close_up(canvas.steps, index)


def has_pages(canvas: Canvas) -> bool:
    return canvas.can_open_files or any(document.page_count > 1 for document in canvas.documents)


def size_as_seen(canvas: Canvas, number: int, page: int | None) -> tuple[int, int]:
    """Of an attached image, or of a close-up of one whole page."""
    document = document_at(canvas, number, page)
    if page is None or document.page_count == 1:
        return canvas.attachment_sight.size_of(document.overview)
    return canvas.picture_sight.size_of(document.render(page, Region(), 1))


def describe_images(canvas: Canvas, first: int = 0) -> str:
    """Their sizes, as the model sees them."""
    return " ".join(
        "{} is {} × {} pixels.".format(
            label_of(number, document.overview), *size_as_seen(canvas, number, None)
        )
        for number, document in canvas.documents.by_index.items()
        if number >= first and document.page_count == 1
    )


def can_search(canvas: Canvas) -> bool:
    return canvas.can_open_files or any(map(is_searchable, canvas.documents))


@contextmanager
def searching(
    canvas: Canvas, text: str, image: int | None, page: int | None = None
) -> Iterator[Mapping[int, Document]]:
    """The attachments to look through. If that needs a missing extra, the model is told to zoom."""
    if not canvas.documents or not words_in(text):
        raise DrawingError("A search needs some words, and an attached image or document.")
    documents: Mapping[int, Document] = canvas.documents.by_index
    if image is not None:
        documents = {image: document_at(canvas, image)}
    document_at(canvas, max(documents, key=lambda number: documents[number].page_count), page)
    try:
        yield documents
    except MissingExtraError as error:
        raise DrawingError(
            f"The words in a picture cannot be searched here, so zoom instead. {error}"
        ) from error
