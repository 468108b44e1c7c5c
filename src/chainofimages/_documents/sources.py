"""The ways in which an image or a document may be given, brought to bytes or to a Pillow image."""

import io
import os
from contextlib import suppress
from functools import cache
from typing import IO, Any, Protocol, TypeAlias

from PIL import Image

from chainofimages._core.pixels import WEB_FORMATS, from_data_url, opened
from chainofimages._runtime.user_files import content_of

MAX_FILE_BYTES = 500 * 2**20
_FORMATS = (*WEB_FORMATS, "TIFF", "BMP", "PPM", "ICO", "AVIF", "JPEG2000", "HEIF")
_PDF_MARK, _PDF_MARK_WITHIN = b"%PDF-", 1024
_OFFICE_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")  # of new files, old ones and RTF


class _Array(Protocol):
    def __array__(self) -> Any: ...


ImageLike: TypeAlias = Image.Image | bytes | str | os.PathLike[str] | IO[bytes] | _Array


def is_path(given: object) -> bool:
    if isinstance(given, str):
        return not given.startswith("data:")
    return isinstance(given, os.PathLike)


def bytes_of(given: Any) -> bytes:
    """Of a path, a data URL or a file object. A fault is a ValueError or an OSError."""
    if isinstance(given, str) and not is_path(given):
        return from_data_url(given)
    if (
        is_path(given)
        or isinstance(given, bytes | bytearray | memoryview)
        or hasattr(given, "read")
    ):
        content = content_of(given, MAX_FILE_BYTES)
        if isinstance(content, str):
            raise ValueError('open the file in binary mode, with "rb"')
        return content
    raise ValueError(
        "give a path, bytes, a file object, a data URL, a Pillow image or a numpy array, not "
        + type(given).__name__
    )


def from_array(given: Any) -> Image.Image:
    """Rows by columns, with 1, 3 or 4 channels last. Colours in floats run to 1, or else to 255."""
    array = given.__array__()
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim not in (2, 3) or not array.size or array.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(
            "an array needs the shape (height, width) or (height, width, 3 or 4), not "
            f"{array.shape}"
        )
    if array.dtype.kind not in "buif":
        raise ValueError(f"an array needs numbers, not {array.dtype}")
    if array.dtype.name == "uint8" or (array.ndim == 2 and array.dtype.kind == "b"):
        return Image.fromarray(array)
    if array.ndim == 2:
        return Image.fromarray(array.astype("float32" if array.dtype.kind == "f" else "int32"))
    if not (array.min() >= 0 and array.max() < 2**16):
        raise ValueError("an array's colours must lie between 0 and 1, 255 or 65,535")
    white = next(white for white in (1, 255, 2**16 - 1) if array.max() <= white)
    return Image.fromarray((array * (255 / white)).round().astype("uint8"))


def open_header(given: bytes | IO[bytes]) -> Image.Image | None:
    """The picture, of which only the header has been read, or `None` for a PDF."""
    file = io.BytesIO(given) if isinstance(given, bytes) else given
    start = file.read(_PDF_MARK_WITHIN)
    file.seek(0)
    try:
        return opened(file, _formats())
    except ValueError as error:
        if _PDF_MARK in start:  # Pillow writes PDFs, but does not know one.
            return None
        if "not a picture" not in str(error):
            raise
        if start.startswith(_OFFICE_STARTS):
            raise ValueError(
                "it looks like a Word, PowerPoint or other office file; save it as PDF"
            ) from None
        hint = "" if "HEIF" in _formats() else ". For HEIC, pip install pillow-heif"
        raise ValueError(f"{error}, nor a PDF{hint}") from None


def is_attachment(content: bytes) -> bool:
    try:
        open_header(content)
    except (OSError, ValueError, SyntaxError):
        return False
    return True


@cache
def _formats() -> list[str]:
    with suppress(ImportError):
        import pillow_heif

        pillow_heif.register_heif_opener()
    Image.init()
    return [name for name in _FORMATS if name in Image.OPEN]
