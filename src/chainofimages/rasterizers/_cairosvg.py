"""The rasterizer that the paper used."""

import ctypes
import ctypes.util
import os
from dataclasses import dataclass
from functools import cache
from typing import Any

from PIL import Image

from chainofimages._core.errors import DrawingError
from chainofimages._svg.prepare import clean
from chainofimages._util.extras import MissingExtraError, needs
from chainofimages.rasterizers._fonts import FONT_FILES


@dataclass(frozen=True)
class CairoSVG:
    """Renders with CairoSVG. Needs the `cairo` extra and the system's libcairo."""

    def __post_init__(self) -> None:
        _library()

    def rasterize(self, svg: str, /, *, size: int) -> Image.Image:
        """Return RGB on white, with `size` pixels on the longer side."""
        drawing, library = clean(svg, size), _library()
        try:
            tree = library.parser.Tree(bytestring=drawing.encode())
            # Reading the surface skips PNG encoding, which costs more than most drawings do.
            surface = library.surface.PNGSurface(tree, None, 96, background_color="white").cairo
        except Exception as error:
            raise DrawingError(f"CairoSVG could not render the drawing: {error!r}") from error
        surface.flush()
        sides, pixels = (surface.get_width(), surface.get_height()), bytes(surface.get_data())
        return Image.frombytes("RGB", sides, pixels, "raw", "BGRX", surface.get_stride())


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
