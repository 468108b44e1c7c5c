"""Form fields and notes, which are no part of a page's own text."""

from collections.abc import Iterator
from typing import Any

from pypdfium2 import raw

from chainofimages._core.documents import Line, Region
from chainofimages._documents.pdfium import pages

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_NO_NOTES = (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)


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
