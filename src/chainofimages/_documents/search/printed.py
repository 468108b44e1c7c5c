"""The words that go with a picture of a page."""

from collections.abc import Sequence

from chainofimages._core.documents import GAP, Document, Line, PagePrint, Region
from chainofimages._documents import ocr
from chainofimages._documents.reading_order import LineRow, rows_of

_LONGEST_TEXT = 10_000  # characters, for one picture
_LEFT_OUT = f"(Some print is covered or could not be read, and is left out, as at any {GAP}.)"
_LEAST_CELLS = 3  # in a table's row
_MARGIN_ROWS = 2  # such as a running head, between a page's edge and its table
_MOST_PAGES_BACK = 4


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
