"""Restate a clean drawing in what CairoSVG understands, and name what it cannot draw."""

import unicodedata
from contextlib import suppress
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from chainofimages._core.values import Fault
from chainofimages._svg import names, paths, values
from chainofimages._svg.values import spell
from chainofimages.rasterizers._fonts import MONO, SANS

_BEYOND = {"filter": "filters", "mask": "masks", "style": "blend modes"}
_BEYOND |= {name: name for name in ("paint-order", "baseline-shift", "writing-mode", "textLength")}
_LETTERS = {"moveTo": "M", "lineTo": "L", "curveTo": "C", "qCurveTo": "Q"}
_LETTERS |= {"closePath": "Z", "endPath": ""}
_SIZES = {"x-small": "10", "small": "13", "medium": "16", "large": "18", "x-large": "24"}


def for_cairo(svg: str) -> tuple[bytes, list[str]]:
    root = ElementTree.fromstring(svg.replace(' xmlns="http://www.w3.org/2000/svg"', "", 1))
    zoom = float(root.attrib["width"]) / values.view_box(root.attrib["viewBox"]).width
    beyond: dict[str, None] = {}
    for element in list(root.iter()):
        given = element.attrib
        beyond |= {
            _BEYOND[name]: None for name in given if name in _BEYOND and given[name] != "none"
        }
        for name, value in list(given.items()):
            if value.startswith("context-"):
                given[name], beyond[value] = "black", None
            elif name == "filter" or (value == "auto" and name in names.LENGTHS):
                del given[name]
        if "d" in given:  # Cairo hangs on an arc with almost no radius, so it gets only curves.
            pieces = paths.pieces(given["d"])
            given["d"] = "".join(_LETTERS[kind] + spell(*sum(at, ())) for kind, at in pieces)
        if "font-family" in given:
            given["font-family"] = MONO if given["font-family"].endswith("monospace") else SANS
        if given.get("font-size") in _SIZES:
            given["font-size"] = _SIZES[given["font-size"]]
        if element.tag == "text" and given.get("paint-order", "").startswith("stroke"):
            given["stroke"] = "none"  # a halo, which on top of the letters would hide them
        elif element.tag == "marker":  # or an arrowhead could inherit itself
            given |= {f"marker-{place}": "none" for place in ("start", "mid", "end")}
        elif element.tag == "pattern" and given.get("patternUnits") == "userSpaceOnUse":
            with suppress(ValueError):
                _sharpen(element, zoom)
        element[:] = [c for c in element if c.tag not in ("use", "image") or "href" in c.attrib]
    if any(map(_runs_on, root.iter("text"))):
        beyond["aligned text in several styles"] = None
    if any(unicodedata.bidirectional(c) in ("R", "AL") for c in set("".join(root.itertext()))):
        beyond["right-to-left text"] = None
    root.set("xmlns", "http://www.w3.org/2000/svg")
    warnings: list[str] = [
        Fault(f"CairoSVG cannot draw {what[:40]} properly; Resvg can.") for what in beyond
    ]
    return ElementTree.tostring(root), warnings


def _runs_on(text: Element) -> bool:
    """Whether aligned text goes on from one part to the next, which CairoSVG would overprint."""
    if text.get("text-anchor", "start") == "start":
        return False
    runs = [
        text.text,
        *(part.tail for part in text),
        *(p.text for p in text if "x" not in p.attrib),
    ]
    return sum(bool((run or "").strip()) for run in runs) > 1


def _sharpen(pattern: Element, pixels: float) -> None:
    """Restate a pattern in pixels, since CairoSVG renders a tile at one pixel to the unit."""
    sides = {name: float(pattern.get(name, 0)) for name in ("x", "y", "width", "height")}
    matrix = values.transform(pattern.get("patternTransform", "")).scale(1 / pixels)
    pattern.attrib |= {name: spell(side * pixels) for name, side in sides.items()}
    pattern.set("patternTransform", f"matrix({spell(*matrix)})")
    if "viewBox" not in pattern.attrib:
        group = Element("g", transform=f"scale({spell(pixels)})")
        group[:] = list(pattern)
        pattern[:] = [group]
