"""Formulas in x."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from chainofimages._core.errors import DrawingError
from chainofimages._inputs.formulas import FUNCTIONS, Formula
from chainofimages.drawers._data.finders.found import Found, Plan, Source, Span
from chainofimages.languages._plot import RANGE

_START = re.compile(
    r"(?<![\w)^*/+-])(?<![-+*/^] )(y[\d₁₂₃]?|[A-Za-z][\d₁₂₃]?'?\(x\))\s?=(?!=)[ \t]*+"
)
_WORD = rf"(?i:(?:{'|'.join([*FUNCTIONS, 'pi', 'x', 'e'])})++)(?![^\W\d²³⁴])"
# Up to the first word of prose. A lone letter, or a name before a bracket, may be mathematics.
_BODY = re.compile(
    rf"(?:\\(?![)\]]|quad|text)[a-zA-Z]*+|{_WORD}|[^\W\d]++(?=\()|[^\W\d](?![^\W\d]| [a-z]{{2}})"
    rf"|\((?![a-z]{{2,}} [a-z]|x ?[<>≤≥])"
    r"|[.,](?=\d)|,(?=[^()\n=]{1,20}\))|[-+*/^)|{}\[\]\d \t−×·÷√⁻²³⁴%])++"
)
_LINK = re.compile(r"[\s,$(\\)]*+(?:(?:for|where|when|if|with|and)\s++)?[$(\\]*+")
_ASKED_RANGE = re.compile(
    r"(?<!\by )(?<!\by is )\b(?:between|from|(?:on|in|over)(?: the interval)? [\[(]) ?(?:x ?= ?)?"
    r"(-?\d++(?:\.\d++)?) ?(?:and|to|,) ?(?:x ?= ?)?(-?\d++(?:\.\d++)?)(?![^\s\])?.,:])"
)
# After these, what was read is only a part of the formula.
_GOES_ON = re.compile(
    r"[\s,]*+(?:(?:if|unless|otherwise|else|plus|minus|times|divided|squared|cubed|mod(?:ulo)?"
    r"|to the)\b"
    r"|(?:for|when|where) (?:x ?[^\w\s]|-?\d)|[!<>≤≥=])"
)


class _Read(NamedTuple):
    span: Span
    line: str  # in the language "plot"
    is_function: bool  # "y = 3" is a line to draw only beside a curve
    fault: str = ""


def find(text: str) -> Iterator[Found]:
    found = [read for start in _START.finditer(text) if (read := _formula_at(start, text))]
    if not any(read.is_function for read in found):
        return
    spans = [read.span for read in found]
    if faults := [read.fault for read in found if read.fault]:
        yield Found(spans, "a function", Plan(refusal=faults[0]))
        return
    source = "\n".join(dict.fromkeys(read.line for read in found))
    asked = _ASKED_RANGE.search(text)
    if asked and " for " not in source and float(asked[1]) < float(asked[2]):
        source += f"\nx from {asked[1]} to {asked[2]}"
    yield Found(spans, "a function", Plan([Source(source, "plot")]))


def _formula_at(start: re.Match[str], text: str) -> _Read | None:
    if not (body := _BODY.match(text, start.end(), start.end() + 1001)):
        return None
    formula = body[0].rstrip()
    while formula.count(")") > formula.count("(") and formula.endswith(")"):
        formula = formula[:-1]
    end = body.start() + len(formula)
    is_function = "x" in formula or start[1].endswith("(x)")
    try:
        Formula(formula)
    except DrawingError as error:
        if "x" not in formula:
            return None
        return _Read(start.span(), "", is_function=True, fault=str(error))
    while (link := _LINK.match(text, end)) and (domain := RANGE.match(text, link.end())):
        formula = f"{formula} for {domain[0]}"
        end = domain.end()
    fault = "Its formula goes on in words." if _GOES_ON.match(text, end) else ""
    return _Read((start.start(), end), f"{start[1]} = {formula}", is_function, fault)
