"""A picture's bytes for a server: PNG for a drawing, JPEG for a photo, and each made only once."""

import base64
import hashlib
import io
import math
from typing import NamedTuple

from PIL import Image, ImageOps

from chainofimages._core.memory_cache import MemoryCache
from chainofimages._core.pixels.images import data_url, on_white, resized, to_png

_SMALL = 512 * 512  # pixels; a PNG of so few is cheap, whatever it shows
_CHEAP_PNG = 2**19  # bytes
_QUALITY = 88
_LOWER_QUALITIES = (75, 55, 35)  # tried in turn, where a server limits the bytes
_SHRINK = 0.7  # what is left of each side, each time that the lowest quality is still too large
_LEAST_SIDE, _MOST_ASPECT = 32, 150  # Qwen-VL refuses a side under 28 px, or 200 to 1
_KEPT_BYTES, _LEAST_COUNTED = 48 * 2**20, 96 * 2**10  # so at most 512 pictures are kept


class Encoded(NamedTuple):
    media_type: str
    data: bytes

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode("ascii")

    @property
    def base64_length(self) -> int:
        return 4 * math.ceil(len(self.data) / 3)

    @property
    def url(self) -> str:
        return data_url(*self)


# It is filed under the pixels, since a caller may change a picture.
_recent = MemoryCache[Encoded](_KEPT_BYTES, lambda encoded: max(len(encoded.data), _LEAST_COUNTED))


def encode(image: Image.Image, most_bytes: float = math.inf, *, pad: bool = True) -> Encoded:
    """Encode `image`, in at most `most_bytes` of base64. Its metadata is left out."""
    image = on_white(image)
    key = image.size, hashlib.sha256(image.tobytes()).digest(), most_bytes, pad
    return _recent.get(key, lambda: _within(padded(image) if pad else image, most_bytes))


def padded(image: Image.Image) -> Image.Image:
    """With white added at the right and the bottom, if it is too thin for some models."""
    least = max(_LEAST_SIDE, max(image.size) // _MOST_ASPECT)
    right, bottom = (max(least - side, 0) for side in image.size)
    return ImageOps.expand(image, (0, 0, right, bottom), "white") if right or bottom else image


def _within(image: Image.Image, most_bytes: float) -> Encoded:
    """Quality goes before size does, since the model has been told the size."""
    encoded = _best(image)
    for quality in _LOWER_QUALITIES:
        if encoded.base64_length > most_bytes:
            encoded = _jpeg(image, quality=quality)
    while encoded.base64_length > most_bytes and max(image.size) > _LEAST_SIDE:
        image = resized(image, int(max(image.size) * _SHRINK))
        encoded = _jpeg(image, quality=_LOWER_QUALITIES[-1])
    return encoded


def _best(image: Image.Image) -> Encoded:
    if image.width * image.height <= _SMALL:
        return Encoded("image/png", to_png(image))
    if tables := image.info.get("qtables"):
        return _jpeg(image, qtables=tables)
    jpeg = _jpeg(image, quality=_QUALITY)
    if not _is_mostly_flat(image):
        return jpeg
    png = Encoded("image/png", to_png(image))
    return png if len(png.data) <= max(2 * len(jpeg.data), _CHEAP_PNG) else jpeg


def _is_mostly_flat(image: Image.Image) -> bool:
    """Whether a few colours cover half of it, as in drawings, whose thin lines suffer in a JPEG."""
    sample = image.resize((64, 64), Image.Resampling.NEAREST)
    pixels = sample.width * sample.height
    counts = sorted(count for count, _ in sample.getcolors(pixels) or [])
    return sum(counts[-8:]) >= pixels / 2


def _jpeg(image: Image.Image, **options: object) -> Encoded:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", **options)
    return Encoded("image/jpeg", buffer.getvalue())
