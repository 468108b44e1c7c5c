"""What every document does with OCR: read a page, its small print, or a sample of its lines."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from importlib.util import find_spec
from itertools import islice, product

from PIL import Image, ImageDraw, ImageFilter

from chainofimages._core.documents import GAP, Document, Line, PagePrint, Region
from chainofimages._core.memory_cache import MemoryCache
from chainofimages._core.pixels.crops import in_fractions
from chainofimages._documents import rapid_ocr
from chainofimages._documents.reading_order import in_reading_order
from chainofimages._runtime import workers
from chainofimages._runtime.extras import require

_READ_PIXELS = 5_000_000  # of a whole page
_LARGE = 9 * rapid_ocr.DETECTED_PIXELS  # In a page of more, small print may be missed.
_TILE, _OVERLAP, _MOST_TILES = 1500, 200, 40  # the first two in the page's own pixels
_EDGE_CONTRAST = 60  # levels out of 255
_SAMPLE, _SAME = 3, 0.75  # lines, and how alike their typed and their recognised text must be
_MARGIN = 0.002  # of the page, round a line
_SECONDS = 180.0

_pages: MemoryCache[PagePrint] = MemoryCache(most=2048)
_verdicts: MemoryCache[bool] = MemoryCache(most=8192)


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


class Recognisable(Document):
    """A document's pages are recognised once in a process, and once in a conversation."""

    @property
    @abstractmethod
    def _digest(self) -> Hashable: ...

    @abstractmethod
    def _pixels_of(self, page: int) -> tuple[int, int]:
        """The size at which all of its print is legible."""

    @abstractmethod
    def _view(self, page: int, region: Region, side: int) -> Image.Image:
        """With exactly `side` pixels on the longer side."""

    def _typed(self, page: int) -> PagePrint:
        return PagePrint()

    def thumbnail(self, page: int, side: int) -> Image.Image:
        return self._view(page, Region(), side)

    def print_on(self, page: int) -> PagePrint:
        return self.recognised.get(page) or self._typed(page)

    def recognise(self, page: int, *, small_print: bool = False) -> PagePrint:
        if page not in self.recognised:
            require("ocr", "rapidocr", "onnxruntime")
            self.recognised[page] = _pages.get((self._digest, page), lambda: self._read(page))
        if small_print and (whole := self.recognised[page]).has_small_print_left:
            key = self._digest, page, "small print"
            self.recognised[page] = _pages.get(key, lambda: self._read_tiles(page, whole))
        return self.recognised[page]

    def is_garbled(self, page: int) -> bool:
        return _verdicts.get((self._digest, page), lambda: self._sample_differs(page))

    def _sample_differs(self, page: int) -> bool:
        typed = self._typed(page)
        sample = sorted(typed.lines, key=lambda line: len(line.text))[-_SAMPLE:]
        if not sample:
            return False
        crops = [self._in_full(page, line.region.padded(_MARGIN)) for line in sample]
        read = workers.call(rapid_ocr.read_lines, crops, typed.rotate, seconds=_SECONDS)
        likenesses = [
            SequenceMatcher(None, _letters(line.text), _letters(text), autojunk=False).ratio()
            for line, text in zip(sample, read, strict=True)
            if text is not None
        ]
        return bool(likenesses) and max(likenesses) < _SAME

    def _read(self, page: int) -> PagePrint:
        """Typed lines that are sound are kept, and are not read again."""
        typed = PagePrint() if self.is_garbled(page) else self._typed(page)
        found = _recognised(self._in_full(page, Region()), typed.lines, None)
        rotate = found.rotate if len(found.lines) > len(typed.lines) else typed.rotate
        return PagePrint(
            in_reading_order([*typed.lines, *found.lines], rotate),
            rotate,
            found.is_unreadable,
            has_small_print_left=math.prod(self._pixels_of(page)) > _LARGE,
        )

    def _read_tiles(self, page: int, whole: PagePrint) -> PagePrint:
        lines = read = [line for line in whole.lines if line.text != GAP]
        for tile in islice(self._tiles_with_ink(page, read), _MOST_TILES):
            known = [line._replace(region=_page_to_tile(tile, line.region)) for line in read]
            for text, region in _recognised(self._in_full(page, tile), known, whole.rotate).lines:
                lines = _with_line(lines, Line(text, _tile_to_page(tile, region)))
        ordered = in_reading_order(lines, whole.rotate)
        return whole._replace(lines=ordered, has_small_print_left=False)

    def _tiles_with_ink(self, page: int, lines: Sequence[Line]) -> Iterator[Region]:
        """Overlapping parts of the page, each cut down to the marks that no line accounts for."""
        grey = self._in_full(page, Region()).convert("L")
        marks = grey.filter(ImageFilter.FIND_EDGES).point(lambda level: level > _EDGE_CONTRAST)
        eraser = ImageDraw.Draw(marks)
        eraser.rectangle((0, 0, marks.width - 1, marks.height - 1), outline=0)  # the filter's rim
        for line in lines:
            eraser.rectangle(_box(line.region.padded(_MARGIN), marks.size), fill=0)
        width, height = self._pixels_of(page)
        for top, left in product(range(0, height, _TILE), range(0, width, _TILE)):
            right, bottom = left + _TILE + _OVERLAP, top + _TILE + _OVERLAP
            tile = in_fractions((left, top, right, bottom), (width, height)).clipped()
            part = marks.crop(_box(tile, marks.size))
            if inked := part.getbbox():
                ink = _tile_to_page(tile, in_fractions(inked, part.size))
                yield ink.padded(_OVERLAP / 4 / max(width, height))

    def _in_full(self, page: int, region: Region) -> Image.Image:
        width, height = self._pixels_of(page)
        width, height = max(round(width * region.width), 1), max(round(height * region.height), 1)
        scale = min(math.sqrt(_READ_PIXELS / (width * height)), 1)
        return self._view(page, region, max(round(scale * max(width, height)), 1))


def _recognised(image: Image.Image, known: Sequence[Line], rotate: int | None) -> PagePrint:
    regions = [line.region for line in known]
    return workers.call(
        rapid_ocr.recognise, image, regions, rotate, seconds=_SECONDS, subject="The page"
    )


def _with_line(lines: list[Line], new: Line) -> list[Line]:
    """Where tiles overlap, a line is read twice, and the longer reading stays."""
    same = [
        line for line in lines if line.region.holds(new.region) or new.region.holds(line.region)
    ]
    if any(len(line.text) >= len(new.text) for line in same):
        return lines
    return [*(line for line in lines if line not in same), new]


def _letters(text: str) -> str:
    return "".join(text.casefold().split())


def _box(region: Region, size: tuple[int, int]) -> tuple[int, int, int, int]:
    left, top, right, bottom = (
        round(side * whole) for side, whole in zip(region, size * 2, strict=True)
    )
    return left, top, right, bottom


def _page_to_tile(tile: Region, region: Region) -> Region:
    """Convert fractions of the page to fractions of a tile."""
    starts, lengths = (tile.left, tile.top) * 2, (tile.width, tile.height) * 2
    return Region(*((side - s) / n for side, s, n in zip(region, starts, lengths, strict=True)))


def _tile_to_page(tile: Region, region: Region) -> Region:
    """Convert fractions of a tile to fractions of the page."""
    starts, lengths = (tile.left, tile.top) * 2, (tile.width, tile.height) * 2
    return Region(*(s + side * n for side, s, n in zip(region, starts, lengths, strict=True)))
