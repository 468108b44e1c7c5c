"""A PDF. Its pages are drawn from their vectors when they are asked for, in a worker."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import Any

from PIL import Image

from chainofimages._core.documents import File, Heading, PageFacts, PagePrint, Region
from chainofimages._core.memory_cache import MemoryCache
from chainofimages._core.pixels import LARGEST, close_up_side
from chainofimages._documents.ocr import Recognisable
from chainofimages._runtime import workers
from chainofimages._runtime.extras import require

_SECONDS = 60.0
_SECONDS_A_PAGE = 0.1  # more, for a question about every page
_DETAIL = 2  # A close-up has so many times the pixels that it takes up of the whole page.
_PIXELS_A_POINT = 2.5  # at which the smallest print is legible
_MEGA = 2**20

_layouts: MemoryCache[tuple[list[tuple[float, float]], list[Heading]]] = MemoryCache(most=1024)
_overviews: MemoryCache[Image.Image] = MemoryCache(
    64 * _MEGA, lambda image: image.width * image.height
)
_facts: MemoryCache[list[PageFacts]] = MemoryCache(
    128 * _MEGA, lambda pages: sum(len(page.text or "") + 100 for page in pages)
)
_typed: MemoryCache[PagePrint] = MemoryCache(most=1024)


class Pdf(Recognisable):
    def __init__(self, content: bytes, overview: Image.Image | None = None) -> None:
        self._content, self._sha256 = content, hashlib.sha256(content).digest()
        self._known_facts: list[PageFacts] | None = None
        self._sizes, self.outline = _layouts.get(self._digest, lambda: self._ask("layout"))
        self.page_count = len(self._sizes)
        new_overview = partial(self._ask, "overview", LARGEST, self.outline)
        self.overview = overview or _overviews.get(self._digest, new_overview).copy()
        self.file = File.of(content, self.overview, has_pages=True)
        self.recognised = {}

    def size_of(self, page: int) -> tuple[int, int]:
        points = self._sizes[page - 1]
        width, height = (max(round(LARGEST * length / max(points)), 1) for length in points)
        return width, height

    def render(self, page: int, region: Region, least_side: int) -> Image.Image:
        sides = [
            detail * max(region.width * width, region.height * height)
            for detail, (width, height) in (
                (_DETAIL, self.size_of(page)),
                (1, self._pixels_of(page)),
            )
        ]
        return self._view(page, region, close_up_side(round(max(sides)), least_side))

    def facts(self) -> Sequence[PageFacts]:
        """It is no `cached_property`, whose lock in Python 3.11 a forked child would wait for."""
        if self._known_facts is None:
            seconds = _SECONDS + _SECONDS_A_PAGE * self.page_count
            self._known_facts = _facts.get(
                self._digest, lambda: self._ask("facts", seconds=seconds)
            )
        return self._known_facts

    def _typed(self, page: int) -> PagePrint:
        return _typed.get((self._digest, page), lambda: self._ask("typed", page))

    def _pixels_of(self, page: int) -> tuple[int, int]:
        width, height = (max(round(_PIXELS_A_POINT * side), 1) for side in self._sizes[page - 1])
        return width, height

    def _view(self, page: int, region: Region, side: int) -> Image.Image:
        image: Image.Image = self._ask("render", page, region, side)
        return image

    @property
    def _digest(self) -> bytes:
        return self._sha256

    def _ask(self, question: str, *arguments: object, seconds: float = _SECONDS) -> Any:
        """A worker keeps the files that it has been sent."""
        require("documents", "pypdfium2", "numpy")

        def with_content(content: bytes | None) -> Any:
            request = self._digest, content, question, arguments
            return workers.call(_in_pdfium, *request, seconds=seconds, subject="The PDF")

        answer = with_content(None)
        return with_content(self._content) if answer is None else answer


def _in_pdfium(*request: Any) -> Any:
    from chainofimages._documents.pdfium.requests import ask

    return ask(*request)
