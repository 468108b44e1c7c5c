"""The rasterizer that the paper used, and a drawing restated in what it understands."""

import ctypes
import ctypes.util
import os
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from PIL import Image

from chainofimages._core.errors import DrawingError
from chainofimages._core.values import Fault
from chainofimages._runtime.extras import MissingExtraError, needs
from chainofimages._runtime.identity import changed
from chainofimages._svg import names, values
from chainofimages._svg.fonts import DEJAVU, FONT_FILES, MONO, SANS
from chainofimages._svg.limits import SECONDS
from chainofimages._svg.values import spell
from chainofimages.rasterizers import _resvg

# Attributes that CairoSVG ignores or gets wrong, and what a warning calls each.
_UNSUPPORTED = {"filter": "filters", "mask": "masks", "style": "blend modes"} | {
    name: name for name in ("paint-order", "baseline-shift", "writing-mode", "textLength")
}
_PATH_COMMANDS = {"moveTo": "M", "lineTo": "L", "curveTo": "C", "closePath": "Z"}
_FONT_SIZES = {"x-small": "10", "small": "13", "medium": "16", "large": "18", "x-large": "24"}
_NAMESPACE = "http://www.w3.org/2000/svg"


def for_cairo(svg: str) -> tuple[bytes, list[str]]:
    """The drawing, and a fault for each thing in it that CairoSVG cannot draw."""
    root = ElementTree.fromstring(svg.replace(f' xmlns="{_NAMESPACE}"', "", 1))
    faults: list[str] = [
        Fault(f"CairoSVG cannot draw {feature[:40]} properly; Resvg can.")
        for feature in dict.fromkeys(_unsupported_in(root))
    ]
    zoom = float(root.attrib["width"]) / values.view_box(root.attrib["viewBox"]).width
    for element in list(root.iter()):
        _restate_attributes(element.attrib)
        _restate_element(element, zoom)
    root.set("xmlns", _NAMESPACE)
    return ElementTree.tostring(root), faults


def _unsupported_in(root: Element) -> Iterator[str]:
    for element in root.iter():
        for name, value in element.items():
            if name in _UNSUPPORTED and value != "none":
                yield _UNSUPPORTED[name]
            if value.startswith("context-"):
                yield value
    if any(map(_runs_on, root.iter("text"))):
        yield "aligned text in several styles"
    letters = set("".join(root.itertext()))
    if any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in letters):
        yield "right-to-left text"


def _restate_attributes(attributes: dict[str, str]) -> None:
    for name, value in list(attributes.items()):
        if value.startswith("context-"):
            attributes[name] = "black"
        elif name == "filter" or (value == "auto" and name in names.LENGTHS):
            del attributes[name]
        elif name == "d":  # Cairo hangs on an arc with almost no radius, so it gets only curves.
            attributes[name] = _in_curves(value)
        elif name == "font-family":
            sans = DEJAVU if value.startswith(DEJAVU) else SANS
            attributes[name] = MONO if value.endswith("monospace") else sans
        elif name == "font-size":
            attributes[name] = _FONT_SIZES.get(value, value)


def _in_curves(path: str) -> str:
    """CairoSVG points an arrowhead the wrong way on a quadratic curve, so those become cubic."""
    commands = []
    start = here = (0.0, 0.0)
    for kind, points in values.pieces(path):
        if kind == "qCurveTo":
            (x, y), end = points
            controls = [((a + 2 * x) / 3, (b + 2 * y) / 3) for a, b in (here, end)]
            kind, points = "curveTo", (*controls, end)
        start = points[0] if kind == "moveTo" else start
        here = points[-1] if points else start
        numbers = (number for point in points for number in point)
        commands.append(_PATH_COMMANDS.get(kind, "") + spell(*numbers))
    return "".join(commands)


def _restate_element(element: Element, zoom: float) -> None:
    if element.tag == "text" and element.get("paint-order", "").startswith("stroke"):
        element.set("stroke", "none")  # a halo, which on top of the letters would hide them
    elif element.tag == "marker":  # Otherwise an arrowhead could inherit itself.
        element.attrib |= {f"marker-{place}": "none" for place in ("start", "mid", "end")}
    elif element.tag == "pattern" and element.get("patternUnits") == "userSpaceOnUse":
        with suppress(ValueError):
            _sharpen(element, zoom)
    element[:] = [child for child in element if not _refers_to_nothing(child)]


def _refers_to_nothing(element: Element) -> bool:
    return element.tag in ("use", "image") and "href" not in element.attrib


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


@dataclass(frozen=True, kw_only=True, repr=False)
class CairoSVG:
    """Renders with CairoSVG, in a worker process. Needs the `cairo` extra and libcairo."""

    timeout: float = SECONDS
    """Seconds for one drawing. One that takes longer is a `DrawingError`."""

    def __post_init__(self) -> None:
        _resvg.check_timeout(self.timeout)
        _library()

    def rasterize(self, svg: str, /, *, size: int) -> Image.Image:
        """Return RGB on white, with `size` pixels on the longer side."""
        return _resvg.rasterize(_paint, svg, size, self.timeout)

    __repr__ = changed


def _paint(svg: str) -> tuple[Image.Image, list[str]]:
    library = _library()
    try:
        simpler, warnings = for_cairo(svg)
        tree = library.parser.Tree(bytestring=simpler)
        # Reading the surface skips PNG encoding, which costs more than most drawings do.
        surface = library.surface.PNGSurface(tree, None, 96, background_color="white").cairo
    except MemoryError:
        raise
    except Exception as error:
        raise DrawingError(f"CairoSVG could not render the drawing: {error!r:.200}") from None
    surface.flush()
    sides = (surface.get_width(), surface.get_height())
    pixels = bytes(surface.get_data())
    image = Image.frombytes("RGB", sides, pixels, "raw", "BGRX", surface.get_stride())
    return image, warnings + _resvg.no_glyph(_resvg.lacking(_resvg.letters(svg)))


@cache
def _library() -> Any:
    try:
        with needs("cairo"):
            import cairosvg
    except OSError as error:
        raise MissingExtraError(
            "CairoSVG needs the system library libcairo: run `apt-get install libcairo2` on "
            "Debian or Ubuntu, or `brew install cairo` on macOS. Resvg needs none."
        ) from error
    # Where there is no fontconfig, Cairo uses the fonts that macOS and Windows always have.
    if name := ctypes.util.find_library("fontconfig"):
        for font in FONT_FILES:
            ctypes.CDLL(name).FcConfigAppFontAddFile(None, os.fsencode(font))
    return cairosvg
