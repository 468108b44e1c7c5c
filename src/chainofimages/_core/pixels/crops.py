"""Close-ups of pixels. A stored chain makes them again, so the same input must give the same."""

from collections.abc import Sequence

from PIL import Image, ImageOps

from chainofimages._core.documents import Region
from chainofimages._core.pixels.images import resized

LARGEST = 1536  # pixels on the longer side, about the most that hosted models look at
_CLIPPED_PERCENT = 0.2  # of the darkest and of the lightest pixels, when the contrast is stretched


def close_up_side(own_side: int, least_side: int) -> int:
    """Few pixels are enlarged, and very many are scaled down."""
    return max(min(own_side, LARGEST), least_side)


def cut(image: Image.Image, region: Region, least_side: int) -> Image.Image:
    part = cropped(image, region)
    return resized(part, close_up_side(max(part.size), least_side))


def cropped(image: Image.Image, region: Region) -> Image.Image:
    width, height = image.size
    left = min(round(region.left * width), width - 1)
    top = min(round(region.top * height), height - 1)
    right = max(round(region.right * width), left + 1)
    bottom = max(round(region.bottom * height), top + 1)
    part = image.crop((left, top, right, bottom))
    part.info.clear()
    return part


def adjusted(image: Image.Image, rotate: float, enhance: bool) -> Image.Image:
    """With its contrast stretched, and turned clockwise by so many degrees."""
    if enhance:
        stretched = ImageOps.autocontrast(image, _CLIPPED_PERCENT, preserve_tone=True)
        # Where the ink is all among the clipped pixels, that has changed nothing.
        image = ImageOps.autocontrast(stretched, preserve_tone=True)
    if rotate % 360:
        image = image.rotate(-rotate, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    return image


def in_fractions(box: Sequence[float], size: tuple[int, int]) -> Region:
    """From a box in the pixels of a picture of this `size`."""
    return Region(*(side / whole for side, whole in zip(box, size * 2, strict=True)))
