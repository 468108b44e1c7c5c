"""OCR: read a page, its small print, or a sample of its lines. RapidOCR itself runs in a worker."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache
from importlib.util import find_spec
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageDraw, ImageFilter, ImageOps

from chainofimages._core.documents import GAP, Document, Line, PagePrint, Region
from chainofimages._core.memory_cache import MemoryCache
from chainofimages._core.pixels import in_fractions
from chainofimages._documents.reading_order import in_reading_order
from chainofimages._runtime import workers
from chainofimages._runtime.extras import needs, require

DETECTED_PIXELS = 1_200_000  # Lines are found in so many, and then read from all that there are.
_MOST_ENLARGED = 1.5
_LEAST_SIDE = 64
_THREADS = 2
_TURN_SAMPLE = 3  # lines, the longest, which decide which way is up
_SURE, _LEAST_SCORE = 0.9, 0.5
_SHORT, _LONG = 2, 4  # heights of a line, from which it is no speck, and has several words
_LETTERS_A_HEIGHT = 0.8  # Any script that was read in full has more, along a line.
_UNREADABLE_SHARE = 0.35  # of a page's long lines, by their length
Quad = list[tuple[float, float]]  # a line's corners, clockwise from the top left
_READ_PIXELS = 5_000_000  # of a whole page
_LARGE = 9 * DETECTED_PIXELS  # In a page of more, small print may be missed.
_TILE, _OVERLAP, _MOST_TILES = 1500, 200, 40  # the first two in the page's own pixels
_EDGE_CONTRAST = 60  # levels out of 255
_SAMPLE, _SAME = 3, 0.75  # lines, and how alike their typed and their recognised text must be
_MARGIN = 0.002  # of the page, round a line
_SECONDS = 180.0
_pages: MemoryCache[PagePrint] = MemoryCache(most=2048)
_verdicts: MemoryCache[bool] = MemoryCache(most=8192)


class Recognised(NamedTuple):
    text: str
    score: float
    length: float  # in heights of its line

    @property
    def legibility(self) -> float:
        """The model is sure of a script that it does not know, but leaves its letters out."""
        letters = len(self.text.replace(" ", ""))
        return self.score * min(letters / (_LETTERS_A_HEIGHT * self.length), 1)


@cache
def _engine() -> Any:
    with needs("ocr"):
        import rapidocr
    settings = {
        "Global.log_level": "critical",
        "Global.use_preprocess_img": False,
        "Global.use_vertical_padding": False,
        "Det.limit_side_len": 32,  # or it would enlarge a thin picture until memory runs out
        "Det.max_candidates": 5000,
        "Rec.rec_img_shape": [3, 48, 160],  # the least width, to which a short line is padded
        "EngineConfig.onnxruntime.intra_op_num_threads": _THREADS,
    }
    # Given no path, it would download any model that is missing from its wheel, or altered.
    models = Path(rapidocr.__file__).with_name("models")
    for part in ("Det", "Cls", "Rec"):
        found = models.glob(f"*_{part.lower()}_*.onnx")
        settings[f"{part}.model_path"] = str(max(found, default=models / f"{part}.onnx"))
    return rapidocr.RapidOCR(params=settings)


def recognise(image: Image.Image, known: Sequence[Region], rotate: int | None) -> PagePrint:
    """The lines that are not in `known` regions, in no order. `rotate` is decided if not given."""
    quads = [
        quad
        for quad in _detect(image)
        if not any(region.holds(_region(quad, image.size)) for region in known)
    ]
    crops = [_cut_out(image, quad) for quad in quads]
    found: dict[int, Recognised] = {}
    if rotate is None:
        rotate, found = _which_way_is_up(crops)
    read = [found.get(index) or _read(crop, rotate) for index, crop in enumerate(crops)]
    long = [line for line in read if line.length >= _LONG]
    unreadable = sum(line.length for line in long if line.legibility < _LEAST_SCORE)
    if unreadable > _UNREADABLE_SHARE * sum(line.length for line in long):
        return PagePrint(is_unreadable=True)
    lines = []
    for line, quad in zip(read, quads, strict=True):
        if line.legibility >= _LEAST_SCORE:
            lines.append(Line(line.text, _region(quad, image.size)))
        elif line.length >= _SHORT:
            lines.append(Line(GAP, _region(quad, image.size)))
    return PagePrint(lines, rotate)


def read_lines(crops: Sequence[Image.Image], rotate: int) -> list[str | None]:
    """`None` for one that cannot be read with confidence."""
    read = (_read(crop, rotate) for crop in crops)
    return [line.text if line.legibility >= _SURE else None for line in read]


def _detect(image: Image.Image) -> list[Quad]:
    scale = min(math.sqrt(DETECTED_PIXELS / (image.width * image.height)), _MOST_ENLARGED)
    width, height = (max(round(side * scale), 1) for side in image.size)
    small = image.resize((width, height), Image.Resampling.BICUBIC)
    missing = max(_LEAST_SIDE - width, 0), max(_LEAST_SIDE - height, 0)
    small = ImageOps.expand(small, (0, 0, *missing), "white")
    boxes = getattr(_engine()(small, use_det=True, use_cls=False, use_rec=False), "boxes", None)
    return [
        [(x / scale, y / scale) for x, y in box]
        for box in ([] if boxes is None else boxes.tolist())
    ]


def _region(quad: Quad, size: tuple[int, int]) -> Region:
    return in_fractions(Region.bounding(quad), size).clipped()


def _cut_out(image: Image.Image, quad: Quad) -> Image.Image:
    top_left, top_right, bottom_right, bottom_left = quad
    size = (max(round(math.dist(top_left, corner)), 1) for corner in (top_right, bottom_left))
    corners = (*top_left, *bottom_left, *bottom_right, *top_right)
    width, height = size
    return image.transform(
        (width, height), Image.Transform.QUAD, corners, Image.Resampling.BICUBIC, fillcolor="white"
    )


def _which_way_is_up(crops: Sequence[Image.Image]) -> tuple[int, dict[int, Recognised]]:
    """Once for the page, since a line by itself may look the same upside down, as 900 does.

    Also returns the lines that were read for this.
    """
    lying = sum(crop.width - crop.height for crop in crops) >= 0
    lengths = [crop.width if lying else crop.height for crop in crops]
    sample = sorted(range(len(crops)), key=lengths.__getitem__)[-_TURN_SAMPLE:]
    best: tuple[float, int, dict[int, Recognised]] = (-1, 0, {})
    for rotate in (0, 180) if lying else (90, 270):
        read = {index: _read(crops[index], rotate) for index in sample}
        legibility = sum(line.legibility for line in read.values())
        if legibility > best[0]:
            best = legibility, rotate, read
        if legibility >= _SURE * len(sample):
            break
    return best[1:]


def _read(crop: Image.Image, rotate: int) -> Recognised:
    crop = crop.rotate(-rotate, expand=True)
    if crop.height > 2 * crop.width:  # It runs up the page, as an axis's title does.
        crop = crop.rotate(-90, expand=True)
    found = _engine()(crop, use_det=False, use_cls=False, use_rec=True)
    length = crop.width / crop.height
    if not getattr(found, "txts", None):
        return Recognised("", 0, length)
    return Recognised(found.txts[0].strip(), float(found.scores[0]), length)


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
        read = workers.call(read_lines, crops, typed.rotate, seconds=_SECONDS)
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
                lines = _with_line(lines, Line(text, tile.part(region)))
        ordered = in_reading_order(lines, whole.rotate)
        return whole._replace(lines=ordered, has_small_print_left=False)

    def _tiles_with_ink(self, page: int, lines: Sequence[Line]) -> Iterator[Region]:
        """Overlapping parts of the page, each cut down to the marks that no line accounts for."""
        grey = self._in_full(page, Region()).convert("L")
        marks = grey.filter(ImageFilter.FIND_EDGES).point(lambda level: level > _EDGE_CONTRAST)
        whole = Region(0, 0, *marks.size)
        eraser = ImageDraw.Draw(marks)
        eraser.rectangle((0, 0, marks.width - 1, marks.height - 1), outline=0)  # the filter's rim
        for line in lines:
            eraser.rectangle(whole.part(line.region.padded(_MARGIN)), fill=0)
        width, height = self._pixels_of(page)
        for top, left in product(range(0, height, _TILE), range(0, width, _TILE)):
            right, bottom = left + _TILE + _OVERLAP, top + _TILE + _OVERLAP
            tile = in_fractions((left, top, right, bottom), (width, height)).clipped()
            part = marks.crop(whole.part(tile))
            if inked := part.getbbox():
                ink = tile.part(in_fractions(inked, part.size))
                yield ink.padded(_OVERLAP / 4 / max(width, height))

    def _in_full(self, page: int, region: Region) -> Image.Image:
        width, height = self._pixels_of(page)
        width, height = max(round(width * region.width), 1), max(round(height * region.height), 1)
        scale = min(math.sqrt(_READ_PIXELS / (width * height)), 1)
        return self._view(page, region, max(round(scale * max(width, height)), 1))


def _recognised(image: Image.Image, known: Sequence[Line], rotate: int | None) -> PagePrint:
    regions = [line.region for line in known]
    return workers.call(recognise, image, regions, rotate, seconds=_SECONDS, subject="The page")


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


def _page_to_tile(tile: Region, region: Region) -> Region:
    """Convert fractions of the page to fractions of a tile."""
    starts, lengths = (tile.left, tile.top) * 2, (tile.width, tile.height) * 2
    return Region(*((side - s) / n for side, s, n in zip(region, starts, lengths, strict=True)))
