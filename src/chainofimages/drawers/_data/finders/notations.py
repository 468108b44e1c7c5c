"""Data that is already in a drawing notation: WKT and GeoJSON, SVG paths, and FEN."""

import html
import re
from collections.abc import Iterator

from chainofimages._core.errors import DrawingError
from chainofimages.drawers._data.found import FigurePlan, FigureSource, Found
from chainofimages.languages._geo import geometries_in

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
