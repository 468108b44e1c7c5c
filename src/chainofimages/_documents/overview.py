"""What a model first gets of several pages: numbered thumbnails, and its outline."""

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from chainofimages._core.documents import ABOUT, Heading

MOST_THUMBNAILS = 36
_SIDE = 1536  # of the whole overview, at most
_GAP, _LABEL_HEIGHT = 8, 26
_HEADINGS_TOLD, _LEVELS_TOLD = 80, 2
_LEAST_CELL = 96
_BACKGROUND, _INK = "#d9dce1", "#111111"


def shown_pages(count: int) -> list[int]:
    """All of them, or else an even sample from the first to the last."""
    shown = min(count, MOST_THUMBNAILS)
    return [1 + round(index * (count - 1) / max(shown - 1, 1)) for index in range(shown)]


def thumbnail_side(count: int) -> int:
    across = math.ceil(math.sqrt(min(count, MOST_THUMBNAILS)))
    return _SIDE // across - _LABEL_HEIGHT - _GAP


def overview_of(
    thumbnails: Sequence[Image.Image], count: int, outline: Sequence[Heading] = ()
) -> Image.Image:
    sheet = sheet_of(thumbnails, [f"Page {page}" for page in shown_pages(count)])
    some = "each" if len(thumbnails) == count else f"{len(thumbnails)} of them"
    about = f"is a document of {count:,} pages. Here is a thumbnail of {some}."
    headings = [
        "  " * level + (title if page is None else f"{title} (page {page})")
        for title, page, level in outline
        if level < _LEVELS_TOLD
    ][:_HEADINGS_TOLD]
    sheet.info[ABOUT] = "\n".join([f"{about} Its outline:", *headings]) if headings else about
    return sheet


def sheet_of(thumbnails: Sequence[Image.Image], labels: Sequence[str]) -> Image.Image:
    across = math.ceil(math.sqrt(len(thumbnails)))
    width = max(_LEAST_CELL, *(thumbnail.width for thumbnail in thumbnails)) + _GAP
    height = max(thumbnail.height for thumbnail in thumbnails) + _LABEL_HEIGHT + _GAP
    sheet = Image.new(
        "RGB", (across * width + _GAP, math.ceil(len(thumbnails) / across) * height), _BACKGROUND
    )
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(_LABEL_HEIGHT - 6)
    for index, (label, thumbnail) in enumerate(zip(labels, thumbnails, strict=True)):
        left, top = _GAP + index % across * width, index // across * height
        pen.text((left, top + 2), label, _INK, font)
        sheet.paste(thumbnail, (left, top + _LABEL_HEIGHT))
    return sheet
