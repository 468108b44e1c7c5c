"""ASCII art, large lettering, and grids of characters.

Each line is judged by itself first. Then each block of such lines is judged as a whole.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from chainofimages.drawers._data.finders.formulas import MATHS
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
_MOST_CAPTION_WORDS = 2

# Each of these is a share of the marks, which are the characters that are not spaces.
_PROSE, _SPACED_PROSE = 0.5, 0.75  # in words, from which a line is prose
_WORDY_BLOCK = 0.25  # in words, above which a block needs as many strokes to be a diagram
_SYMBOLS_OF_A_LINE, _SYMBOLS_OF_A_BLOCK = 0.5, 0.45
_BRACKETS_OF_CODE = 0.8
_VARIETY_OF_A_GRID, _VARIETY_OF_A_SOLID = 5 / 6, 0.25  # that are different from each other

_FENCE = re.compile(r"\s*+```\w*+\s*+")
_LETTERS = re.compile(r"[^\W\d_]{2,}+")
_FREE_LETTERS = re.compile(r"""(?<![^\s("'*_])[^\W\d_]{2,}+(?=[.,:;?!)"'*_]{0,4}+(?:\s|$))""")
_LISTED = re.compile(
    r"""\s*+(?:\(?[A-Za-z\d]{1,2}[.)]|[-*•>]|#{1,4}) ++[\w$("'*`\[-]\S*+(?: \S++)*+\s*+$"""
)
_WRITTEN = re.compile(  # equations, addresses, times, keys and values, LaTeX, and paths
    r"""\w ?(?:[=≈≤≥]|->) ?[-(\w]|://|\w@\w|\d:\d\d|"\w++":|^\s*+[\w-]{2,}+:(?: |$)"""
    r"|\\[a-z]{3}|[a-z]{3}[./_][a-z]{2}"
)
_IN_MATHS = re.compile(r"\\[a-z]{3}|\w\}? ?&?= ?[-\w\\]")  # Art may have dollars and brackets too.
_STROKE = re.compile(r"[-|/\\+=*#~─-▟]")
_AMOUNT = re.compile(r"\s*+(?![\d.]{4,}+\s*+$)[-+$(]?[\d.,/%)-]++(?: [\d.,/%)-]++)?\s*+")
_SPACED_OUT = re.compile(r"\s*+(?:\S ++){2,}+\S\s*+")  # as in "X O X"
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
    """The numbers of each picture's lines."""
    drawn = [_is_drawn(line[:_WIDEST]) for line in lines]
    inside = list(drawn)
    for number in range(1, len(lines)):
        more_follows = any(drawn[number + 1 : number + 3])
        if inside[number - 1] and _continues(lines[number], more_follows):
            inside[number] = True
    for is_inside, group in groupby(range(len(lines)), inside.__getitem__):
        rows = list(group)
        if is_inside and _is_picture([lines[number] for number in rows if drawn[number]]):
            yield rows


def _in_words(pattern: re.Pattern[str], text: str, variety: int = 1) -> int:
    """How many of the letters could be parts of words, and are not just used as ink."""
    count = 0
    for word in map(str.lower, pattern.findall(text)):
        can_be_spoken = not word.isascii() or re.search("[aeiouy]", word)
        if can_be_spoken and len(set(word)) >= variety and not re.search(r"(.)\1\1", word):
            count += len(word)
    return count


def _symbols(marks: str) -> float:
    return sum(not mark.isalnum() for mark in marks) / len(marks)


def _is_never_art(line: str) -> bool:
    return bool(TAKEN in line or _FENCE.fullmatch(line) or CHOICE.match(line))


def _is_drawn(line: str) -> bool:
    marks = "".join(line.split())
    if not marks or _is_never_art(line):
        return False
    in_words = _in_words(_FREE_LETTERS, line) / len(marks)
    is_one_item = len(line.split()) == 2 and marks[-1].isalnum()
    if _LISTED.match(line) and (in_words or is_one_item):
        return False
    if "  " in line.strip():
        return in_words < _SPACED_PROSE or line.isupper()
    is_written = _WRITTEN.search(line) and _symbols(marks) < _SYMBOLS_OF_A_LINE
    return in_words < _PROSE and not is_written


def _continues(line: str, more_follows: bool) -> bool:
    """Art may have a signature or a caption inside it, and an empty line or two."""
    if not line.strip():
        return more_follows
    if _is_never_art(line):
        return False
    is_prose = _in_words(_FREE_LETTERS, line) > _PROSE * len(line.strip())
    if is_prose and (_LISTED.match(line) or line.rstrip().endswith(("?", ":"))):
        return False
    is_a_sentence = is_prose and len(_FREE_LETTERS.findall(line)) > _MOST_CAPTION_WORDS
    return line.startswith("  ") or (more_follows and not is_a_sentence)


def _is_picture(lines: list[str]) -> bool:
    marks = "".join("".join(lines).split())
    if len(marks) < _LEAST_MARKS or len(lines) < _LEAST_ROWS:
        return False
    if sum(mark in "{}[],;" for mark in marks) > _BRACKETS_OF_CODE * len(marks):
        return False
    has_gaps = sum("  " in line.rstrip() for line in lines) >= len(lines) / 2
    if not has_gaps and all(map(_AMOUNT.fullmatch, lines)):
        return False

    variety = len(set(marks)) / len(marks)
    is_a_grid = len({len(line.rstrip()) for line in lines}) == 1 and variety < _VARIETY_OF_A_GRID
    in_words = _in_words(_LETTERS, " ".join(lines), variety=3) / len(marks)
    strokes = len(_STROKE.findall(marks)) / len(marks)
    if strokes < _WORDY_BLOCK < in_words:
        return is_a_grid and marks.isupper()
    if has_gaps or is_a_grid or _symbols(marks) > _SYMBOLS_OF_A_BLOCK:
        return True
    is_solid = variety < _VARIETY_OF_A_SOLID and not any(" " in line.strip() for line in lines)
    return (is_solid and not in_words) or all(map(_SPACED_OUT.fullmatch, lines))
