"""The default rasterizer."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import resvg_py
from PIL import Image

from chainofimages._core.errors import DrawingError
from chainofimages._svg.prepare import Drawing, clean
from chainofimages.rasterizers._fonts import FONT_FILES

# resvg recurses with about 32 KB a level, and overflowing a small thread stack kills the process.
_STACK_BYTES = 16 * 2**20
_STACK_LOCK = threading.Lock()


@dataclass(frozen=True)
class Resvg:
    """Renders with resvg, which needs no system library. It holds the GIL for each render."""

    def rasterize(self, svg: str, /, *, size: int) -> Image.Image:
        """Return RGB on white, with `size` pixels on the longer side."""
        drawing = clean(svg, size)
        with ThreadPoolExecutor(1) as thread:
            with _STACK_LOCK:
                usual = threading.stack_size(_STACK_BYTES)
                try:
                    png = thread.submit(_render, drawing)
                finally:
                    threading.stack_size(usual)
            return Image.open(io.BytesIO(png.result()), formats=["PNG"]).convert("RGB")


def _render(drawing: Drawing) -> bytes:
    fonts = FONT_FILES if "<text" in drawing else None
    try:
        return resvg_py.svg_to_bytes(svg_string=drawing, background="white", font_files=fonts)
    except BaseException as error:  # A Rust panic is not an Exception. No signal reaches here.
        raise DrawingError(f"resvg could not render the drawing: {error}") from error
