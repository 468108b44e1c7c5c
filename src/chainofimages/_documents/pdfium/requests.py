"""Open a PDF, and answer one question about it. Form fields and notes count as its words."""

import re
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import pypdfium2
from PIL import Image
from pypdfium2 import raw

from chainofimages._core.documents import Heading, Line, PageFacts, PagePrint, Region
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._documents.overview import overview_of, shown_pages, thumbnail_side
from chainofimages._documents.pdfium import pages, words

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_NO_NOTES = (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
MAX_PAGES = 10_000
_KEPT_BYTES = 256 * 2**20  # of the files that this worker has been sent, beside the latest
_MOST_HEADINGS, _LONGEST_HEADING, _DEEPEST_HEADING = 2000, 100, 4
_LEAST_TEXT = 40  # characters; a page that is mostly pictures, with fewer, is a scan
_SCAN_SHARE = 0.5
_NO_LETTER = re.compile("[\x00-\x08\x0b\x0e-\x1f\ue000-\uf8ff\ufffd]")
_GARBLED_SHARE = 0.3  # of a page's characters that stand for no letter
_files: OrderedDict[bytes, bytes] = OrderedDict()


def _each(page: Any) -> Iterator[tuple[int, Any]]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        if annotation := raw.FPDFPage_GetAnnot(page, index):
            yield index, annotation
            raw.FPDFPage_CloseAnnot(annotation)


def _contents(annotation: Any) -> str:
    return pages.text_from(raw.FPDFAnnot_GetStringValue, annotation, b"Contents").strip()


def texts_on(page: Any) -> Iterator[str]:
    """All that they may show, for choosing pages."""
    form = page.formenv
    for _, annotation in _each(page):
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind not in _NO_NOTES:
            yield _contents(annotation)
        elif kind == raw.FPDF_ANNOT_WIDGET and form:
            yield pages.text_from(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
            for option in range(raw.FPDFAnnot_GetOptionCount(form, annotation)):
                if raw.FPDFAnnot_IsOptionSelected(form, annotation, option):
                    yield pages.text_from(raw.FPDFAnnot_GetOptionLabel, form, annotation, option)


def flatten(page: Any) -> list[Line]:
    """Make what they show part of the page. Returns the notes, whose text shows at a click."""
    if not raw.FPDFPage_GetAnnotCount(page):
        return []
    pages.render(page, Region(), 1)  # This gives an appearance to those that have none.
    place = pages.displayed(page)
    notes, unseen = [], []
    for index, annotation in _each(page):
        raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF())
        (left, right), (bottom, top) = sorted((box.left, box.right)), sorted((box.bottom, box.top))
        region = place(left, bottom, right, top).clipped()
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        is_off = raw.FPDFAnnot_HasKey(annotation, b"OC") and not _changes(page, region)
        if raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN or is_off or kind == raw.FPDF_ANNOT_POPUP:
            unseen.append(index)
        elif kind == raw.FPDF_ANNOT_FREETEXT and raw.FPDFAnnot_HasKey(annotation, b"AP"):
            continue  # Its appearance has its text.
        elif kind not in _NO_NOTES and region.width and region.height:
            notes.append(Line(" ".join(_contents(annotation).split()), region))
    for index in reversed(unseen):
        raw.FPDFPage_RemoveAnnot(page, index)
    # Flattening would take a size that the page only inherits for US Letter.
    whole = page.get_bbox()
    page.set_mediabox(*whole)
    page.set_cropbox(*whole)
    raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    return [note for note in notes if note.text]


def _changes(page: Any, region: Region) -> bool:
    """Whether annotations show there. One may be on a layer that is off."""
    if not (region.width and region.height):
        return False
    return pages.render(page, region, 64) != pages.render(page, region, 64, flags=0)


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
        text = "\n".join([letters.get_text_range(), *texts_on(page)])
        share = min(sum(box.width * box.height for box in pages.pictures_on(page).values()), 1)
        count = len(text.strip())
        is_drawn = not count and raw.FPDFPage_CountObjects(page)  # Its letters may be shapes.
    is_a_scan = count < _LEAST_TEXT and share > _SCAN_SHARE
    return PageFacts(None if is_drawn or is_a_scan or _is_garbled(text) else text, share, label)


def _is_garbled(text: str) -> bool:
    return len(_NO_LETTER.findall(text)) > _GARBLED_SHARE * len(text)


def _typed(pdf: Any, number: int) -> PagePrint:
    with closing(pdf[number - 1]) as page:
        notes = flatten(page)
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
