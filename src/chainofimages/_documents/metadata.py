"""A picture's own file without its location, comments and other metadata. No pixel changes."""

import re
from collections.abc import Iterator

from PIL import ExifTags, Image

from chainofimages._core.pixels.images import with_square_pixels

_JPEG_MARKER = re.compile(rb"\xff([\xc0-\xcf\xd8-\xfe])")  # Other bytes after FF belong to a scan.
_START, _END, _ADOBE, _JFIF = 0xD8, 0xD9, 0xEE, 0xE0
_JPEG_METADATA = {*range(0xE0, 0xF0), 0xFE}
_JFIF_LENGTH = 18  # with no thumbnail
_PNG_SIGNATURE_LENGTH = 8
_PNG_PIXELS = (b"IHDR", b"PLTE", b"tRNS", b"iCCP", b"IDAT", b"IEND")
_METADATA_KEYS = {"exif", "xmp", "comment", "description", "photoshop", "XML:com.adobe.xmp"}
# The tags of a TIFF that say how its pixels are laid out and shown. Any other may be private.
_TIFF_PIXELS = {*range(254, 269), *range(273, 285), *range(292, 298), *range(317, 326)}
_TIFF_PIXELS |= {332, 338, 339, 347, 529, 530, 531, 532, 34675}
_PROFILE = b"ICC_PROFILE"


def without_metadata(content: bytes, image: Image.Image) -> bytes | None:
    """`None` where that would take encoding the picture again. `image` is `content`, opened."""
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    if image.format in ("JPEG", "MPO"):
        return b"".join(_jpeg_segments(content, orientation))
    if image.format == "PNG" and orientation == 1 and with_square_pixels(image) == image.size:
        return content[:_PNG_SIGNATURE_LENGTH] + b"".join(_png_chunks(content))
    if image.format == "WEBP" and not has_metadata(image):
        return content
    return None


def has_metadata(frame: Image.Image) -> bool:
    if frame.format == "TIFF":
        return not frame.getexif().keys() <= _TIFF_PIXELS
    if frame.format == "GIF":  # Pillow passes over some of its blocks, so any may be there.
        return True
    has_text = getattr(frame, "text", None)  # a PNG's
    return bool(has_text) or any(frame.info.get(key) for key in _METADATA_KEYS)


def _jpeg_segments(content: bytes, orientation: int) -> Iterator[bytes]:
    """Up to the end of the first picture, after which phones put more pictures and films."""
    position = 0
    while marker := _JPEG_MARKER.search(content, position):
        kind = marker[1][0]
        start = marker.start()
        yield content[position:start]
        length = 0 if kind in (_START, _END) else int.from_bytes(content[start + 2 : start + 4])
        position = start + 2 + length
        decides_colours = kind == _ADOBE or (kind == _JFIF and position - start == _JFIF_LENGTH)
        decides_colours |= content.startswith(_PROFILE, start + 4)
        if kind not in _JPEG_METADATA or decides_colours:
            yield content[start:position]
        if kind == _START and orientation != 1:
            yield _orientation_segment(orientation)
        if kind == _END:
            return
    yield content[position:]


def _orientation_segment(orientation: int) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return b"\xff\xe1" + (len(exif.tobytes()) + 2).to_bytes(2) + exif.tobytes()


def _png_chunks(content: bytes) -> Iterator[bytes]:
    position = _PNG_SIGNATURE_LENGTH
    while position < len(content):
        end = position + 12 + int.from_bytes(content[position : position + 4])
        if content[position + 4 : position + 8] in _PNG_PIXELS:
            yield content[position:end]
        position = end
