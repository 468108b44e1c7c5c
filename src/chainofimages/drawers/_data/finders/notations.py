"""Data that is already in a drawing notation: WKT, GeoJSON, SVG paths, FEN, and formulas in x."""

import html
import re
from collections.abc import Iterator

from chainofimages._core.errors import DrawingError
from chainofimages._tables.numbers import Formula
from chainofimages.drawers._data.found import FigurePlan, FigureSource, Found, masked
from chainofimages.languages._geo import geometries_in
from chainofimages.languages._plot.reading import RANGE

_SVG = re.compile(r"(?s)<svg\s(?:(?!<svg\s).)*?</svg>")
_PATH = re.compile(
    r"""(?:<path\b[^<>]{0,300}?)?\bd\s*=\s*["'“](\s*[Mm][^"'”<>]++)["'”](?:[^<>\n]{0,300}/?>)?"""
    r"|\b(M ?-?[\d.]++[ ,]++-?[\d.]++(?:[-\d.,\s]*+[MLHVCSQTAlhvcsqta](?= ?[-\d.])[-\d.,\s]++"
    r"(?:[Zz]\b)?)++)"
)
_FEN = re.compile(
    r"(?<![\w/])[pnbrqkPNBRQK1-8]{1,9}+(?:/[pnbrqkPNBRQK1-9]{1,9}+){6,8}+(?![\w/])"
    r"(?: ++[wb]\b(?: ++(?:[KQkq]{1,4}|-)(?: ++(?:[a-h][36]|-)(?: ++\d++ ++\d++"
    r"(?!\.\s?[A-Za-z]\w?\d))?)?)?)?"
)
_MOVE = re.compile(r"\b\d++\.++ ?[KQRBN]?[a-h]?x?[a-h][1-8]")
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


def shapes(text: str) -> Iterator[Found]:
    try:
        found = list(geometries_in(text))
    except DrawingError as error:
        yield Found([(0, 0)], "a shape in WKT or GeoJSON", FigurePlan(refusal=str(error)))
        return
    if found:
        lines = (
            ": ".join(filter(None, [each.name, text[each.start : each.end]])) for each in found
        )
        spans = [(each.start, each.end) for each in found]
        yield Found(spans, "a shape", FigurePlan([FigureSource("\n".join(lines), "geo")]))


def paths(text: str) -> Iterator[Found]:
    if drawings := list(_SVG.finditer(text)):
        for match in drawings:
            yield Found(
                [match.span()], "an SVG drawing", FigurePlan([FigureSource(match[0], "svg")])
            )
    elif found := list(_PATH.finditer(text)):
        pen = 'fill="none" stroke="black" stroke-width="3" vector-effect="non-scaling-stroke"'
        body = "".join(
            f'<path d="{html.escape(m[1] or m[2].rstrip(",. "))}" {pen}/>' for m in found
        )
        plan = FigurePlan([FigureSource(f"<svg>{body}</svg>", "svg")])
        yield Found([match.span() for match in found], "an SVG path", plan)


def positions(text: str) -> Iterator[Found]:
    later = ["the moves that follow the position"] if _MOVE.search(text) else []
    for match in _FEN.finditer(text):
        if "k" in match[0].lower():
            yield Found(
                [match.span()],
                "a chess position",
                FigurePlan([FigureSource(match[0], "fen")], later),
            )


def functions(text: str) -> Iterator[Found]:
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
