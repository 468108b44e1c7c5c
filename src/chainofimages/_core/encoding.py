"""A picture's bytes for a server: PNG for a drawing, JPEG for a photo, and each made only once."""

import base64
import hashlib
import io
import os
import threading
from collections import OrderedDict
from typing import NamedTuple

from PIL import Image, ImageOps

from chainofimages._core.images import data_url, on_white, to_png

_SMALL = 512 * 512  # pixels; a PNG of so few is cheap, whatever it shows
_LEAST_SIDE, _MOST_ASPECT = 32, 150  # Qwen-VL refuses a side under 28 px, or 200 to 1
_KEPT_BYTES = 48 * 2**20


class Encoded(NamedTuple):
    media_type: str
    data: bytes

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode("ascii")

    @property
    def url(self) -> str:
        return data_url(*self)


class _Recent:
    """The latest encodings, filed under the pixels, since a caller may change a picture."""

    def __init__(self) -> None:
        self._lock, self._bytes = threading.Lock(), 0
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
            while self._bytes > _KEPT_BYTES or len(self._entries) > 512:
                self._bytes -= len(self._entries.popitem(last=False)[1].data)


_recent = _Recent()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Recent.__init__(_recent))


def encode(
    image: Image.Image, side: int | None = None, most_bytes: int | None = None, *, pad: bool = True
) -> Encoded:
    """Encode `image`, scaled down if need be to fit `side`, and `most_bytes` in base64."""
    if image.mode != "RGB" or image.format:  # not yet through a run
        image = on_white(image)
    key = image.size, hashlib.sha256(image.tobytes()).digest(), side, most_bytes, pad
    if (encoded := _recent.get(key)) is None:
        longest = min(side or max(image.size), max(image.size))
        while True:
            scaled = fitted(image, longest)
            encoded = _encode(padded(scaled) if pad else scaled)
            if not most_bytes or len(encoded.data) * 4 / 3 <= most_bytes or longest <= _LEAST_SIDE:
                break
            longest = int(longest * min((most_bytes * 0.7 / len(encoded.data)) ** 0.5, 0.9))
        _recent.put(key, encoded)
    return encoded


def fitted(image: Image.Image, side: int) -> Image.Image:
    """Scaled down, if its longer side is above `side`."""
    return image if max(image.size) <= side else resized(image, side)


def resized(image: Image.Image, side: int) -> Image.Image:
    width, height = (max(round(n * side / max(image.size)), 1) for n in image.size)
    return image.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)


def padded(image: Image.Image) -> Image.Image:
    """With white added at the right and the bottom, if it is too thin for some models."""
    least = max(_LEAST_SIDE, max(image.size) // _MOST_ASPECT)
    right, bottom = (max(least - side, 0) for side in image.size)
    return ImageOps.expand(image, (0, 0, right, bottom), "white") if right or bottom else image


def _encode(image: Image.Image) -> Encoded:
    if image.width * image.height <= _SMALL:
        return Encoded("image/png", to_png(image))
    buffer, tables = io.BytesIO(), image.info.get("qtables")
    image.save(buffer, "JPEG", **({"qtables": tables} if tables else {"quality": 88}))
    jpeg = Encoded("image/jpeg", buffer.getvalue())
    # Drawings and screenshots have wide flat areas, and their thin lines suffer in a JPEG.
    colours = image.resize((64, 64), Image.Resampling.NEAREST).getcolors(64 * 64) or []
    if tables or sum(sorted(count for count, _ in colours)[-8:]) < 64 * 64 / 2:
        return jpeg
    png = Encoded("image/png", to_png(image))
    return png if len(png.data) <= max(2 * len(jpeg.data), 2**19) else jpeg
