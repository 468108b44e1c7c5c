"""The typed words that a page shows, as lines in reading order."""

import ctypes
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from pypdfium2 import raw

from chainofimages._core.documents import Line, PagePrint, Region
from chainofimages._inputs.documents.pdfium import pages
from chainofimages._inputs.documents.pdfium.visibility import Visibility, address_of
from chainofimages._inputs.documents.reading_order import in_reading_order

_HYPHENS = "\x02\ufffe"  # PDFium's marks for one at a line's end
_SMALLEST = 1.5  # points, of a line's height; no one can read less
_SMALL_MARK = 2.5  # points; a dot or a dash may get no pixel, so it goes with its word
_CELL_GAP = 0.8  # in heights of a line; a wider gap parts columns or cells


class _Letter(NamedTuple):
    text: str
    position: int  # in the page's text
    owner: int  # the address of its text object
    region: Region  # its tight box


class _Word(NamedTuple):
    text: str
    region: Region  # as high as its line
    rotate: int


def print_on(page: Any, notes: Sequence[Line]) -> PagePrint:
    with closing(page.get_textpage()) as text:
        words = list(_shown_words(page, text))
    lengths = Counter[int]()
    for word in words:
        lengths[word.rotate] += len(word.text)
    turns = [rotate for rotate, _ in lengths.most_common()]
    lines: list[Line] = []
    for rotate in turns:  # Print that runs another way, as on an axis, comes after the rest.
        own = [word for word in words if word.rotate == rotate]
        lines += in_reading_order(list(_lines_of(own, rotate, page.get_size())), rotate)
    return PagePrint([*lines, *notes], turns[0] if turns else 0)


def _shown_words(page: Any, text: Any) -> Iterator[_Word]:
    runs = list(_runs_of_letters(page, text))
    if not runs:
        return
    visibility = Visibility(page, list({letter.owner for run in runs for letter in run}))
    place, size = pages.displayed(page), page.get_size()
    for letters in runs:
        angle = math.degrees(raw.FPDFText_GetCharAngle(text, letters[0].position))
        rotate = -(90 * round(angle / 90) + page.get_rotation()) % 360
        region = _line_box(text, letters, place)
        if region.turned(rotate).height * size[rotate % 180 == 0] < _SMALLEST:
            continue
        shown = _shown_letters(letters, visibility, size[1])
        if not shown and visibility.is_over_a_scan(letters[0].owner, region):
            shown = letters
        if shown:
            region = region if shown is letters else _line_box(text, shown, place)
            yield _Word("".join(letter.text for letter in shown), pages.on_the_page(region), rotate)


def _runs_of_letters(page: Any, text: Any) -> Iterator[list[_Letter]]:
    """Each ends at a space, or at a line's end."""
    place = pages.displayed(page)
    left, right, bottom, top = sides = [ctypes.c_double() for _ in range(4)]
    handle = text.raw
    run: list[_Letter] = []
    for index in range(text.count_chars()):
        character = _character(raw.FPDFText_GetUnicode(handle, index))
        owner = None if character.isspace() else raw.FPDFText_GetTextObject(handle, index)
        if owner:
            raw.FPDFText_GetCharBox(handle, index, *sides)
            region = place(left.value, bottom.value, right.value, top.value)
            run.append(
                _Letter(
                    "-" if character in _HYPHENS else character, index, address_of(owner), region
                )
            )
        if run and (not owner or character in _HYPHENS):
            yield run
            run = []
    if run:
        yield run


def _character(code: int) -> str:
    is_valid = 0 < code < 0xD800 or 0xE000 <= code < 0x110000
    return chr(code) if is_valid else " "


def _line_box(text: Any, letters: Sequence[_Letter], place: Any) -> Region:
    boxes = []
    for letter in (letters[0], letters[-1]):
        raw.FPDFText_GetLooseCharBox(text, letter.position, box := raw.FS_RECTF())
        boxes.append(place(box.left, box.bottom, box.right, box.top))
    return Region.around(boxes)


def _shown_letters(letters: list[_Letter], visibility: Visibility, height: float) -> list[_Letter]:
    """The list itself, if they all show."""
    seen = [visibility.shows(letter.owner, letter.region) for letter in letters]
    if all(seen):
        return letters
    kept = []
    for place, letter in enumerate(letters):
        is_small = letter.region.height * height < _SMALL_MARK or not letter.text.isalnum()
        has_a_shown_neighbour = any(seen[max(place - 1, 0) : place + 2])
        if seen[place] or (is_small and has_a_shown_neighbour):
            kept.append(letter)
    return kept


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
    height = min(one.height, other.height)
    overlap = min(one.bottom, other.bottom) - max(one.top, other.top)
    gap = max(other.left - one.right, one.left - other.right) * aspect  # Print may run leftwards.
    return overlap > height / 2 and gap < _CELL_GAP * max(one.height, other.height)


def _joined(words: Sequence[_Word]) -> Line:
    return Line(" ".join(word.text for word in words), Region.around(word.region for word in words))
