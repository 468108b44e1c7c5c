"""Compare mathematical answers by value, with the float-only walk that plots use."""

import math
import re

from chainofimages._core.errors import DrawingError
from chainofimages._tables.formulas import FUNCTIONS, Formula
from chainofimages._tables.numbers import plain

_MARKUP = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d)(?:\{,\}|,?\\[,;! ]|[\u2009\u202f])(?=\d{3}(?!\d))", ""),  # thousands
        (r"(?<=\d)\{,\}", "."),
        (r"\^\s*+\{?\s*+\\circ\s*+\}?|°|\\degree", ""),
        (
            r"(?<=[\d}])[\s~]*+(?:\\[,; ])?\\(?:text|mathrm|mbox)\{([^{}]*+)\}(?:\^\{?[23]\}?)?",
            r" \1",
        ),
        (r"(?<=[\d ])([cmkd]?m|in|ft|units?)(?:\^\{?[23]\}?|[²³])", r"\1"),  # areas and volumes
        (
            r"(?<![\w.^{])(\d++)\s*+\\[dt]?frac ?(?:\{(\d++)\}|(\d))(?:\{(\d++)\}|(\d))",
            r"\1 \2\3/\4\5",
        ),
        (r"\\([%$])", r"\1"),
    )
]
_MIXED = re.compile(r"(?<![\w.^/])(\d++) (\d++/\d++)")
_CODE = re.compile(r"\d++(?:-\d++)++|\d++/\d++/\d++|[\w ]*[A-Za-z][\w ]*")  # dates, and names
_PLAIN = re.compile(r"-?[\d.,]++")
_TRIES = (0.731, 1.618, 2.377)


def without_markup(text: str) -> str:
    """Without what LaTeX and typesetting put round a number."""
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return text


def same_value(answer: str, expected: str) -> bool | None:
    """`None` unless both are formulas, or lists of them, and one is more than a plain number."""
    if len(answer) + len(expected) > 1000:
        return None
    answer, expected = (without_markup(plain(text)).strip("$ .\n") for text in (answer, expected))
    answer = answer if "=" in expected else re.sub(r"^[A-Za-z]\s*=\s*", "", answer)
    if _CODE.fullmatch(expected) or (_PLAIN.fullmatch(answer) and _PLAIN.fullmatch(expected)):
        return None
    names = "|".join(
        sorted([*FUNCTIONS, "pi", "[dt]?frac", "left", "right", "cdot", "times"], key=len)[::-1]
    )
    rest = re.sub(names, " ", expected.lower())
    if re.search("[a-z]{3}", rest):
        return None
    letters = "".join(sorted(set(re.findall("[a-df-z]", rest))))
    try:
        (shape, ours), (wanted, theirs) = (_values(text, letters) for text in (answer, expected))
    except DrawingError:
        return None
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=False) if (a, b) != (None, None)]
    close = (
        a is not None and b is not None and math.isclose(a, b, rel_tol=1e-12, abs_tol=1e-15)
        for a, b in pairs
    )
    return shape == wanted and all(close) if pairs else None


def _values(text: str, letters: str) -> tuple[str, list[float | None]]:
    """A point's or an interval's brackets and commas, and each part's value at a few places."""
    text = _MIXED.sub(r"(\1+\2)", re.sub(r"\\left|\\right", "", text))
    listed = re.fullmatch(r"([(\[])(.+,.+)([)\]])", text)
    parts = listed[2].split(",") if listed else [re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)]
    formulas = [Formula(part, letters) for part in parts]
    places = [[start**n + n / 7 for n in range(1, len(letters) + 1)] for start in _TRIES]
    shape = f"{listed[1]}{len(parts)}{listed[3]}" if listed else ""
    return shape, [formula.at(*place)[0] for formula in formulas for place in places]
