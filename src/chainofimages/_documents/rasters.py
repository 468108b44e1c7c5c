"""Documents made of pixels: one picture, or a file of several frames."""

import hashlib
import io
from collections.abc import Callable, Hashable, Sequence

from PIL import Image, ImageSequence, TiffImagePlugin

from chainofimages._core.documents import File, PageFacts, Region
from chainofimages._core.pixels.crops import cropped, cut
from chainofimages._core.pixels.images import on_white, resized
from chainofimages._core.sight import Sight
from chainofimages._documents import overview
from chainofimages._documents.metadata import has_metadata
from chainofimages._documents.ocr import Recognisable
from chainofimages._documents.sources import open_header
from chainofimages._runtime import scope

MAX_FRAMES = 2000


class _Raster(Recognisable):
    _known_digest: Hashable = None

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


class SinglePicture(_Raster):
    def __init__(self, image: Image.Image, file: File | None = None) -> None:
        self.overview, self.page_count, self.file = image, 1, file
        self.recognised = {}


class Frames(_Raster):
    """Each frame is decoded when it is asked for."""

    def __init__(self, file: File, overview: Image.Image) -> None:
        self.file = file
        self.overview = overview
        self._content = file.content
        self.page_count = getattr(self._opened(), "n_frames", 1)
        self.recognised = {}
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
