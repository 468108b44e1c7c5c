"""The question's own images: opening them, cutting from them, and laying drawings over them."""

import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from PIL.Image import Image

from chainofimages._core.encoding import encode, resized
from chainofimages._core.errors import ChainOfImagesError, retryable
from chainofimages._core.images import ImageLike, opened_file
from chainofimages._core.values import CloseUp
from chainofimages.rasterizers._drawing import Drawing

_LARGEST_CLOSE_UP = 1536  # pixels, about the most that hosted models look at
_ATTACHED = re.compile(r'(<image [^>]*?href=")attachment:(\d+)')


def load(given: ImageLike, admit: Callable[[Image], Image]) -> Image:
    """`admit` sees the image's size before its pixels are decoded."""
    if not isinstance(given, bytes | str | os.PathLike):
        return admit(given)
    name = "an image's bytes" if isinstance(given, bytes) else f"{given!s:.200}"
    try:
        with ExitStack() as stack:
            file = (
                given if isinstance(given, bytes) else stack.enter_context(Path(given).open("rb"))
            )
            image = opened_file(file)
            if image.format == "TIFF" and getattr(image, "n_frames", 1) > 1:
                raise ValueError("it has several pages, so give each as an image of its own")
            return admit(image)
    except (OSError, ValueError, SyntaxError) as error:
        reason = getattr(error, "strerror", None) or error
        raise retryable(ChainOfImagesError(f"Cannot open {name}: {reason}.")) from error


def cut(image: Image, region: CloseUp, size: int) -> Image:
    """The region's own pixels. Few are enlarged to `size`, and very many are scaled down."""
    width, height = image.size
    left, top = (
        min(round(region.left * width), width - 1),
        min(round(region.top * height), height - 1),
    )
    right, bottom = (
        max(round(region.right * width), left + 1),
        max(round(region.bottom * height), top + 1),
    )
    part = image.crop((left, top, right, bottom))
    part.info.clear()
    return resized(part, max(min(max(part.size), _LARGEST_CLOSE_UP), size))


def embedded(drawing: Drawing, images: Mapping[int, Image]) -> Drawing:
    """The drawing with each attached image's pixels in it, as many as the picture can show."""
    urls = {
        number: encode(images[number], math.ceil(min(side, 2**16)), pad=False).url
        for number, side in drawing.attachments.items()
    }
    return (
        drawing.reworded(_ATTACHED.sub(lambda m: m[1] + urls[int(m[2])], drawing))
        if urls
        else drawing
    )
