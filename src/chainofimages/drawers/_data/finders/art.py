"""ASCII art, large lettering, and grids of characters.

Each line is judged by itself first. Then each block of such lines is judged as a whole.
"""

import re
from collections.abc import Iterator, Sequence

from chainofimages.drawers._data.finders.notations import MATHS
from chainofimages.drawers._data.found import (
    CHOICE,
    TAKEN,
    FigurePlan,
    FigureSource,
    Found,
    lines_of,
    masked,
)

_WIDEST = 2000  # characters of a line that are looked at
_LEAST_ROWS, _LEAST_MARKS = 3, 8
_LONGEST_GAP = 2  # empty lines
# Each of these is a share of the marks, which are the characters that are not spaces.
_PROSE = 0.5  # in words, from which a line is prose
_WORDY = 0.25  # in words, above which a block needs as many strokes to be a diagram
_SYMBOLS = 0.45  # that are neither letters nor digits
_MOST_VARIETY = 0.5  # that differ from each other, in a grid

_FENCE = re.compile(r"\s*+```\w*+\s*+")
_LETTERS = re.compile(r"[^\W\d_]{2,}+")
_IN_MATHS = re.compile(r"\\[a-z]{3}|\w\}? ?&?= ?[-\w\\]")  # Art may have dollars and brackets too.
_STROKE = re.compile(r"[-|/\\+=*#~─-▟]")
_NUMBERS = re.compile(
    r"(?m)(?:^[ \t]*+\[{0,2}(?:-?\d{1,3}+[ ,]++){2,39}+-?\d{1,3}+\]{0,2},?[ \t\r]*+(?:\n|\Z)){3,}+"
)


def grids_of_numbers(text: str) -> Iterator[Found]:
    """Such as a sudoku, which would otherwise pass for one long series."""
    if re.search(r"(?i)\bseries\b", text):
        return
    for match in _NUMBERS.finditer(text):
        rows = [re.findall(r"-?\d+", line) for line in match[0].strip().split("\n")]
        if len(set(map(len, rows))) == 1:
            wide = max(len(cell) for row in rows for cell in row)
            source = "\n".join(" ".join(cell.rjust(wide) for cell in row) for row in rows)
            yield _found(match.start(), match.start() + len(match[0].rstrip()), source)


def find(text: str) -> Iterator[Found]:
    maths = [match.span() for match in MATHS.finditer(text) if _IN_MATHS.search(match[0])]
    starts, lines = zip(*lines_of(masked(text, maths)), strict=True)
    for rows in _blocks(lines):
        start = starts[rows[0]]
        end = starts[rows[-1]] + len(lines[rows[-1]])
        yield _found(start, end, text[start:end])


def _found(start: int, end: int, source: str) -> Found:
    return Found([(start, end)], "text art", FigurePlan([FigureSource(source, "grid")]))


def _blocks(lines: Sequence[str]) -> Iterator[list[int]]:
    """The numbers of each picture's lines. It may have an empty line or two inside it."""
    blocks: list[list[int]] = []
    for number, line in enumerate(lines):
        if not _is_drawn(line[:_WIDEST]):
            continue
        between = lines[blocks[-1][-1] + 1 : number] if blocks else None
        if between is not None and len(between) <= _LONGEST_GAP and not "".join(between).strip():
            blocks[-1].append(number)
        else:
            blocks.append([number])
    return (rows for rows in blocks if _is_picture([lines[number] for number in rows]))


def _share_in_words(text: str) -> float:
    """Of its marks, those that could be parts of words, and are not just used as ink."""
    count = 0
    for word in map(str.lower, _LETTERS.findall(text)):
        can_be_spoken = not word.isascii() or re.search("[aeiouy]", word)
        if can_be_spoken and len(set(word)) > 2 and not re.search(r"(.)\1\1", word):
            count += len(word)
    return count / len("".join(text.split()))


def _is_drawn(line: str) -> bool:
    if not line.strip() or TAKEN in line or _FENCE.fullmatch(line) or CHOICE.match(line):
        return False
    return "  " in line.rstrip() or _share_in_words(line) < _PROSE


def _is_picture(lines: list[str]) -> bool:
    marks = "".join("".join(lines).split())
    if len(marks) < _LEAST_MARKS or len(lines) < _LEAST_ROWS:
        return False
    is_even = len({len(line.rstrip()) for line in lines}) == 1
    is_a_grid = is_even and len(set(marks)) < _MOST_VARIETY * len(marks)
    if len(_STROKE.findall(marks)) / len(marks) < _WORDY < _share_in_words(" ".join(lines)):
        return is_a_grid and marks.isupper()
    has_gaps = sum("  " in line.rstrip() for line in lines) >= len(lines) / 2
    is_of_symbols = sum(not mark.isalnum() for mark in marks) > _SYMBOLS * len(marks)
    return has_gaps or is_a_grid or is_of_symbols
