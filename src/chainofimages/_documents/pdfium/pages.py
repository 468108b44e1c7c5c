"""One page as it is displayed: its pixels, and where things lie on it."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2
from PIL import Image
from pypdfium2 import raw

from chainofimages._core.documents import Region

_DEEPEST_FORM = 15


def text_from(getter: Any, *arguments: object) -> str:
    """From a function of PDFium's that fills a buffer with UTF-16, which may be broken."""
    buffer = ctypes.create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, getter.argtypes[-2]), len(buffer))
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")


def render(page: Any, region: Region, side: float, flags: int = raw.FPDF_ANNOT) -> Image.Image:
    """With `side` pixels on the longer side of the region."""
    width, height = page.get_size()
    scale = side / max(region.width * width, region.height * height)
    whole = [max(round(scale * length), 1) for length in (width, height)]
    size = [
        max(round(scale * length), 1) for length in (region.width * width, region.height * height)
    ]
    place = (-round(region.left * whole[0]), -round(region.top * whole[1]), *whole, 0, flags)
    bitmap = pypdfium2.PdfBitmap.new_native(*size, raw.FPDFBitmap_BGR)
    bitmap.fill_rect((255, 255, 255, 255), 0, 0, *size)
    raw.FPDF_RenderPageBitmap(bitmap, page, *place)
    if page.formenv and flags & raw.FPDF_ANNOT:
        raw.FPDF_FFLDraw(page.formenv, bitmap, page, *place)
    image: Image.Image = bitmap.to_pil().copy()
    return image


def displayed(page: Any) -> Callable[[float, float, float, float], Region]:
    """From PDFium's left, bottom, right and top, which ignore how the page is turned or cropped."""
    x, bottom, right, y = page.get_bbox()
    width, height = max(right - x, 1e-6), max(y - bottom, 1e-6)
    rotation = page.get_rotation()

    def region(left: float, bottom: float, right: float, top: float) -> Region:
        sides = (left - x) / width, (y - top) / height, (right - x) / width, (y - bottom) / height
        return Region(*sides).turned(rotation) if rotation else Region(*sides)

    return region


def objects_on(page: Any, *kinds: int) -> Iterator[tuple[Any, Any]]:
    """Each object of these kinds, the lowest first, with the matrix of the forms that it is in."""

    def within(holder: Any, matrix: Any, depth: int) -> Iterator[tuple[Any, Any]]:
        count = raw.FPDFFormObj_CountObjects if depth else raw.FPDFPage_CountObjects
        get = raw.FPDFFormObj_GetObject if depth else raw.FPDFPage_GetObject
        for index in range(count(holder)):
            item = get(holder, index)
            own_kind = raw.FPDFPageObj_GetType(item)
            if own_kind in kinds:
                yield item, matrix
            elif own_kind == raw.FPDF_PAGEOBJ_FORM and depth < _DEEPEST_FORM:
                raw.FPDFPageObj_GetMatrix(item, own := raw.FS_MATRIX())
                yield from within(
                    item, pypdfium2.PdfMatrix.from_raw(own).multiply(matrix), depth + 1
                )

    return within(page.raw, pypdfium2.PdfMatrix(), 0)


def pictures_on(page: Any) -> dict[int, Region]:
    """Where each picture lies, by its object's address."""
    place = displayed(page)
    found = {}
    for picture, matrix in objects_on(page, raw.FPDF_PAGEOBJ_IMAGE):
        sides = [ctypes.c_float() for _ in range(4)]
        raw.FPDFPageObj_GetBounds(picture, *sides)
        box = matrix.on_rect(*(side.value for side in sides))
        found[address_of(picture)] = place(*box).clipped()
    return found


def address_of(item: Any) -> int:
    return int.from_bytes(bytes(item), "little")
