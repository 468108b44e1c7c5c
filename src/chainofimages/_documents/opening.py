"""From whatever is given in `images=`, or was kept by a chain, to a `Document`."""

import struct
from collections.abc import Callable, Mapping

from PIL import Image

from chainofimages._core.documents import Document, File, PagePrint
from chainofimages._core.errors import ChainOfImagesError, LimitError, retryable
from chainofimages._core.pixels.images import lock_of, on_white
from chainofimages._documents.pdf import Pdf
from chainofimages._documents.rasters import Frames, Raster, without_metadata
from chainofimages._documents.sources import ImageLike, bytes_of, from_array, is_path, open_header
from chainofimages._runtime.threads import abandonable

# Pillow has no error of its own for a damaged file.
_DAMAGED = OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, struct.error
_QUICK_PIXELS = 4_000_000  # A larger picture is decoded where the run's deadline can leave it.

Check = Callable[[Image.Image], None]


def open_document(given: ImageLike, check: Check = lambda image: None) -> Document:
    """`check` sees each picture's size before its pixels are decoded."""
    try:
        return _open(given, check)
    except (*_DAMAGED, ChainOfImagesError) as error:
        if isinstance(error, LimitError | ImportError):
            raise
        name = f"{given!s:.200}" if is_path(given) else "an image"
        reason = str(getattr(error, "strerror", None) or error).removesuffix(".")
        raise retryable(ChainOfImagesError(f"Cannot open {name}: {reason}.")) from error


def _open(given: ImageLike, check: Check) -> Document:
    if isinstance(given, Image.Image):
        return _of_image(given, None, check)
    if hasattr(given, "__array__"):
        return _of_image(from_array(given), None, check)
    content = bytes_of(given)
    image = open_header(content)
    return Pdf(content) if image is None else _of_image(image, content, check)


def _of_image(image: Image.Image, content: bytes | None, check: Check) -> Document:
    check(image)
    # A phone's JPEG may hold a second picture, such as a depth map, which is no page.
    with lock_of(image):
        if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
            return Frames.of(image, content, check)
    is_quick = image.width * image.height <= _QUICK_PIXELS
    picture = on_white(image) if is_quick else abandonable(lambda: on_white(image))
    own = content and without_metadata(content, image)
    return Raster(picture, File.of(own, picture, has_pages=False) if own else None)


def reopen(
    image: Image.Image, file: File | None, recognised: Mapping[int, PagePrint] | None
) -> Document:
    """An attachment of an earlier chain."""
    if file and not file.belongs_to(image):  # The picture has been changed since.
        return Raster(image)
    document: Document
    if file is None or not file.has_pages:
        document = Raster(image, file)
    elif open_header(file.content) is None:
        document = Pdf(file.content, image)
    else:
        document = Frames(file, image)
    document.recognised.update(recognised or {})
    return document
