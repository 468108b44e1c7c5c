"""The rasterizer that the paper used."""

import ctypes
import ctypes.util
import os
from dataclasses import dataclass
from functools import cache
from typing import Any

from PIL import Image

from chainofimages._core.errors import DrawingError
from chainofimages._runtime.extras import MissingExtraError, needs
from chainofimages._runtime.identity import changed
from chainofimages._svg.fonts import FONT_FILES
from chainofimages._svg.limits import SECONDS
from chainofimages.rasterizers import _fonts, _worker
from chainofimages.rasterizers._for_cairo import for_cairo


@dataclass(frozen=True, kw_only=True, repr=False)
class CairoSVG:
    """Renders with CairoSVG, in a worker process. Needs the `cairo` extra and libcairo."""

    timeout: float = SECONDS
    """Seconds for one drawing. One that takes longer is a `DrawingError`."""

    def __post_init__(self) -> None:
        _worker.check_timeout(self.timeout)
        _library()

    def rasterize(self, svg: str, /, *, size: int) -> Image.Image:
        """Return RGB on white, with `size` pixels on the longer side."""
        return _worker.rasterize(_paint, svg, size, self.timeout)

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
    return image, warnings + _fonts.no_glyph(_fonts.lacking(_fonts.letters(svg)))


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
