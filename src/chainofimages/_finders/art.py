"""ASCII art, large lettering, and grids of characters."""

import re
from collections.abc import Iterator
from itertools import groupby

from chainofimages._finders.found import CHOICE, TAKEN, Found, Plan, Source, lines_of

_WIDEST = 2000
_FENCE = re.compile(r"\s*+```\w*+\s*+")
_LETTERS = re.compile(r"[^\W\d_]{2,}+")
_FREE_LETTERS = re.compile(r"""(?<![^\s("'*_])[^\W\d_]{2,}+(?=[.,:;?!)"'*_]{0,4}+(?:\s|$))""")
_LISTED = re.compile(
    r"""\s*+(?:\(?[A-Za-z\d]{1,2}[.)]|[-*•>]|#{1,4}) ++[\w$("'*`\[-]\S*+(?: \S++)*+\s*+$"""
)
_WRITTEN = re.compile(  # equations, addresses, times, keys and values, LaTeX, and paths
    r"""\w ?[=≈≤≥] ?[-(\w]|://|\w@\w|\d:\d\d|"\w++":|^\s*+[\w-]{2,}+:(?: |$)"""
    r"|\\[a-z]{3}|[a-z]{3}[./_][a-z]{2}"
)
_STROKE = re.compile(r"[-|/\\+=*#~─-▟]")
_AMOUNT = re.compile(r"\s*+(?![\d.]{4,}+\s*+$)[-+$(]?[\d.,/%)-]++(?: [\d.,/%)-]++)?\s*+")
_NUMBERS = re.compile(
    r"(?m)(?:^[ \t]*+\[{0,2}(?:-?\d{1,3}+[ ,]++){2,39}+-?\d{1,3}+\]{0,2},?[ \t\r]*+(?:\n|\Z)){3,}+"
)


def grids_of_numbers(text: str) -> Iterator[Found]:
    """Such as a sudoku, which would otherwise pass for one long series."""
    for match in () if re.search(r"(?i)\bseries\b", text) else _NUMBERS.finditer(text):
        rows = [re.findall(r"-?\d+", line) for line in match[0].strip().split("\n")]
        if len(set(map(len, rows))) == 1:
            wide = max(len(cell) for row in rows for cell in row)
            source = "\n".join(" ".join(cell.rjust(wide) for cell in row) for row in rows)
            yield _found(match.start(), match.start() + len(match[0].rstrip()), source)


def find(text: str) -> Iterator[Found]:
    lines = lines_of(text)
    sure = [_is_drawn(line[:_WIDEST]) for _, line in lines]
    inside = list(sure)
    for index in range(1, len(lines)):
        inside[index] |= inside[index - 1] and _goes_on(
            lines[index][1], sure[index + 1 : index + 3]
        )
    for is_inside, group in groupby(range(len(lines)), inside.__getitem__):
        block = list(group)
        if is_inside:
            blocks = [block] if _is_picture([lines[n][1] for n in block if sure[n]]) else []
        else:  # The rows of a word search look like words, one by one.
            alike = groupby(block, lambda n: _capitals(lines[n][1]))
            blocks = [rows for width, some in alike if len(rows := list(some)) > 2 and width > 2]
        for rows in blocks:
            start = lines[rows[0]][0]
            end = lines[rows[-1]][0] + len(lines[rows[-1]][1])
            yield _found(start, end, text[start:end])


def _found(start: int, end: int, source: str) -> Found:
    return Found([(start, end)], "text art", Plan([Source(source, "grid")]))


def _capitals(line: str) -> int:
    return len(line.strip()) if re.fullmatch(r"\s*+[A-Z]++\s*+", line) else 0


def _in_words(pattern: re.Pattern[str], text: str, variety: int = 1) -> int:
    """How many of the letters could be parts of words, and are not just used as ink."""
    words = (word.lower() for word in pattern.findall(text))
    spoken = (word for word in words if not word.isascii() or re.search("[aeiouy]", word))
    return sum(len(w) for w in spoken if len(set(w)) >= variety and not re.search(r"(.)\1\1", w))


def _symbols(marks: str) -> float:
    return sum(not mark.isalnum() for mark in marks) / len(marks)


def _is_drawn(line: str) -> bool:
    marks = "".join(line.split())
    in_words = _in_words(_FREE_LETTERS, line)
    if not marks or TAKEN in line or _FENCE.fullmatch(line) or CHOICE.match(line):
        return False
    if _LISTED.match(line) and (in_words or (len(line.split()) == 2 and marks[-1].isalnum())):
        return False
    if "  " in line.strip():
        return in_words < 0.75 * len(marks) or line.isupper()
    return in_words < 0.5 * len(marks) and not (_WRITTEN.search(line) and _symbols(marks) < 0.5)


def _goes_on(line: str, sure_next: list[bool]) -> bool:
    """Art may have a signature or a caption inside it, and an empty line or two."""
    if not line.strip():
        return any(sure_next)
    if TAKEN in line or _FENCE.fullmatch(line) or CHOICE.match(line):
        return False
    is_mostly_words = 2 * _in_words(_FREE_LETTERS, line) > len(line.strip())
    words = len(_FREE_LETTERS.findall(line)) if is_mostly_words else 0
    if words and (_LISTED.match(line) or line.rstrip().endswith(("?", ":"))):
        return False
    return line.startswith("  ") or (any(sure_next) and words < 3)


def _is_picture(lines: list[str]) -> bool:
    marks = "".join("".join(lines).split())
    if len(marks) < 8 or sum(mark in "{}[],;" for mark in marks) > 0.8 * len(marks):
        return False
    if len(lines) < 3:
        return len(lines) == 2 and _symbols(marks) > 0.7 and len(set(marks)) > 3
    gaps = sum("  " in line.rstrip() for line in lines) * 2 >= len(lines)
    if not gaps and all(map(_AMOUNT.fullmatch, lines)):
        return False
    rectangle = (
        len({len(line.rstrip()) for line in lines}) == 1 and len(set(marks)) < len(marks) / 1.2
    )
    in_words = _in_words(_LETTERS, " ".join(lines), variety=3)
    if in_words * 4 > len(marks) > 4 * len(_STROKE.findall(marks)):  # and no diagram with labels
        return rectangle and marks.isupper()
    spaced = all(re.fullmatch(r"\s*+(?:\S ++){2,}+\S\s*+", line) for line in lines)
    solid = len(set(marks)) * 4 < len(marks) and not any(" " in line.strip() for line in lines)
    return _symbols(marks) > 0.45 or gaps or spaced or rectangle or (solid and not in_words)
