"""Find on a canvas what a request names. Each error tells a model what there is instead."""

import math
from dataclasses import replace

from chainofimages._core.documents import Document, Region
from chainofimages._core.errors import DrawingError
from chainofimages._core.messages import label_of
from chainofimages._core.protocols import Language
from chainofimages._core.storage.migration import drawing_of_close_up
from chainofimages._core.values import CloseUp, Step
from chainofimages._engine.canvas import Canvas
from chainofimages._svg.limits import MIN_CLOSE_UP

WHOLE = CloseUp(0, 0, 1, 1)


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


def region_of(close_up: CloseUp) -> Region:
    return Region(close_up.left, close_up.top, close_up.right, close_up.bottom)


def with_target(asked: CloseUp, canvas: Canvas) -> CloseUp:
    """One that names no picture is of whatever was seen whole last."""
    if asked.step is not None and asked.image is not None:
        raise DrawingError("A close-up is of a picture or of an attached image, not of both.")
    if asked.step is not None:
        return asked
    if asked.image is not None:
        return _with_page(asked, asked.image, canvas)
    latest = latest_whole(canvas)
    documents = canvas.documents.by_index
    newest = [number for number in documents if number >= canvas.earlier.images]
    attached_at = canvas.earlier.steps if newest else 0
    if latest is not None and latest >= attached_at and asked.page is None:
        return replace(asked, step=latest)
    numbers = newest or list(documents)
    if asked.page is not None:
        with_pages = [n for n, document in documents.items() if document.page_count > 1]
        newest_with_pages = [n for n in with_pages if n in numbers]
        numbers = newest_with_pages or with_pages or numbers
    if len(numbers) == 1:
        return _with_page(asked, numbers[0], canvas)
    if numbers:
        raise DrawingError("Say which image the close-up is of, as in attachment:0.")
    raise DrawingError("A close-up needs a drawing, and there is none yet.")


def _with_page(asked: CloseUp, number: int, canvas: Canvas) -> CloseUp:
    document = document_at(canvas, number, asked.page)
    if asked.page is None and document.page_count > 1:
        raise DrawingError(
            f"attachment:{number} has {document.page_count:,} pages. Say which page."
        )
    is_paged = document.file is not None and document.file.has_pages
    return replace(asked, image=number, page=(asked.page or 1) if is_paged else None)


def of_a_whole_picture(asked: CloseUp, canvas: Canvas) -> CloseUp:
    """The same region, though it may have been asked for in a close-up."""
    asked = with_target(asked, canvas)
    inner = region_of(asked)
    if not all(0 <= side <= 1 for side in inner) or min(inner.width, inner.height) <= 0:
        raise _no_region(inner)
    if not math.isfinite(asked.rotate):
        raise DrawingError("rotate must be a number of degrees.")
    outer = replace(WHOLE, image=asked.image, page=asked.page)
    if asked.step is not None:
        step = step_at(canvas, asked.step)
        outer = replace(step.region or WHOLE, step=whole_of(canvas, asked.step))
        if asked.page not in (None, outer.page or 1):
            raise DrawingError(
                f"Picture {asked.step + 1} is not of page {asked.page}. Name only one of them."
            )
        if outer.rotate % 90:
            raise DrawingError(
                f"Picture {asked.step + 1} is slanted. Take the close-up of what it was cut from."
            )
        inner = inner.turned(-int(outer.rotate))
    box = region_of(outer).part(inner)
    if min(box.width, box.height) < MIN_CLOSE_UP - 1e-12:
        raise _no_region(region_of(asked))
    rotate, enhance = outer.rotate + asked.rotate, outer.enhance or asked.enhance
    return replace(outer, **box._asdict(), rotate=rotate, enhance=enhance)


def _no_region(region: Region) -> DrawingError:
    return DrawingError(
        f"({', '.join(f'{side:g}' for side in region)}) is not a region: it needs fractions from 0 "
        f"to 1, with right beyond left and bottom beyond top by at least {MIN_CLOSE_UP} of the "
        "whole picture."
    )
