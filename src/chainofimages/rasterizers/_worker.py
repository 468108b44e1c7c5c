"""What the bundled rasterizers share: clean the drawing, and paint it in a worker."""

import io
from collections.abc import Callable

from PIL import Image

from chainofimages._runtime import workers
from chainofimages._svg.cleaning import clean

Painter = Callable[..., tuple[Image.Image | bytes, list[str]]]


def check_timeout(timeout: float) -> None:
    if not 0 < timeout <= 86_400:
        raise ValueError(f"timeout must be above 0 and at most a day, not {timeout!r}.")


def rasterize(paint: Painter, svg: str, size: int, timeout: float, *options: object) -> Image.Image:
    drawing = clean(svg, size)
    image, warnings = workers.call(paint, str(drawing), *options, seconds=timeout)
    if isinstance(image, bytes):  # A PNG crosses the pipe much sooner than its pixels would.
        image = Image.open(io.BytesIO(image), formats=["PNG"]).convert("RGB")
    if found := [*drawing.warnings, *warnings]:
        image.info["warnings"] = found
    return image
