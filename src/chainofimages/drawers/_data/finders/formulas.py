"""Formulas in x that stand alone: on a line of their own, or between maths delimiters."""

import re
from collections.abc import Iterator

from chainofimages._core.errors import DrawingError
from chainofimages._tables.formulas import Formula
from chainofimages.drawers._data.found import FigurePlan, FigureSource, Found, masked
from chainofimages.languages._plot.reading import RANGE

MATHS = re.compile(
    r"(?s)\$\$([^$]{1,2000}+)\$\$|\$([^$\n]{1,1000}+)\$|\\\((.{1,1000}?)\\\)|\\\[(.{1,2000}?)\\\]"
)
_LINE = re.compile(r"(?m)^([^\n$]{1,1000}+)$")
_DEFINITION = re.compile(
    r"\s*+(?P<name>y(?:_?\d|[₁₂₃])?|[A-Za-z][\d₁₂₃]?'?\(x\))\s*+=(?P<formula>[^=]+?)"
    rf"(?:,? for (?P<domain>{RANGE.pattern}))?[\s.,;]*+",
    RANGE.flags & ~re.IGNORECASE,
)
# A domain or a piecewise definition, which the picture would ignore.
_BOUND_ON_X = re.compile(r"\bx ?(?:[<>≤≥∈≠]|\\(?:[lg]eq?|in|neq?)\b)|(?:[<>≤≥]|\\[lg]eq?) ?x\b")


def find(text: str) -> Iterator[Found]:
    definitions = {}
    for match in (*MATHS.finditer(text), *_LINE.finditer(text)):
        if stated := _DEFINITION.fullmatch(match[match.lastindex or 0]):
            definitions[match.span()] = stated
    if not any("x" in stated["formula"] for stated in definitions.values()):
        return
    spans = sorted(definitions)
    try:
        lines = dict.fromkeys(_line_of(definitions[span]) for span in spans)
        if _BOUND_ON_X.search(masked(text, spans)):
            raise DrawingError("The text puts a bound on x.")
        plan = FigurePlan([FigureSource("\n".join(lines), "plot")])
    except DrawingError as error:
        plan = FigurePlan(refusal=str(error))
    yield Found(spans, "a function", plan)


def _line_of(stated: re.Match[str]) -> str:
    """In the language "plot", if all of it is understood."""
    formula = " ".join(stated["formula"].split())
    Formula(formula)
    line = f"{stated['name'].replace('_', '')} = {formula}"
    return f"{line} for {stated['domain']}" if stated["domain"] else line
