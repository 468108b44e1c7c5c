"""All that is done with RapidOCR, which only a worker imports."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageOps

from chainofimages._core.documents import GAP, Line, PagePrint, Region
from chainofimages._core.pixels.crops import in_fractions
from chainofimages._runtime.extras import needs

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
