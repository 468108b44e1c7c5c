"""Recognise the print in a picture, with RapidOCR in a worker."""

from collections.abc import Callable, Hashable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from PIL import Image

from chainofimages._core.documents import Line, Region
from chainofimages._core.sight import Sight
from chainofimages._inputs.documents.remembered import Remembered
from chainofimages._runtime import workers
from chainofimages._runtime.extras import needs, require

SIDE = 2000  # RapidOCR scales anything larger down to this.
_LONGEST_STRIP = 4  # A longer picture, in widths, is read in parts, or its print would be lost.
_OVERLAP = 0.1
_SECONDS = 120.0
_THREADS = 2

_pages: Remembered[list[Line]] = Remembered(most=2048)


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def lines_in(key: Hashable, picture: Callable[[], Image.Image]) -> list[Line]:
    """The page that `key` stands for is recognised only once."""
    require("ocr", "rapidocr", "onnxruntime")
    return _pages.get(key, lambda: _lines_of(picture()))


def _lines_of(image: Image.Image) -> list[Line]:
    strip = max(_LONGEST_STRIP * image.width, SIDE)
    lines = []
    margin = round(strip * _OVERLAP)
    for start in range(0, image.height, strip):
        top = max(start - margin, 0)
        bottom = min(start + strip + margin, image.height)
        part = Sight(max_side=SIDE).fit(image.crop((0, top, image.width, bottom)))
        for text, region in workers.call(_recognise, part, seconds=_SECONDS, subject="The page"):
            high, low = (top + side * (bottom - top) for side in (region.top, region.bottom))
            if start <= (high + low) / 2 < start + strip:  # Else it is the next part's.
                lines.append(
                    Line(text, region._replace(top=high / image.height, bottom=low / image.height))
                )
    return lines


@cache
def _engine() -> Any:
    with needs("ocr"):
        import rapidocr

    settings = {
        "Global.log_level": "critical",
        "EngineConfig.onnxruntime.intra_op_num_threads": _THREADS,
    }
    # Given no path, it would download any model that is missing from its wheel, or altered.
    models = Path(rapidocr.__file__).with_name("models")
    for part in ("Det", "Cls", "Rec"):
        found = models.glob(f"*_{part.lower()}_*.onnx")
        settings[f"{part}.model_path"] = str(max(found, default=models / f"{part}.onnx"))
    return rapidocr.RapidOCR(params=settings)


def _recognise(image: Image.Image) -> list[Line]:
    found = _engine()(image)
    if not getattr(found, "txts", None):
        return []
    corners = (found.boxes / image.size).clip(0, 1)
    return [
        Line(text, Region(*points.min(0).tolist(), *points.max(0).tolist()))
        for text, points in zip(found.txts, corners, strict=True)
    ]
