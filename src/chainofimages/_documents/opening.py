"""From what is given in `images=` to a `Document`. A picture loses its location and comments."""

import hashlib
import io
import re
import struct
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from PIL import ExifTags, Image, ImageSequence, TiffImagePlugin

from chainofimages._core import scope
from chainofimages._core.documents import Document, File, PageFacts, PagePrint, Region
from chainofimages._core.errors import ChainOfImagesError, LimitError, retryable
from chainofimages._core.pixels import (
    cropped,
    cut,
    lock_of,
    on_white,
    resized,
    with_square_pixels,
)
from chainofimages._core.sight import Sight
from chainofimages._documents import overview
from chainofimages._documents.ocr import Recognisable
from chainofimages._documents.pdf import Pdf
from chainofimages._documents.sources import ImageLike, bytes_of, from_array, is_path, open_header
from chainofimages._runtime.threads import abandonable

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
MAX_FRAMES = 2000
# Pillow has no error of its own for a damaged file.
_DAMAGED = OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, struct.error
_QUICK_PIXELS = 4_000_000  # A larger picture is decoded where the run's deadline can leave it.
Check = Callable[[Image.Image], None]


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


class Raster(Recognisable):
    _known_digest: Hashable = None

    def __init__(self, image: Image.Image, file: File | None = None) -> None:
        self.overview, self.page_count, self.file = image, 1, file
        self.recognised = {}

    def page(self, page: int) -> Image.Image:
        return self.overview

    def size_of(self, page: int) -> tuple[int, int]:
        return self.page(page).size

    def render(self, page: int, region: Region, least_side: int) -> Image.Image:
        return cut(self.page(page), region, least_side)

    def facts(self) -> Sequence[PageFacts]:
        return [PageFacts(None)] * self.page_count

    def _pixels_of(self, page: int) -> tuple[int, int]:
        return self.size_of(page)

    def _view(self, page: int, region: Region, side: int) -> Image.Image:
        return resized(cropped(self.page(page), region), side)

    @property
    def _digest(self) -> Hashable:
        if self._known_digest is None:
            content = self.file.content if self.file else self.overview.tobytes()
            self._known_digest = self.overview.size, hashlib.sha256(content).digest()
        return self._known_digest


class Frames(Raster):
    """Each frame is decoded when it is asked for."""

    def __init__(self, file: File, overview: Image.Image) -> None:
        super().__init__(overview, file)
        self._content = file.content
        self.page_count = getattr(self._opened(), "n_frames", 1)
        self._latest: tuple[int, Image.Image] | None = None

    @classmethod
    def of(
        cls, image: Image.Image, content: bytes | None, check: Callable[[Image.Image], None]
    ) -> "Frames":
        """`content` is the file that `image` was opened from, if that is known."""
        count = getattr(image, "n_frames", 1)
        if count > MAX_FRAMES:
            raise ValueError(f"it has more than {MAX_FRAMES:,} frames, which is the limit")
        shown = overview.shown_pages(count)
        small = Sight(max_side=overview.thumbnail_side(count))
        thumbnails = []
        position = image.tell()
        for page, frame in enumerate(ImageSequence.Iterator(image), 1):
            scope.check()
            check(frame)
            if has_metadata(frame):
                content = None
            if page in shown:
                thumbnails.append(small.fit(on_white(frame)))
        sheet = overview.overview_of(thumbnails, count)
        file = File.of(content or _as_plain_tiff(image), sheet, has_pages=True)
        image.seek(position)
        return cls(file, sheet)

    def page(self, page: int) -> Image.Image:
        latest = self._latest
        if latest is None or latest[0] != page:
            image = self._opened()
            image.seek(page - 1)
            latest = self._latest = page, on_white(image)
        return latest[1]

    def _opened(self) -> Image.Image:
        image = open_header(self._content)
        assert image is not None  # It is no PDF.
        return image


def _as_plain_tiff(image: Image.Image) -> bytes:
    """The same frames, with none of the file's metadata. Only one is in memory at a time."""
    buffer = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(buffer) as pages:
        for frame in ImageSequence.Iterator(image):
            scope.check()
            plain = on_white(frame)
            if frame.mode in ("1", "L"):
                plain = plain.convert(frame.mode, dither=Image.Dither.NONE)
            plain.save(pages, "TIFF", compression="tiff_adobe_deflate")
            pages.newFrame()
    return buffer.getvalue()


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
