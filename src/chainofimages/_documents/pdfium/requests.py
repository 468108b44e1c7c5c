"""Open a PDF, and answer one question about it."""

import re
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import pypdfium2
from PIL import Image
from pypdfium2 import raw

from chainofimages._core.documents import Heading, PageFacts, PagePrint, Region
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._documents.overview import overview_of, shown_pages, thumbnail_side
from chainofimages._documents.pdfium import annotations, pages, words

MAX_PAGES = 10_000
_KEPT_BYTES = 256 * 2**20  # of the files that this worker has been sent, beside the latest
_MOST_HEADINGS, _LONGEST_HEADING, _DEEPEST_HEADING = 2000, 100, 4
_LEAST_TEXT = 40  # characters; a page that is mostly pictures, with fewer, is a scan
_SCAN_SHARE = 0.5
_NO_LETTER = re.compile("[\x00-\x08\x0b\x0e-\x1f\ue000-\uf8ff\ufffd]")
_GARBLED_SHARE = 0.3  # of a page's characters that stand for no letter

_files: OrderedDict[bytes, bytes] = OrderedDict()


def ask(digest: bytes, content: bytes | None, question: str, arguments: tuple[Any, ...]) -> Any:
    """A file is sent only if this has returned `None` without it."""
    if content is not None:
        _files[digest] = content
    if digest not in _files:
        return None
    _files.move_to_end(digest)
    while sum(map(len, _files.values())) > max(_KEPT_BYTES, len(_files[digest])):
        _files.popitem(last=False)
    try:
        with closing(pypdfium2.PdfDocument(_files[digest])) as pdf:
            if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
                raise ChainOfImagesError(
                    "it is a dynamic XFA form, whose pages only ask the reader to wait; print it "
                    "to a new PDF from Adobe Reader"
                )
            pdf.init_forms()  # Without this, their fields would be left empty.
            return _QUESTIONS[question](pdf, *arguments)
    except pypdfium2.PdfiumError as error:
        if getattr(error, "err_code", None) in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise ChainOfImagesError(
                "the PDF is locked with a password; save a copy without it"
            ) from None
        raise ChainOfImagesError(f"the PDF is damaged ({str(error).rstrip('.')})") from None


def _layout(pdf: Any) -> tuple[list[tuple[float, float]], list[Heading]]:
    """Each page's size in points, and the outline."""
    if len(pdf) > MAX_PAGES:
        raise ChainOfImagesError(f"it has more than {MAX_PAGES:,} pages, which is the limit")
    return [pdf.get_page_size(index) for index in range(len(pdf))], list(_outline(pdf))


def _outline(pdf: Any) -> Iterator[Heading]:
    for entry in islice(pdf.get_toc(max_depth=_DEEPEST_HEADING), _MOST_HEADINGS):
        place = entry.get_dest()
        index = place.get_index() if place else None
        title = " ".join(pages.text_from(raw.FPDFBookmark_GetTitle, entry).split())
        yield Heading(title[:_LONGEST_HEADING], None if index is None else index + 1, entry.level)


def _overview(pdf: Any, side: int, outline: list[Heading]) -> Image.Image:
    count = len(pdf)
    if count == 1:
        return _render(pdf, 1, Region(), side)
    small = thumbnail_side(count)
    thumbnails = [_render(pdf, page, Region(), small) for page in shown_pages(count)]
    return overview_of(thumbnails, count, outline)


def _render(pdf: Any, number: int, region: Region, side: int) -> Image.Image:
    with closing(pdf[number - 1]) as page:
        return pages.render(page, region, side)


def _facts(pdf: Any) -> list[PageFacts]:
    return [_facts_of(pdf, index) for index in range(len(pdf))]


def _facts_of(pdf: Any, index: int) -> PageFacts:
    label = pages.text_from(raw.FPDF_GetPageLabel, pdf, index)
    with closing(pdf[index]) as page, closing(page.get_textpage()) as letters:
        text = "\n".join([letters.get_text_range(), *annotations.texts_on(page)])
        share = min(sum(box.width * box.height for box in pages.pictures_on(page).values()), 1)
        count = len(text.strip())
        is_drawn = not count and raw.FPDFPage_CountObjects(page)  # Its letters may be shapes.
    is_a_scan = count < _LEAST_TEXT and share > _SCAN_SHARE
    return PageFacts(None if is_drawn or is_a_scan or _is_garbled(text) else text, share, label)


def _is_garbled(text: str) -> bool:
    return len(_NO_LETTER.findall(text)) > _GARBLED_SHARE * len(text)


def _typed(pdf: Any, number: int) -> PagePrint:
    with closing(pdf[number - 1]) as page:
        notes = annotations.flatten(page)
    with closing(pdf[number - 1]) as page:  # Only now does it have what was flattened.
        shown = words.print_on(page, notes)
    return PagePrint() if _is_garbled("".join(line.text for line in shown.lines)) else shown


_QUESTIONS: dict[str, Any] = {
    "layout": _layout,
    "overview": _overview,
    "render": _render,
    "facts": _facts,
    "typed": _typed,
}
