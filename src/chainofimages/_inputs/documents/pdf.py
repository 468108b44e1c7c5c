"""A PDF. Its pages are drawn from their vectors when they are asked for, in a worker."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from typing import Any

from PIL import Image

from chainofimages._core.documents import Document, File, Line, Region
from chainofimages._inputs.documents import ocr
from chainofimages._inputs.documents.remembered import Remembered
from chainofimages._pictures.crops import LARGEST, close_up_side
from chainofimages._runtime import workers
from chainofimages._runtime.extras import require

_SECONDS = 60.0
_DETAIL = 2  # A close-up has so many times the pixels that it takes up of the whole page.

_texts: Remembered[list[str | None]] = Remembered(most=16)
_lines: Remembered[list[Line]] = Remembered(most=256)
_sizes: Remembered[tuple[float, float]] = Remembered(most=256)


class Pdf(Document):
    def __init__(self, file: File, overview: Image.Image, page_count: int | None = None) -> None:
        self.file = file
        self.overview = overview
        self._content = file.content
        self.page_count = page_count or _ask("page_count", file.content)

    @classmethod
    def of(cls, content: bytes) -> "Pdf":
        count, overview = _ask("open_pdf", content, LARGEST)
        return cls(File.of(content, overview, has_pages=True), overview, count)

    def size_of(self, page: int) -> tuple[int, int]:
        points = _sizes.get(
            (self._digest, page), lambda: _ask("size_in_points", self._content, page)
        )
        width, height = (max(round(LARGEST * length / max(points)), 1) for length in points)
        return width, height

    def render(self, page: int, region: Region, least_side: int) -> Image.Image:
        width, height = self.size_of(page)
        own_side = round(_DETAIL * max(region.width * width, region.height * height))
        return self._render(page, region, close_up_side(own_side, least_side))

    def _render(self, page: int, region: Region, side: int) -> Image.Image:
        image: Image.Image = _ask("render", self._content, page, region, side)
        return image

    def texts(self) -> Sequence[str | None]:
        return _texts.get(self._digest, lambda: _ask("texts", self._content))

    def lines(self, page: int) -> Sequence[Line]:
        key = self._digest, page
        if self.texts()[page - 1] is None:
            return ocr.lines_in(key, lambda: self._render(page, Region(), ocr.SIDE))
        return _lines.get(key, lambda: _ask("lines", self._content, page))

    @cached_property
    def _digest(self) -> bytes:
        return hashlib.sha256(self._content).digest()


def _ask(function: str, *arguments: object) -> Any:
    require("documents", "pypdfium2")
    return workers.call(_in_pdfium, function, *arguments, seconds=_SECONDS, subject="The PDF")


def _in_pdfium(function: str, *arguments: object) -> Any:
    return getattr(import_module("chainofimages._inputs.documents.pdfium"), function)(*arguments)
