"""All that is done with pypdfium2, which only a worker imports.

Its build has no JavaScript engine, and PDFium itself opens no file or address that a PDF names.
"""

import ctypes
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

import pypdfium2
from PIL import Image
from pypdfium2 import raw

from chainofimages._core.documents import Line, Region
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._inputs.documents.overview import overview_of, shown_pages, thumbnail_side

MAX_PAGES = 10_000
_MOST_HEADINGS, _LONGEST_HEADING = 80, 100
_GRID = 1_000_000  # PDFium maps a point to whole pixels, so it is given a page of so many.
# The two odd characters stand for a hyphen at a line's end.
_LINE = re.compile(r"[^\r\n\x02\ufffe]+[\x02\ufffe]?")
_LEAST_TEXT = 40  # characters; a page that is mostly one picture, with fewer, is a scan
_SCAN_SHARE = 0.5


@contextmanager
def _document(content: bytes, *, forms: bool = False) -> Iterator[Any]:
    try:
        with closing(pypdfium2.PdfDocument(content)) as pdf:
            if forms:  # Without this, their fields would be left empty.
                pdf.init_forms()
            yield pdf
    except pypdfium2.PdfiumError as error:
        if getattr(error, "err_code", None) in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise ChainOfImagesError(
                "the PDF is locked with a password; save a copy without it"
            ) from None
        raise ChainOfImagesError(f"the PDF is damaged ({str(error).rstrip('.')})") from None


def open_pdf(content: bytes, side: int) -> tuple[int, Image.Image]:
    """Its number of pages, and its overview."""
    with _document(content, forms=True) as pdf:
        count = len(pdf)
        if count > MAX_PAGES:
            raise ChainOfImagesError(f"it has more than {MAX_PAGES:,} pages, which is the limit")
        if count == 1:
            return count, _render(pdf, 1, Region(), side)
        thumbnails = [
            _render(pdf, page, Region(), thumbnail_side(count)) for page in shown_pages(count)
        ]
        return count, overview_of(thumbnails, count, list(_outline(pdf)))


def page_count(content: bytes) -> int:
    with _document(content) as pdf:
        return len(pdf)


def _outline(pdf: Any) -> Iterator[str]:
    for heading in islice(pdf.get_toc(max_depth=2), _MOST_HEADINGS):
        place = heading.get_dest()
        index = place.get_index() if place else None
        title = " ".join(heading.get_title().split())[:_LONGEST_HEADING]
        yield "  " * heading.level + (title if index is None else f"{title} (page {index + 1})")


def size_in_points(content: bytes, page: int) -> tuple[float, float]:
    with _document(content) as pdf:
        width, height = pdf.get_page_size(page - 1)
        return width, height


def render(content: bytes, page: int, region: Region, side: int) -> Image.Image:
    with _document(content, forms=True) as pdf:
        return _render(pdf, page, region, side)


def _render(pdf: Any, number: int, region: Region, side: int) -> Image.Image:
    with closing(pdf[number - 1]) as page:
        width, height = page.get_size()
        scale = side / max(region.width * width, region.height * height)
        whole = [max(round(scale * length), 1) for length in (width, height)]
        size = [
            max(round(scale * length), 1)
            for length in (region.width * width, region.height * height)
        ]
        place = (
            -round(region.left * whole[0]),
            -round(region.top * whole[1]),
            *whole,
            0,
            raw.FPDF_ANNOT,
        )
        bitmap = pypdfium2.PdfBitmap.new_native(*size, raw.FPDFBitmap_BGR)
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, *size)
        raw.FPDF_RenderPageBitmap(bitmap, page, *place)
        if pdf.formenv:
            raw.FPDF_FFLDraw(pdf.formenv, bitmap, page, *place)
        image: Image.Image = bitmap.to_pil().copy()
        return image


def texts(content: bytes) -> list[str | None]:
    with _document(content) as pdf:
        return [_text(pdf, index) for index in range(len(pdf))]


def _text(pdf: Any, index: int) -> str | None:
    with closing(pdf[index]) as page, closing(page.get_textpage()) as letters:
        text = "\n".join([letters.get_text_range(), *(line.text for line in _annotations(page))])
        count = len(text.strip())
        if not count and raw.FPDFPage_CountObjects(page):  # Its letters may be drawn as shapes.
            return None
        if count < _LEAST_TEXT and _is_a_scan(page):
            return None
        return text


def _is_a_scan(page: Any) -> bool:
    width, height = page.get_size()
    bounds = (picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(area > _SCAN_SHARE * width * height)


def lines(content: bytes, number: int) -> list[Line]:
    with (
        _document(content) as pdf,
        closing(pdf[number - 1]) as page,
        closing(page.get_textpage()) as letters,
    ):
        found = []
        # One character each, as PDFium counts them, so that a place in this is a place in the page.
        codes = (raw.FPDFText_GetUnicode(letters, index) for index in range(letters.count_chars()))
        for line in _LINE.finditer("".join(map(_character, codes))):
            boxes = [
                letters.get_rect(index)
                for index in range(letters.count_rects(line.start(), len(line[0])))
            ]
            if boxes and line[0].strip():
                lefts, bottoms, rights, tops = zip(*boxes, strict=True)
                region = _as_displayed(page, min(lefts), min(bottoms), max(rights), max(tops))
                found.append(Line(re.sub("[\x02\ufffe]", "-", line[0]), region))
        return [
            line
            for line in (*found, *_annotations(page))
            if line.region.width and line.region.height
        ]


def _character(code: int) -> str:
    is_valid = 0 < code < 0xD800 or 0xE000 <= code < 0x110000
    return chr(code) if is_valid else " "


def _annotations(page: Any) -> Iterator[Line]:
    """What is typed into a form's fields, and written in notes, is no part of the page's text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        box = raw.FS_RECTF()
        key = {raw.FPDF_ANNOT_WIDGET: b"V", raw.FPDF_ANNOT_FREETEXT: b"Contents"}.get(kind)
        is_text = key and raw.FPDFAnnot_GetValueType(annotation, key) == raw.FPDF_OBJECT_STRING
        if is_text and raw.FPDFAnnot_GetRect(annotation, box):
            buffer = ctypes.create_string_buffer(
                raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
            )
            raw.FPDFAnnot_GetStringValue(
                annotation, key, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer)
            )
            if text := buffer.raw.decode("utf-16-le", "replace").strip("\0 "):
                yield Line(text, _as_displayed(page, box.left, box.bottom, box.right, box.top))
        raw.FPDFPage_CloseAnnot(annotation)


def _as_displayed(page: Any, left: float, bottom: float, right: float, top: float) -> Region:
    """PDFium's boxes count from the bottom left, and ignore how the page is turned or cropped."""
    xs, ys = [], []
    for corner in ((left, bottom), (right, top)):
        x, y = ctypes.c_int(), ctypes.c_int()
        raw.FPDF_PageToDevice(page, 0, 0, _GRID, _GRID, 0, *corner, x, y)
        xs.append(min(max(x.value / _GRID, 0), 1))
        ys.append(min(max(y.value / _GRID, 0), 1))
    return Region(min(xs), min(ys), max(xs), max(ys))
