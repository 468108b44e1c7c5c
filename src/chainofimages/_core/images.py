"""Pictures as the library passes them around: RGB on white."""

import base64
import io
import os
from collections.abc import Sequence
from typing import IO, TypeAlias, cast

from PIL import Image, ImageMath, ImageOps, UnidentifiedImageError

ImageLike: TypeAlias = Image.Image | bytes | str | os.PathLike[str]

# Only plain raster formats: some of Pillow's other readers start external programs.
_WEB = ("PNG", "JPEG", "WEBP", "GIF")
_FILES = (*_WEB, "TIFF", "BMP", "PPM", "ICO", "AVIF", "JPEG2000", "HEIF")


def on_white(image: Image.Image) -> Image.Image:
    """Return an upright RGB copy, with anything transparent laid on white."""
    tables = getattr(image, "quantization", None)
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = _eight_bits(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image if image.mode == "RGB" else image.convert("RGB")
    if tables:  # A JPEG's own quality, at which it is sent on.
        image.info["qtables"] = tables
    return image


def _eight_bits(image: Image.Image) -> Image.Image:
    """Scale from the usual range that holds the values, or else from their own. Pillow clips."""
    fulls = {"F": (1, 255, 65535), "I": (255, 65535)}.get(image.mode, (65535,))
    values = image if image.mode == "F" else image.convert("I").convert("F")
    values.paste(0, mask=_not_finite(values))
    low, high = cast(tuple[float, float], values.getextrema())
    if low >= 0 and high <= fulls[-1]:
        low, high = 0, next(full for full in fulls if high <= full)
    scale = 255 / ((high - low) or 1)
    return values.point(lambda value: (value - low) * scale + 0.5).convert("L")


def _not_finite(values: Image.Image) -> Image.Image:
    marked: Image.Image = ImageMath.lambda_eval(
        lambda given: given["notequal"](given["v"] - given["v"], 0.0) * 255, v=values
    )
    return marked.convert("L")


def is_blank(image: Image.Image) -> bool:
    """Whether an RGB picture is white all over."""
    return image.getcolors(1) == [(image.width * image.height, (255, 255, 255))]


def opened(data: bytes) -> Image.Image:
    """A picture from outside, of which only the header has been read."""
    return _open(io.BytesIO(data), _WEB)


def opened_file(given: bytes | IO[bytes]) -> Image.Image:
    """Likewise for a user's own file, which may also be a scan."""
    Image.init()
    file = io.BytesIO(given) if isinstance(given, bytes) else given
    return _open(file, [name for name in _FILES if name in Image.OPEN])


def _open(file: IO[bytes], formats: Sequence[str]) -> Image.Image:
    try:
        return Image.open(file, formats=list(formats))
    except UnidentifiedImageError:
        raise ValueError(f"it is not a picture in {', '.join(formats)}") from None
    except Image.DecompressionBombError as error:
        raise ValueError(str(error)) from None


def to_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode('ascii')}"
