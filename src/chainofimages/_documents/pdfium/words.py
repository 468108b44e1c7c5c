"""The typed words that a page shows, in reading order. PDFium's text also has hidden ones.

The page is rendered as it is, with no text, and with each text object in a colour of
its own. A letter shows where its object's colour is on top, and the page differs from its ground.
"""

import ctypes
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby, pairwise, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops
from pypdfium2 import raw

from chainofimages._core.documents import GAP, Line, PagePrint, Region
from chainofimages._documents.pdfium import pages
from chainofimages._documents.reading_order import are_level, in_reading_order

_PIXELS_A_POINT, _MOST_PIXELS = 1.6, 16_000_000
_SHARP = raw.FPDF_RENDER_NO_SMOOTHTEXT  # so that each pixel of a letter has exactly its colour
_LEAST_CONTRAST = 20  # levels out of 255
_LEAST_HEIGHT = 0.4  # of a letter, which must be uncovered
_INK_CONTRAST, _LEAST_INK = 50, 0.04  # on a scan: in levels, and as a share of a word's box
_SCAN_SHARE = 0.5  # of a page, which its scan covers and a sticker does not
_PAPER = 200  # A cover that is darker than this can be seen.
_SPREAD = 0x9E3779  # It is odd, so each number times it has a colour of its own.
_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_HYPHENS = "\x02\ufffe"  # PDFium's marks for one at a line's end
_SMALLEST = 1.5  # points, of a line's height; no one can read less
_SMALL_MARK = 2.5  # points; a dot or a dash may get no pixel, so it goes with its word
_CELL_GAP = 0.8  # in heights of a line; a wider gap parts columns or cells
_RAISED = 0.15  # of a line's height, from which a digit is off the baseline
_ANGLE_STEP = 30  # degrees; print within half of this runs the same way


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


class _Letter(NamedTuple):
    text: str
    position: int  # in the page's text
    owner: int  # the address of its text object
    region: Region  # its tight box


class _Word(NamedTuple):
    text: str
    region: Region  # as high as its line
    angle: int  # the clockwise turn that would set it upright
    letters: Sequence[_Letter]


def print_on(page: Any, notes: Sequence[Line]) -> PagePrint:
    with closing(page.get_textpage()) as text:
        words = list(_words(page, text))
    words = _without_doubles(_as_shown(page, words), page.get_size()) if words else []
    lengths = Counter[int]()
    for word in words:
        lengths[word.angle] += len(word.text)
    angles = [angle for angle, _ in lengths.most_common()]
    lines: list[Line] = []
    for angle in angles:  # Print that runs another way, as a watermark does, follows the rest.
        own = [word for word in words if word.angle == angle]
        rotate = _right_angle(angle)
        lines += in_reading_order(list(_lines_of(own, rotate, page.get_size())), rotate)
    return PagePrint([*lines, *notes], _right_angle(angles[0]) if angles else 0)


def _right_angle(angle: int) -> int:
    return 90 * round(angle / 90) % 360


def _words(page: Any, text: Any) -> Iterator[_Word]:
    place, size = pages.displayed(page), page.get_size()
    for letters in _runs_of_letters(page, text):
        slope = math.degrees(raw.FPDFText_GetCharAngle(text, letters[0].position))
        angle = -(_ANGLE_STEP * round(slope / _ANGLE_STEP) + page.get_rotation()) % 360
        rotate = _right_angle(angle)
        region = _line_box(text, letters, place)
        height = region.turned(rotate).height
        if height * size[rotate % 180 == 0] < _SMALLEST:
            continue
        spelling = letters[0].text
        for before, letter in pairwise(letters):
            if before.owner != letter.owner and (letter.text.isdigit() or letter.text in "-−"):
                low, high = (_origin(text, each, place).turned(rotate) for each in (before, letter))
                spelling += _joint(before, (low.top - high.top) / height)
            spelling += letter.text
        yield _Word(_with_pairs_joined(spelling), region.clipped(), angle, letters)


def _joint(before: _Letter, rise: float) -> str:
    """What keeps a raised or lowered digit from joining a number, as in 10^6."""
    if rise > _RAISED:
        return "^"
    return " " if rise < -_RAISED and before.text.isdigit() else ""


def _with_pairs_joined(text: str) -> str:
    """PDFium gives a letter beyond the basic plane as two surrogates."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _origin(text: Any, letter: _Letter, place: Any) -> Region:
    x, y = ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetCharOrigin(text, letter.position, x, y)
    point: Region = place(x.value, y.value, x.value, y.value)
    return point


def _runs_of_letters(page: Any, text: Any) -> Iterator[list[_Letter]]:
    """Each ends at a space, or at a line's end."""
    place = pages.displayed(page)
    left, right, bottom, top = sides = [ctypes.c_double() for _ in range(4)]
    handle = text.raw
    run: list[_Letter] = []
    for index in range(text.count_chars()):
        code = raw.FPDFText_GetUnicode(handle, index)
        character = chr(code) if 0 < code < 0x110000 else " "
        owner = None if character.isspace() else raw.FPDFText_GetTextObject(handle, index)
        if owner:
            raw.FPDFText_GetCharBox(handle, index, *sides)
            region = place(left.value, bottom.value, right.value, top.value)
            printed = "-" if character in _HYPHENS else character
            run.append(_Letter(printed, index, pages.address_of(owner), region))
        if run and (not owner or character in _HYPHENS):
            yield run
            run = []
    if run:
        yield run


def _line_box(text: Any, letters: Sequence[_Letter], place: Any) -> Region:
    boxes = []
    for letter in (letters[0], letters[-1]):
        raw.FPDFText_GetLooseCharBox(text, letter.position, box := raw.FS_RECTF())
        boxes.append(place(box.left, box.bottom, box.right, box.top))
    return Region.around(boxes)


def _as_shown(page: Any, words: Sequence[_Word]) -> list[_Word]:
    """A word that is partly or visibly covered becomes a gap. Of any other, nothing is left."""
    visibility = Visibility(page, list({letter.owner for w in words for letter in w.letters}))
    height = page.get_size()[1]
    seen = [[visibility.shows(each.owner, each.region) for each in w.letters] for w in words]
    in_a_scan = {
        index: visibility.has_print(word.region)
        for index, word in enumerate(words)
        if not any(seen[index])
        and visibility.lies_in_a_scan(word.letters[0].owner, [x.region for x in word.letters])
    }
    # A text layer has print under most of its words. Other text meets a picture's ink by chance.
    is_a_layer = 2 * sum(in_a_scan.values()) > len(in_a_scan)
    shown = []
    for index, word in enumerate(words):
        if _is_whole(word, seen[index], height) or (is_a_layer and in_a_scan.get(index)):
            shown.append(word)
        elif any(seen[index]) or visibility.has_a_cover(word.region):
            shown.append(word._replace(text=GAP))
    return shown


def _is_whole(word: _Word, seen: Sequence[bool], page_height: float) -> bool:
    return any(seen) and all(
        is_seen or not letter.text.isalnum() or letter.region.height * page_height < _SMALL_MARK
        for letter, is_seen in zip(word.letters, seen, strict=True)
    )


def _without_doubles(words: Sequence[_Word], size: tuple[float, float]) -> list[_Word]:
    """Print may be struck twice, within a point or so, to look bold. The upper copy stays."""
    taken: set[tuple[str, int, int]] = set()
    kept = set()
    for index in sorted(range(len(words)), key=lambda n: (words[n].text == GAP, -n)):
        word = words[index]
        spelling = "".join(letter.text for letter in word.letters)
        x, y = round(word.region.left * size[0]), round(word.region.top * size[1])
        if taken.isdisjoint(product([spelling], (x - 1, x, x + 1), (y - 1, y, y + 1))):
            taken.add((spelling, x, y))
            kept.add(index)
    return [words[index] for index in sorted(kept)]


def _lines_of(words: Sequence[_Word], rotate: int, size: tuple[float, float]) -> Iterator[Line]:
    """Join the words that follow each other closely, both in the file and on the page."""
    aspect = size[0] / size[1] if rotate % 180 == 0 else size[1] / size[0]
    line: list[_Word] = []
    for word in words:
        if line and not _adjoin(line[-1].region.turned(rotate), word.region.turned(rotate), aspect):
            yield _joined(line)
            line = []
        line.append(word)
    if line:
        yield _joined(line)


def _adjoin(one: Region, other: Region, aspect: float) -> bool:
    gap = max(other.left - one.right, one.left - other.right) * aspect  # Print may run leftwards.
    return are_level(one, other) and gap < _CELL_GAP * max(one.height, other.height)


def _joined(words: Sequence[_Word]) -> Line:
    runs = groupby(word.text for word in words)
    text = " ".join(GAP if text == GAP else " ".join(run) for text, run in runs)
    return Line(text, Region.around(word.region for word in words))
