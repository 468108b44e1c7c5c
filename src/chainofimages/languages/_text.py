"""Text in which position matters: ASCII art, large lettering, mazes and other grids."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from chainofimages._core.errors import DrawingError, check_choice
from chainofimages._core.values import Table
from chainofimages.languages._shared import in_worker

Style = Literal["auto", "glyphs", "lines", "ink"]
Cells = dict[tuple[int, int], str]  # by column and row
Stroke = list[tuple[float, float]]

_MAX_CELLS = 60_000
_WIDE, _TALL = 12, 22  # a cell, for a font of size 20
# Each stroke's points, in halves of a cell across and down.
_STROKES: dict[str, Stroke] = {
    "|": [(1, 0), (1, 2)], "/": [(2, 0), (0, 2)], "\\": [(0, 0), (2, 2)], "_": [(0, 2), (2, 2)],
    "-": [(0, 1), (2, 1)], "(": [(1, 0), (0.2, 0.6), (0.2, 1.4), (1, 2)],
    "<": [(2, 0), (0.4, 1), (2, 2)],
    ")": [(1, 0), (1.8, 0.6), (1.8, 1.4), (1, 2)], ">": [(0, 0), (1.6, 1), (0, 2)],
}  # fmt: skip
# Among lettering's strokes, these stand for corners and points.
_JOINTS: dict[str, Stroke] = {
    "V": [(-1, 0), (1, 2), (3, 0)], "'": [(1, 0), (1, 0.7)], "`": [(1, 0), (1, 0.7)],
    ",": [(1, 1.3), (1, 2)], ".": [(1, 1.3), (1, 2)],
}  # fmt: skip
# As ink, some characters fill only part of a cell's height.
_SPANS = dict.fromkeys(".,_▄", (0.5, 1)) | dict.fromkeys("'`\"~^▀", (0, 0.5))
_SHADOWS = "╗╔╝╚║═░"
_DOTS = ".:'"
_MANY_STROKES, _ONLY_STROKES = 0.35, 0.85  # as shares of the characters
_THIN_PEN, _THICK_PEN = 2.4, 5
# Large lettering has so many rows, is so many times as wide, and fills so much of its rectangle.
_LETTERING_ROWS, _LETTERING_ASPECT = range(3, 15), 2.2
_LEAST_FILLED, _MOST_FILLED = 0.25, 0.9
_WORD_OR_NUMBER = re.compile(
    r"(?i:(?=.*[aeiouy]))[A-Z]?[a-z]+:?|[A-Z]+|[^\W\x00-\x7f]+|-?\d+(?:\.\d+)?"
)
_WRITTEN_SHARE = 0.2  # of its characters
_MARGIN = 0.07  # of the longer side
_FLATTEST = 0.6  # a picture's height over its width


@dataclass(frozen=True, kw_only=True)
class TextGrid:
    """Characters in rows and columns, as they stand. It needs no extra."""

    style: Style = "auto"
    """`"glyphs"` shows each character, `"lines"` joins strokes such as `/`, `|` and `_`, and
    `"ink"` fills every cell that is not a space. `"auto"` chooses by the characters."""

    name = "grid"
    guide = "Characters in rows and columns, such as ASCII art, a maze or a board. Spaces count."

    def __post_init__(self) -> None:
        check_choice("style", self.style, Style)

    def to_svg(self, source: str, /, *, data: Mapping[str, Table]) -> str:
        """Black on white, with a margin."""
        return in_worker(_draw, source, self.style)


def _draw(source: str, style: Style) -> str:
    cells = _cells(source)
    columns, rows = (max(axis) + 1 for axis in zip(*cells, strict=True))
    strokes = sum(character in _STROKES for character in cells.values()) / len(cells)
    blocks = _without_a_dotted_ground(cells)
    is_lettering = _is_lettering(blocks, columns, rows)
    if style == "auto" and strokes > _MANY_STROKES:
        style = "lines"
    elif style == "auto":
        style = "ink" if is_lettering and not _is_to_be_read(source) else "glyphs"

    wide = _WIDE
    if style == "ink":
        body = _ink(blocks)
    elif style == "lines":
        drawn = _STROKES | _JOINTS if is_lettering and strokes > _ONLY_STROKES else _STROKES
        rest = {at: character for at, character in cells.items() if character not in drawn}
        body = _lines(cells, drawn, thick=is_lettering) + _glyphs(rest, wide)
    else:
        if len(cells) == columns * rows:  # A board or a maze, whose cells are square.
            wide = _TALL
        body = _glyphs(cells, wide)
    return _framed(body, columns * wide, rows * _TALL)


def _framed(body: str, width: int, height: int) -> str:
    margin = _MARGIN * max(width, height)
    # Many models stretch a picture to a square, so a long word gets room above and below.
    above = max(margin, (_FLATTEST * (width + 2 * margin) - height) / 2)
    box = f"{-margin} {-above} {width + 2 * margin} {height + 2 * above}"
    return f'<svg viewBox="{box}">{body}</svg>'


def _without_a_dotted_ground(cells: Cells) -> Cells:
    """Many dots, beside one other character, are the ground on which that one stands."""
    counts = Counter(cells.values())
    has_many_dots = counts["."] + counts[":"] > len(cells) / 3
    if has_many_dots and len(counts.keys() - set(_DOTS)) == 1:
        return {at: character for at, character in cells.items() if character not in _DOTS}
    return cells


def _cells(source: str) -> Cells:
    cells: Cells = {}
    for row, line in enumerate(source.expandtabs().splitlines()):
        column = 0
        for character in unicodedata.normalize("NFC", line):
            if unicodedata.category(character)[0] not in "ZCM":  # spaces, controls and accents
                cells[column, row] = character
            column += _columns_taken(character)
        if len(cells) > _MAX_CELLS:
            raise DrawingError(f"The grid has more than {_MAX_CELLS:,} characters.")
    if not cells:
        raise DrawingError("The grid has no visible characters.")
    left, top = (min(axis) for axis in zip(*cells, strict=True))
    return {(x - left, y - top): character for (x, y), character in cells.items()}


def _columns_taken(character: str) -> int:
    if unicodedata.east_asian_width(character) in "WF":
        return 2
    return 0 if unicodedata.category(character)[0] in "CM" else 1


def _is_to_be_read(source: str) -> bool:
    """Whether it has words or numbers, or single letters that stand apart, as a table does."""
    tokens = [token for token in re.split(r"[\s|]+", source) if token]
    written = [
        token for token in tokens if _WORD_OR_NUMBER.fullmatch(token) and len(set(token)) > 1
    ]
    stands_apart = all(len(token) == 1 for token in tokens) and len(set(tokens)) > 1
    return stands_apart or sum(map(len, written)) > _WRITTEN_SHARE * sum(map(len, tokens))


def _is_lettering(cells: Cells, columns: int, rows: int) -> bool:
    """A wide, low band of marks, with no frame round it and no gap after every one."""
    is_a_band = rows in _LETTERING_ROWS and columns >= _LETTERING_ASPECT * rows
    if not is_a_band or not _LEAST_FILLED < len(cells) / (columns * rows) < _MOST_FILLED:
        return False
    framed = any(all((x, y) in cells for x in range(columns)) for y in (0, rows - 1))
    spaced = all((x + 1, y) not in cells for x, y in cells)
    return not (framed and all((0, y) in cells for y in range(rows))) and not spaced


def _ink(cells: Cells) -> str:
    inked = {at: c for at, c in cells.items() if c not in _SHADOWS} or cells
    boxes = ""
    for (x, y), character in inked.items():
        top, bottom = _SPANS.get(character, (0, 1))
        boxes += f"M{x * _WIDE} {(y + top) * _TALL:g}h{_WIDE}v{(bottom - top) * _TALL:g}h-{_WIDE}z"
    # Cells that touch only at a corner are one slanting stroke.
    slants = "".join(
        f"M{(x + 0.5) * _WIDE} {(y + 0.5) * _TALL}l{side * _WIDE} {_TALL}"
        for x, y in inked
        for side in (-1, 1)
        if (x + side, y + 1) in inked and not {(x + side, y), (x, y + 1)} & inked.keys()
    )
    return f'<path d="{boxes}"/><path d="M0 0{slants}" stroke="black" stroke-width="{_WIDE}"/>'


def _lines(cells: Cells, drawn: Mapping[str, Stroke], *, thick: bool) -> str:
    lines = [
        [(2 * x + across, 2 * y + down) for across, down in drawn[character]]
        for (x, y), character in cells.items()
        if character in drawn
    ]
    lines += _joins(lines)
    pen = _THICK_PEN if thick else _THIN_PEN
    data = "".join(
        "M" + " ".join(f"{x * _WIDE / 2:g},{y * _TALL / 2:g}" for x, y in line) for line in lines
    )
    style = (
        f'fill="none" stroke="black" stroke-width="{pen}" stroke-linecap="round" '
        'stroke-linejoin="round"'
    )
    return f'<path d="{data}" {style}/>' if lines else ""


def _joins(lines: list[Stroke]) -> list[Stroke]:
    """A stroke ends in the middle of its cell or at a corner, so neighbours miss by half a cell."""
    ends = Counter(point for line in lines for point in (line[0], line[-1]))
    return [
        [(x, y), (x + 1, y)]
        for (x, y), count in ends.items()
        if ends[x + 1, y] and 1 in (count, ends[x + 1, y])
    ]


def _glyphs(cells: Cells, wide: int) -> str:
    rows: dict[int, list[tuple[int, str]]] = {}
    for (x, y), character in cells.items():
        rows.setdefault(y, []).append((x * wide + (wide - _WIDE) // 2, character))
    texts = "".join(
        f'<text x="{" ".join(str(x) for x, _ in row)}" y="{y * _TALL + 17}">'
        f"{html.escape(''.join(character for _, character in row))}</text>"
        for y, row in rows.items()
    )
    return f'<g font-family="monospace" font-size="20" stroke="black" stroke-width=".5">{texts}</g>'
