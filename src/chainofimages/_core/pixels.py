"""Pictures as the library passes them around: RGB on white, opened, cut, compared and encoded.

A stored chain cuts its close-ups again, so the same input must give the same pixels.
"""

import base64
import hashlib
import io
import math
import os
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import IO, Any, NamedTuple, cast

from PIL import (
    ExifTags,
    Image,
    ImageChops,
    ImageCms,
    ImageMath,
    ImageOps,
    ImageStat,
    UnidentifiedImageError,
)

from chainofimages._core.documents import ABOUT, NAME, Region
from chainofimages._core.memory_cache import MemoryCache
from chainofimages._core.sight import scaled

MAX_PIXELS = 175_000_000  # in one picture; Pillow itself refuses a little more than this
_TOO_LARGE = f"it has more than {MAX_PIXELS:,} pixels, which is the limit for one picture"
# Only plain raster formats: some of Pillow's other readers start external programs.
WEB_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
_KEPT_INFO = ("warnings", "revised_prompt", "qtables", ABOUT, NAME)
# The values at which deep greys are white, as scanners and cameras store them.
_WHITES = (255, 1023, 4095, 16383, 65535)
_TURNED_ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF's orientations
_LEAST_STRETCH, _MOST_STRETCH = 1.1, 4.5  # of a fax's pixels; beyond that the numbers are junk
_LOCK_COUNT = 61  # a prime, so that objects' addresses spread over all of them
_BRIGHT = 0.75  # of such a range; if the lightest pixel is darker, it is made white itself
_locks = [threading.RLock() for _ in range(_LOCK_COUNT)]
_MODES = ("RGB", "CMYK", "L")  # in which a profile can apply
_UNSEEN = 2  # levels out of 255, by which a profile may differ from sRGB and still be left out
_LEVELS = range(0, 256, 51)
LARGEST = 1536  # pixels on the longer side, about the most that hosted models look at
_CLIPPED_PERCENT = 0.2  # of the darkest and of the lightest pixels, when the contrast is stretched
_SMALL = 512 * 512  # pixels; a PNG of so few is cheap, whatever it shows
_CHEAP_PNG = 2**19  # bytes
_QUALITY = 88
_LOWER_QUALITIES = (75, 55, 35)  # tried in turn, where a server limits the bytes
_SHRINK = 0.7  # what is left of each side, each time that the lowest quality is still too large
_LEAST_SIDE, _MOST_ASPECT = 32, 150  # Qwen-VL refuses a side under 28 px, or 200 to 1
_KEPT_BYTES, _LEAST_COUNTED = 48 * 2**20, 96 * 2**10  # so at most 512 pictures are kept


def _renew_locks() -> None:
    _locks[:] = [threading.RLock() for _ in _locks]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


def lock_of(shared: object) -> threading.RLock:
    """Pillow reads an opened file only when it must, and threads that share one would mix it up."""
    return _locks[id(shared) % _LOCK_COUNT]


def on_white(image: Image.Image) -> Image.Image:
    """Return an RGB copy as a viewer shows it, with anything transparent laid on white."""
    with lock_of(image):
        image.load()
        exif = image.getexif()
    info: dict[Any, Any] = {key: image.info[key] for key in _KEPT_INFO if key in image.info}
    if tables := getattr(image, "quantization", None):
        info["qtables"] = tables  # a JPEG's own quality, at which it is sent on
    profile = image.info.get("icc_profile")
    size = with_square_pixels(image)
    if (orientation := exif.get(ExifTags.Base.Orientation, 1)) != 1:
        image = ImageOps.exif_transpose(image)
        size = size[::-1] if orientation in _TURNED_ON_ITS_SIDE else size
    if image.mode.startswith(("I", "F")):
        image = _eight_bits(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
        paper = Image.new("RGB", image.size, "white")
        image = Image.composite(in_srgb(image, profile), paper, image.getchannel("A"))
    else:
        image = in_srgb(image, profile)
    if size != image.size:
        image = image.resize(size, Image.Resampling.NEAREST)
    image.info = info
    return image


def with_square_pixels(image: Image.Image) -> tuple[int, int]:
    """The size at which it is shown. A fax has half as many dots to the inch down as across."""
    across, down = map(float, image.info.get("dpi") or (0, 0))
    is_a_scan = image.format == "TIFF" or image.mode == "1"  # A photo's resolution means nothing.
    if not (is_a_scan and across > 0 and down > 0):
        return image.size
    stretch = max(across, down) / min(across, down)
    if not _LEAST_STRETCH < stretch < min(_MOST_STRETCH, MAX_PIXELS / (image.width * image.height)):
        return image.size
    if across > down:
        return image.width, round(image.height * stretch)
    return round(image.width * stretch), image.height


def _eight_bits(image: Image.Image) -> Image.Image:
    """Scale from the least usual range that holds the values, or else from their own."""
    whites = (1, *_WHITES) if image.mode == "F" else _WHITES
    values = image.copy() if image.mode == "F" else image.convert("I").convert("F")
    values.paste(0, mask=not_finite(values))
    low, high = cast(tuple[float, float], values.getextrema())
    if low >= 0 and high <= whites[-1]:
        white = next(white for white in whites if high <= white)
        low = 0
        high = white if white <= _WHITES[0] or high > _BRIGHT * white else high
    scale = 255 / ((high - low) or 1)
    return values.point(lambda value: (value - low) * scale + 0.5).convert("L")


def not_finite(values: Image.Image) -> Image.Image:
    """A mask of the pixels, of a picture in floating point, that are infinite or not a number."""
    marked: Image.Image = ImageMath.lambda_eval(
        lambda given: given["notequal"](given["v"] - given["v"], 0.0) * 255, v=values
    )
    return marked.convert("L")


def is_blank(image: Image.Image) -> bool:
    """Whether an RGB picture is white all over."""
    return image.getcolors(1) == [(image.width * image.height, (255, 255, 255))]


def resized(image: Image.Image, side: int) -> Image.Image:
    """With `side` pixels on its longer side."""
    width, height = (max(round(length * side / max(image.size)), 1) for length in image.size)
    return scaled(image, (width, height))


def opened(file: bytes | IO[bytes], formats: Sequence[str] = WEB_FORMATS) -> Image.Image:
    """A picture from outside, of which only the header has been read. A bad one is a ValueError."""
    try:
        image = Image.open(
            io.BytesIO(file) if isinstance(file, bytes) else file, formats=[*formats]
        )
    except UnidentifiedImageError:
        raise ValueError(f"it is not a picture in {', '.join(formats)}") from None
    except Image.DecompressionBombError:
        raise ValueError(_TOO_LARGE) from None
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(_TOO_LARGE)
    return image


def to_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode('ascii')}"


def from_data_url(url: str) -> bytes:
    return base64.b64decode(url.partition(",")[2])


def in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An opaque picture in RGB. A profile that is broken is ignored, as viewers do."""
    if image.mode not in _MODES:
        image = image.convert("RGB")
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) else None
    converted: Image.Image = transform.apply(image) if transform else image.convert("RGB")
    return converted


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> Any:
    """`None` if it would change nothing, as with the sRGB profile that most photos carry."""
    try:
        transform = ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # so that threads can share it
        )
    except (OSError, ImageCms.PyCMSError):
        return None
    colours = bytes(level for r in _LEVELS for g in _LEVELS for b in _LEVELS for level in (r, g, b))
    probe = Image.frombytes("RGB", (len(colours) // 3, 1), colours).convert(mode)
    change = ImageChops.difference(transform.apply(probe), probe.convert("RGB"))
    return transform if max(change.tobytes()) > _UNSEEN else None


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


def similarity(
    drawn: Image.Image, exact: Image.Image, *, background: Image.Image | None = None
) -> float:
    """From 0 to 1: one minus the pictures' difference, as a share of all the ink in both.

    Ink is whatever differs from `background`, which is white unless given. So matching
    backgrounds earn nothing, and a blank picture scores 0.
    """
    exact = exact.convert("RGB")
    drawn = drawn.convert("RGB").resize(exact.size)
    paper = (background or Image.new("RGB", (1, 1), "white")).convert("RGB").resize(exact.size)

    def distance(first: Image.Image, second: Image.Image) -> float:
        return sum(ImageStat.Stat(ImageChops.difference(first, second)).sum)

    ink = distance(drawn, paper) + distance(exact, paper)
    return 1 - distance(drawn, exact) / ink if ink else 0.0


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
