"""Which letters a page shows. PDFium's text also has those that are covered, white or cut off.

The page is rendered as it is, with no text, and with each text object in a colour of
its own. A letter shows where its object's colour is on top, and the page differs from its ground.
"""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops
from pypdfium2 import raw

from chainofimages._core.documents import Region
from chainofimages._documents.pdfium import pages

_PIXELS_A_POINT, _MOST_PIXELS = 1.6, 16_000_000
_SHARP = raw.FPDF_RENDER_NO_SMOOTHTEXT  # so that each pixel of a letter has exactly its colour
_LEAST_CONTRAST = 20  # levels out of 255
_LEAST_HEIGHT = 0.4  # of a letter, which must be uncovered
_INK_CONTRAST, _LEAST_INK = 50, 0.04  # on a scan: in levels, and as a share of a word's box
_SCAN_SHARE = 0.5  # of a page, which its scan covers and a sticker does not
_PAPER = 200  # A cover that is darker than this can be seen.
_SPREAD = 0x9E3779  # It is odd, so each number times it has a colour of its own.
_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)


class Visibility:
    """Making one spoils the page for any other rendering."""

    def __init__(self, page: Any, owners: Sequence[int]) -> None:
        """`owners` are the addresses of the text objects that have letters in the page's text."""
        width, height = page.get_size()
        scale = min(_PIXELS_A_POINT, math.sqrt(_MOST_PIXELS / (width * height)))
        side = scale * max(width, height)
        self._colours = {owner: n * _SPREAD % 2**24 for n, owner in enumerate(owners, 1)}
        self._known = set(self._colours.values())
        self._pictures = pages.pictures_on(page)
        stacked = pages.objects_on(page, raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_IMAGE)
        self._level = {pages.address_of(item): level for level, (item, _) in enumerate(stacked)}
        objects = [item for item, _ in pages.objects_on(page, raw.FPDF_PAGEOBJ_TEXT)]
        modes = [raw.FPDFTextObj_GetTextRenderMode(item) for item in objects]
        smooth = pages.render(page, Region(), side, flags=0)
        shown = pages.render(page, Region(), side, _SHARP)
        for item in objects:
            raw.FPDFTextObj_SetTextRenderMode(item, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
        ground = pages.render(page, Region(), side, _SHARP)
        for item, mode in zip(objects, modes, strict=True):
            # Any other repeats an earlier one, as for a shadow, and would cover it.
            if (colour := self._colours.get(pages.address_of(item))) and mode not in _UNPAINTED:
                raw.FPDFTextObj_SetTextRenderMode(item, mode)
                _recolour(item, colour)
        coloured = pages.render(page, Region(), side, _SHARP)
        self._ground = ground
        self._colour_at = np.asarray(coloured.convert("RGBX")).view("<u4")[..., 0] & 0xFFFFFF
        self._stands_out, self._is_marked = _differ(shown, ground), _differ(smooth, ground)

    def shows(self, owner: int, region: Region) -> bool:
        """Whether the letter with this tight box can be seen."""
        window = self._window(region)
        colours, stands_out = self._colour_at[window], self._stands_out[window]
        own = colours == self._colours[owner]
        if self._is_tall_enough(own & stands_out, region):
            return True
        if (own & ~stands_out).any():
            return False
        # A thin letter may get no sharp pixel, and under a highlight it has no object's colour.
        inside = colours[:, 1:-1] if colours.shape[1] > 2 else colours
        others = self._known.intersection(inside.ravel().tolist()) - {self._colours[owner]}
        return not others and self._is_tall_enough(self._is_marked[window], region)

    def _is_tall_enough(self, pixels: NDArray[np.bool_], region: Region) -> bool:
        rows = int(np.count_nonzero(pixels.any(axis=1)))
        return rows >= max(_LEAST_HEIGHT * region.height * self._ground.height, 1)

    def lies_in_a_scan(self, owner: int, letters: Sequence[Region]) -> bool:
        """Whether an unpainted word is where a text layer would be: over a picture, or under one
        that fills the page. Under any smaller picture, it is hidden.
        """
        word = Region.around(letters)
        if (self._colour_at[self._window(word)] == self._colours[owner]).any():
            return False
        here = {key: box for key, box in self._pictures.items() if any(map(box.holds, letters))}
        above = [box for key, box in here.items() if self._level[key] > self._level.get(owner, 0)]
        return bool(here) and all(box.width * box.height > _SCAN_SHARE for box in above)

    def has_print(self, region: Region) -> bool:
        """A scan's print is strokes. The edge of a black box is none, and changes once a row."""
        greys = self._greys(region)
        if not greys.size:
            return False
        is_ink = np.abs(greys - np.median(greys)) > _INK_CONTRAST
        has_strokes = (np.count_nonzero(np.diff(is_ink, axis=1), axis=1) >= 2).any()
        return bool(has_strokes and is_ink.mean() >= _LEAST_INK)

    def has_a_cover(self, region: Region) -> bool:
        """Whether a reader sees something here, such as a black box, and not just paper."""
        greys = self._greys(region)
        return bool(greys.size and greys.mean() < _PAPER)

    def _greys(self, region: Region) -> NDArray[np.int16]:
        rows, columns = self._window(region)
        box = self._ground.crop((columns.start, rows.start, columns.stop, rows.stop))
        return np.asarray(box.convert("L"), dtype=np.int16)

    def _window(self, region: Region) -> tuple[slice, slice]:
        width, height = self._ground.size
        left, top, right, bottom = region.clipped()
        return (
            slice(int(top * height), math.ceil(bottom * height)),
            slice(int(left * width), math.ceil(right * width)),
        )


def _recolour(item: Any, colour: int) -> None:
    """It keeps its opacity, or a faint watermark would cover the print under it."""
    for read, write in (
        (raw.FPDFPageObj_GetFillColor, raw.FPDFPageObj_SetFillColor),
        (raw.FPDFPageObj_GetStrokeColor, raw.FPDFPageObj_SetStrokeColor),
    ):
        *channels, alpha = (ctypes.c_uint(255) for _ in range(4))
        read(item, *channels, alpha)
        write(item, *colour.to_bytes(3, "little"), alpha.value)


def _differ(one: Image.Image, other: Image.Image) -> NDArray[np.bool_]:
    red, green, blue = ImageChops.difference(one, other).split()
    return np.asarray(ImageChops.lighter(ImageChops.lighter(red, green), blue)) > _LEAST_CONTRAST
