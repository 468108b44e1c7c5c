"""Formulas in x."""

import re
from collections.abc import Iterator

from chainofimages._core.errors import DrawingError
from chainofimages._inputs.formulas import FUNCTIONS, Formula
from chainofimages._protocols import Figure
from chainofimages.drawers._finders.found import Found, Plan
from chainofimages.languages import FunctionPlot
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


def find(text: str) -> Iterator[Found]:
    lines, spans, faults = [], [], []
    for start in _START.finditer(text):
        if not (body := _BODY.match(text, start.end(), start.end() + 1001)):
            continue
        formula, end = body[0].rstrip(), body.start() + len(body[0].rstrip())
        while formula.count(")") > formula.count("(") and formula.endswith(")"):
            formula, end = formula[:-1], end - 1
        is_function = "x" in formula or start[1].endswith("(x)")
        try:
            Formula(formula)
        except DrawingError as error:
            faults += [(start.span(), error)] * ("x" in formula)
            continue
        while (link := _LINK.match(text, end)) and (domain := RANGE.match(text, link.end())):
            formula, end = f"{formula} for {domain[0]}", domain.end()
        # "y = 3" is a line to draw only beside a curve.
        lines.append((f"{start[1]} = {formula}", is_function))
        spans.append((start.start(), end))

    def plan() -> Plan:
        if not any(is_function for _, is_function in lines):
            raise faults[0][1]
        source = "\n".join(dict.fromkeys(line for line, _ in lines))
        asked = _ASKED_RANGE.search(text)
        if asked and " for " not in source and float(asked[1]) < float(asked[2]):
            source += f"\nx from {asked[1]} to {asked[2]}"
        left_out = [f"the formula {text[a : b + 20].strip()!r}…" for (a, b), _ in faults]
        return Plan([Figure(source, FunctionPlot())], left_out)

    if faults or any(is_function for _, is_function in lines):
        yield Found(spans or [faults[0][0]], "a function", plan)
