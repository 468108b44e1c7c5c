"""A picture's bytes for a server: PNG for a drawing, JPEG for a photo, and each made only once."""

import base64
import hashlib
import io
import math
import os
import threading
from collections import OrderedDict
from typing import NamedTuple

from PIL import Image, ImageOps

from chainofimages._core.pixels.images import data_url, on_white, resized, to_png

_SMALL = 512 * 512  # pixels; a PNG of so few is cheap, whatever it shows
_CHEAP_PNG = 2**19  # bytes
_QUALITY = 88
_LOWER_QUALITIES = (75, 55, 35)  # tried in turn, where a server limits the bytes
_SHRINK = 0.7  # what is left of each side, each time that the lowest quality is still too large
_LEAST_SIDE, _MOST_ASPECT = 32, 150  # Qwen-VL refuses a side under 28 px, or 200 to 1
_KEPT_BYTES, _KEPT_ENTRIES = 48 * 2**20, 512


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


class _Recent:
    """The latest encodings, filed under the pixels, since a caller may change a picture."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._bytes = 0
        self._entries: OrderedDict[object, Encoded] = OrderedDict()

    def get(self, key: object) -> Encoded | None:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key)

    def put(self, key: object, encoded: Encoded) -> None:
        with self._lock:
            if self._entries.setdefault(key, encoded) is encoded:
                self._bytes += len(encoded.data)
            while self._bytes > _KEPT_BYTES or len(self._entries) > _KEPT_ENTRIES:
                _, oldest = self._entries.popitem(last=False)
                self._bytes -= len(oldest.data)


_recent = _Recent()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_recent.clear)


def encode(image: Image.Image, most_bytes: float = math.inf, *, pad: bool = True) -> Encoded:
    """Encode `image`, in at most `most_bytes` of base64. Its metadata is left out."""
    image = on_white(image)
    key = image.size, hashlib.sha256(image.tobytes()).digest(), most_bytes, pad
    if (encoded := _recent.get(key)) is None:
        encoded = _within(padded(image) if pad else image, most_bytes)
        _recent.put(key, encoded)
    return encoded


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
