"""Formulas in x."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from chainofimages._core.errors import DrawingError
from chainofimages._inputs.formulas import FUNCTIONS, Formula
from chainofimages.drawers._data.finders.found import FigurePlan, FigureSource, Found, Span
from chainofimages.languages._plot import RANGE

_START = re.compile(
    r"""
    (?<! [\w)^*/+-] ) (?<! [-+*/^][ ] )                     # not in the middle of an expression
    (?P<name> y[\d₁₂₃]? | [A-Za-z][\d₁₂₃]?'?\(x\) )         # y, y2, f(x) or f'(x)
    \s? = (?!=) [ \t]*+
    """,
    re.VERBOSE,
)
# What a formula is made of. It ends at the first thing that is none of these, which is prose.
_PARTS = {
    "a LaTeX command": r"\\(?![)\]]|quad|text)[a-zA-Z]*+",
    "known names": rf"(?i:(?:{'|'.join([*FUNCTIONS, 'pi', 'x', 'e'])})++)(?![^\W\d²³⁴])",
    "any name before a bracket": r"[^\W\d]++(?=\()",
    "a lone letter that starts no sentence": r"[^\W\d](?![^\W\d]| [a-z]{2})",
    "a bracket that starts no remark and no domain": r"\((?![a-z]{2,} [a-z]|x ?[<>≤≥])",
    "a decimal mark": r"[.,](?=\d)",
    "a comma between arguments": r",(?=[^()\n=]{1,20}\))",
    "a digit, a sign or a space": r"[-+*/^)|{}\[\]\d \t−×·÷√⁻²³⁴%]",
}
_BODY = re.compile(f"(?:{'|'.join(_PARTS.values())})++")
_LINK = re.compile(r"[\s,$(\\)]*+(?:(?:for|where|when|if|with|and)\s++)?[$(\\]*+")
_ASKED_RANGE = re.compile(
    r"""
    (?<!\by[ ]) (?<!\by[ ]is[ ])                            # not a range of y
    \b (?: between | from | (?:on|in|over) (?:[ ]the[ ]interval)? [ ][\[(] )
    [ ]? (?:x[ ]?=[ ]?)? (?P<low> -?\d++(?:\.\d++)? )
    [ ]? (?:and|to|,)
    [ ]? (?:x[ ]?=[ ]?)? (?P<high> -?\d++(?:\.\d++)? )
    (?! [^\s\])?.,:] )                                      # not the start of "2pi"
    """,
    re.VERBOSE,
)
# After these, what was read is only a part of the formula.
_GOES_ON = re.compile(
    r"[\s,]*+(?:(?:if|unless|otherwise|else|plus|minus|times|divided|squared|cubed|mod(?:ulo)?"
    r"|to the)\b"
    r"|(?:for|when|where) (?:x ?[^\w\s]|-?\d)|[!<>≤≥=])"
)


class _Statement(NamedTuple):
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
        yield Found(spans, "a function", FigurePlan(refusal=faults[0]))
        return
    source = "\n".join(dict.fromkeys(read.line for read in found))
    asked = _ASKED_RANGE.search(text)
    if asked and " for " not in source and float(asked["low"]) < float(asked["high"]):
        source += f"\nx from {asked['low']} to {asked['high']}"
    yield Found(spans, "a function", FigurePlan([FigureSource(source, "plot")]))


def _formula_at(start: re.Match[str], text: str) -> _Statement | None:
    if not (body := _BODY.match(text, start.end(), start.end() + 1001)):
        return None
    formula = body[0].rstrip()
    while formula.count(")") > formula.count("(") and formula.endswith(")"):
        formula = formula[:-1]
    end = body.start() + len(formula)
    is_function = "x" in formula or start["name"].endswith("(x)")
    try:
        Formula(formula)
    except DrawingError as error:
        if "x" not in formula:
            return None
        return _Statement(start.span(), "", is_function=True, fault=str(error))
    while (link := _LINK.match(text, end)) and (domain := RANGE.match(text, link.end())):
        formula = f"{formula} for {domain[0]}"
        end = domain.end()
    fault = "Its formula goes on in words." if _GOES_ON.match(text, end) else ""
    return _Statement((start.start(), end), f"{start['name']} = {formula}", is_function, fault)
