"""What to show of a page round some words, and the words that go with that picture."""

import math
from collections.abc import Sequence
from statistics import median

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

from chainofimages._core.documents import GAP, Document, Line, PagePrint, Region
from chainofimages._core.pixels import in_fractions
from chainofimages._documents import ocr
from chainofimages._documents.reading_order import LineRow, rows_of

_SURVEY_SIDE = 400  # pixels, of the small copy in which ink is looked for
_INK = 200  # Darker is ink, once the contrast is stretched.
_PAPER = 252  # and anything darker than this is not, on a page that was never scanned
_SPECK_RADIUS, _SPECK = 4, 28  # Ink that covers less of its surroundings, out of 255, is dust.
_MARGIN = 0.01  # of the page
_SHAPE = 0.6  # a close-up's height over its width
# In heights of a line of print:
_WIDEST, _LOWEST, _HIGHEST = 110, 8, 36
_LONGEST_TEXT = 10_000  # characters, for one picture
_LEFT_OUT = f"(Some print is covered or could not be read, and is left out, as at any {GAP}.)"
_LEAST_CELLS = 3  # in a table's row
_MARGIN_ROWS = 2  # such as a running head, between a page's edge and its table
_MOST_PAGES_BACK = 4


class PageLayout:
    """Where a page has print and graphics."""

    def __init__(self, document: Document, page: int, lines: Sequence[Line] = ()) -> None:
        width, height = document.size_of(page)
        self._aspect = width / height
        small = document.thumbnail(page, 3 * _SURVEY_SIDE).convert("L")
        small.thumbnail((_SURVEY_SIDE, _SURVEY_SIDE * 4), Image.Resampling.BOX)
        # A line's thickness, as a share of the page's height, whichever way it runs.
        thicknesses = [min(line.region.height, line.region.width * self._aspect) for line in lines]
        self._line = median(thicknesses) if thicknesses else 1 / _HIGHEST
        self.print = _printed_area(_graphics(small, lines), lines)

    def around(self, words: Region) -> Region:
        """As wide as the print, for the rest of the row."""
        if words.height > 3 * max(words.width * self._aspect, self._line):  # They run up or down.
            across = _HIGHEST * self._line / self._aspect
            left, right = _centred(words.left, words.right, across, *self.print[::2])
            return self.print._replace(left=left, right=right)
        width = min(self.print.width, _WIDEST * min(self._line, 2 * words.height) / self._aspect)
        left, right = _centred(words.left, words.right, width, self.print.left, self.print.right)
        height = min(
            max(_SHAPE * width * self._aspect, _LOWEST * self._line), _HIGHEST * self._line
        )
        top, bottom = words.top - self._line, words.bottom + self._line
        top, bottom = _centred(top, bottom, height, self.print.top, self.print.bottom)
        return Region(left, top, right, bottom).clipped()

    def bands(self, most: int) -> list[Region]:
        """The print from top to bottom, in bands that overlap a little."""
        area = self.print
        count = min(math.ceil(area.height / (area.width * self._aspect)), most)
        step = area.height / count
        overlap = self._line if count > 1 else 0
        return [
            area._replace(
                top=max(area.top + index * step - overlap, area.top),
                bottom=min(area.top + (index + 1) * step + overlap, area.bottom),
            )
            for index in range(count)
        ]


def without_margins(document: Document, page: int) -> Region:
    """All that differs from the paper. A scan also loses its dust."""
    if document.facts()[page - 1].text is None and (lines := document.print_on(page).lines):
        return PageLayout(document, page, lines).print
    small = document.thumbnail(page, _SURVEY_SIDE).convert("L")
    box = small.point(lambda grey: grey < _PAPER).getbbox() or (0, 0, *small.size)
    return in_fractions(box, small.size).padded(_MARGIN)


def _printed_area(ink: Image.Image, lines: Sequence[Line]) -> Region:
    regions = [line.region for line in lines]
    if box := ink.getbbox():
        regions.append(in_fractions(box, ink.size))
    return Region.around(regions or [Region()]).padded(_MARGIN)


def _graphics(page: Image.Image, lines: Sequence[Line]) -> Image.Image:
    """A mask of the ink that is neither a line of print nor dust on the scanner."""
    ink = ImageOps.autocontrast(page).point(lambda grey: 255 if grey < _INK else 0)
    eraser = ImageDraw.Draw(ink)
    width, height = ink.size
    for line in lines:
        left, top, right, bottom = line.region
        eraser.rectangle((left * width, top * height, right * width, bottom * height), fill=0)
    density = ink.filter(ImageFilter.BoxBlur(_SPECK_RADIUS))
    return ImageChops.darker(ink, density.point(lambda share: 255 if share >= _SPECK else 0))


def _centred(
    low: float, high: float, length: float, least: float, most: float
) -> tuple[float, float]:
    """A stretch of at least `length` round `low` to `high`, moved to lie within the limits."""
    length = min(max(length, high - low), most - least)
    start = min(max((low + high - length) / 2, least), most - length)
    return start, start + length


def print_to_show(document: Document, page: int) -> PagePrint:
    """A page of a document that is a scan is recognised for this. A plain picture is not."""
    has_pages = document.file and document.file.has_pages
    return print_of(document, page) if has_pages else document.print_on(page)


def print_of(document: Document, page: int) -> PagePrint:
    """Its typed words and, for a scan, those that OCR reads."""
    facts = document.facts()[page - 1]
    has_only_pictures = facts.picture_share and not document.print_on(page).lines
    if (facts.is_scan or has_only_pictures) and ocr.is_installed():
        return document.recognise(page)
    return document.print_on(page)


def words_within(region: Region, page: PagePrint, chief: Region | None = None) -> str:
    """If they are too many, those nearest to `chief` stay."""
    rows = rows_of([line for line in page.lines if region.holds(line.region)], page.rotate)
    texts = list(map(_text_of, rows))
    has_chief = [chief is not None and any(chief.holds(x.region) for x in row) for row in rows]
    middle = has_chief.index(True) if any(has_chief) else 0
    room, kept = _LONGEST_TEXT, []
    for index in sorted(range(len(texts)), key=lambda index: abs(index - middle)):
        if room <= 0:
            break
        kept.append(index)
        room -= len(texts[index]) + 1
    text = "\n".join(texts[index][:_LONGEST_TEXT] for index in sorted(kept))
    if GAP in text or (page.is_unreadable and text):
        text += f"\n{_LEFT_OUT}"
    if len(kept) < len(texts):
        return f"Of its {len(texts):,} lines, these {len(kept):,} read:\n{text}"
    return f"It reads:\n{text}" if text else ""


def _text_of(row: Sequence[Line]) -> str:
    return " ".join(line.text.strip() for line in row)


def header_before(document: Document, page: int, place: Region) -> tuple[int, LineRow] | None:
    """For a place in a table that began on an earlier page: that page, and the header."""
    table = _table_at_the_edge(_rows(document, page))
    own = next((row for row in table if any(place.holds(line.region) for line in row)), None)
    if own is None or _shape(table[0]) != _shape(own):
        return None
    header = None
    for earlier in range(page - 1, max(page - 1 - _MOST_PAGES_BACK, 0), -1):
        rows = _rows(document, earlier)
        before = _table_at_the_edge(rows[::-1])[::-1]
        if not before or len(before[-1]) != len(own) or _text_of(before[0]) == _text_of(table[0]):
            break
        header = earlier, before[0]
        if _shape(before[0]) != _shape(own) or rows.index(before[0]) > _MARGIN_ROWS:
            break
    return header


def _rows(document: Document, page: int) -> list[LineRow]:
    shown = document.print_on(page)
    return rows_of(shown.lines, shown.rotate)


def _table_at_the_edge(rows: Sequence[LineRow]) -> list[LineRow]:
    """The rows of a table with which these start."""
    table = []
    for number, row in enumerate(rows):
        if len(row) >= _LEAST_CELLS:
            table.append(row)
        elif table or number >= _MARGIN_ROWS:
            break
    return table


def _shape(row: LineRow) -> list[bool]:
    """Which of its cells have no letters. A header's differs from that of the rows under it."""
    return [not any(map(str.isalpha, line.text)) for line in row]
