"""Text in which position matters: ASCII art, large lettering, mazes and other grids."""

import html
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from chainofimages._core.errors import DrawingError
from chainofimages._core.values import Table
from chainofimages.languages._shared import in_worker

Style = Literal["auto", "glyphs", "lines", "ink"]
Cells = dict[tuple[int, int], str]  # by column and row

_MAX_CELLS = 60_000
_WIDE, _TALL = 12, 22  # a cell, for a font of size 20
# Each stroke's points, in halves of a cell across and down.
_STROKES: dict[str, list[tuple[float, float]]] = {
    "|": [(1, 0), (1, 2)], "/": [(2, 0), (0, 2)], "\\": [(0, 0), (2, 2)], "_": [(0, 2), (2, 2)],
    "-": [(0, 1), (2, 1)], "(": [(1, 0), (0.2, 0.6), (0.2, 1.4), (1, 2)],
    "<": [(2, 0), (0.4, 1), (2, 2)],
    ")": [(1, 0), (1.8, 0.6), (1.8, 1.4), (1, 2)], ">": [(0, 0), (1.6, 1), (0, 2)],
}  # fmt: skip
# Among lettering's strokes, these stand for corners and points.
_JOINTS: dict[str, list[tuple[float, float]]] = {
    "V": [(-1, 0), (1, 2), (3, 0)], "'": [(1, 0), (1, 0.7)], "`": [(1, 0), (1, 0.7)],
    ",": [(1, 1.3), (1, 2)], ".": [(1, 1.3), (1, 2)],
}  # fmt: skip
# As ink, some characters fill only part of a cell's height.
_SPANS = dict.fromkeys(".,_▄", (0.5, 1)) | dict.fromkeys("'`\"~^▀", (0, 0.5))
_SHADOWS = "╗╔╝╚║═░"


@dataclass(frozen=True, kw_only=True)
class TextGrid:
    """Characters in rows and columns, as they stand. It needs no extra."""

    style: Style = "auto"
    """`"glyphs"` shows each character, `"lines"` joins strokes such as `/`, `|` and `_`, and
    `"ink"` fills every cell that is not a space. `"auto"` chooses by the characters."""

    name = "grid"
    guide = "Characters in rows and columns, such as ASCII art, a maze or a board. Spaces count."

    def __post_init__(self) -> None:
        if self.style not in get_args(Style):
            raise ValueError(
                f"style must be one of {', '.join(get_args(Style))}, not {self.style!r}."
            )

    def to_svg(self, source: str, /, *, data: Mapping[str, Table]) -> str:
        """Black on white, with a margin."""
        return in_worker(_draw, source, self.style)


def _draw(source: str, style: Style) -> str:
    cells = _cells(source)
    columns, rows = (max(axis) + 1 for axis in zip(*cells, strict=True))
    counts = Counter(cells.values())
    strokes = sum(counts[c] for c in _STROKES) / len(cells)
    # Dots may be the ground on which blocks stand, and one font's block is "_|".
    dotted = counts["."] + counts[":"] > len(cells) / 3 and len(counts.keys() - set(".:'")) == 1
    blocks = {at: c for at, c in cells.items() if c not in ".:'"} if dotted else cells
    if paired := source.count("_|") * 2 == len(cells):
        blocks = dict.fromkeys(cells, "#")
    lettering = _is_lettering(blocks, columns, rows)
    if style == "auto":
        style = "lines" if strokes > 0.35 and not paired else "ink" if lettering else "glyphs"
    # A board or a maze that fills its rectangle has square cells.
    wide = _TALL if style == "glyphs" and len(cells) == columns * rows else _WIDE
    if style == "ink":
        body = _ink(blocks)
    else:
        drawn = (
            _STROKES | (_JOINTS if lettering and strokes > 0.85 else {}) if style == "lines" else {}
        )
        body = _lines(cells, drawn, 5 if lettering else 2.4) + _glyphs(cells, drawn, wide)
    width, height = columns * wide, rows * _TALL
    margin = 0.07 * max(width, height)
    # Many models stretch a picture to a square, so a long word gets room above and below.
    above = max(margin, (0.6 * (width + 2 * margin) - height) / 2)
    return (
        f'<svg viewBox="{-margin} {-above} {width + 2 * margin} {height + 2 * above}">{body}</svg>'
    )


def _cells(source: str) -> Cells:
    cells: Cells = {}
    for row, line in enumerate(source.expandtabs().splitlines()):
        column = 0
        for character in unicodedata.normalize("NFC", line):
            kind = unicodedata.category(character)
            if kind[0] not in "ZCM":
                cells[column, row] = character
            column += 2 if unicodedata.east_asian_width(character) in "WF" else kind[0] not in "CM"
        if len(cells) > _MAX_CELLS:
            raise DrawingError(f"The grid has more than {_MAX_CELLS:,} characters.")
    if not cells:
        raise DrawingError("The grid has no visible characters.")
    left, top = (min(axis) for axis in zip(*cells, strict=True))
    return {(x - left, y - top): character for (x, y), character in cells.items()}


def _is_lettering(cells: Cells, columns: int, rows: int) -> bool:
    """A wide, low band of marks, with no frame round it and no gap after every one."""
    if not (
        2 < rows <= 14 and columns >= 2.2 * rows and 0.25 < len(cells) / (columns * rows) < 0.9
    ):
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


def _lines(cells: Cells, drawn: Mapping[str, list[tuple[float, float]]], pen: float) -> str:
    lines = [
        [(2 * x + across, 2 * y + down) for across, down in drawn[character]]
        for (x, y), character in cells.items()
        if character in drawn
    ]
    ends = Counter(point for line in lines for point in (line[0], line[-1]))
    # A stroke ends in the middle of its cell or at a corner, so neighbours miss by half a cell.
    for (x, y), count in ends.items():
        for gap in (1, 2):
            other = ends.get((x + gap, y))
            if other and (count + other == 2 or (gap == 1 and 1 in (count, other))):
                if gap == 1 or not (ends.get((x - 1, y)) or ends.get((x + 3, y)) or pen < 3):
                    lines.append([(x, y), (x + gap, y)])
                break
    data = "".join(
        "M" + " ".join(f"{x * _WIDE / 2:g},{y * _TALL / 2:g}" for x, y in line) for line in lines
    )
    style = (
        f'fill="none" stroke="black" stroke-width="{pen}" stroke-linecap="round" '
        'stroke-linejoin="round"'
    )
    return f'<path d="{data}" {style}/>' if lines else ""


def _glyphs(cells: Cells, drawn: Mapping[str, object], wide: int) -> str:
    rows: dict[int, list[tuple[int, str]]] = {}
    for (x, y), character in cells.items():
        if character not in drawn:
            rows.setdefault(y, []).append((x * wide + (wide - _WIDE) // 2, character))
    texts = "".join(
        f'<text x="{" ".join(str(x) for x, _ in row)}" y="{y * _TALL + 17}">'
        f"{html.escape(''.join(character for _, character in row))}</text>"
        for y, row in rows.items()
    )
    return f'<g font-family="monospace" font-size="20" stroke="black" stroke-width=".5">{texts}</g>'
