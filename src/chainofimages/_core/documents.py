"""An attachment, with its pages and the words on them."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from PIL.Image import Image

ABOUT = "chainofimages.about"  # in an overview's `info`: what a model is told of the document


class Region(NamedTuple):
    """In fractions of a page as it is displayed, from its top left corner."""

    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1

    @classmethod
    def around(cls, regions: Iterable["Region"]) -> "Region":
        lefts, tops, rights, bottoms = zip(*regions, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top


class Line(NamedTuple):
    """One line of print."""

    text: str
    region: Region


@dataclass(frozen=True)
class File:
    """An attachment's own compressed bytes, without a photo's location and comments."""

    content: bytes = field(repr=False)
    has_pages: bool
    """Whether it is a PDF or has several frames. If not, it is just the attachment's picture."""
    checksum: int
    """Of that picture, or of the overview. A chain whose picture was changed drops the file."""

    @classmethod
    def of(cls, content: bytes, image: Image, *, has_pages: bool) -> "File":
        return cls(content, has_pages, zlib.crc32(image.tobytes()))

    def belongs_to(self, image: Image) -> bool:
        return self.checksum == zlib.crc32(image.tobytes())


class Document(ABC):
    """One of the question's `images`. A plain picture is a document of one page.

    Pages count from 1.
    """

    overview: Image
    """The page itself if there is one, and otherwise numbered thumbnails."""
    page_count: int
    file: File | None

    @abstractmethod
    def size_of(self, page: int) -> tuple[int, int]:
        """The width and height, in pixels, of the whole page."""

    @abstractmethod
    def render(self, page: int, region: Region, least_side: int) -> Image:
        """The region in full detail, with at least `least_side` pixels on its longer side."""

    @abstractmethod
    def texts(self) -> Sequence[str | None]:
        """The text that each page holds as text. `None` for one whose words need recognising."""

    @abstractmethod
    def lines(self, page: int) -> Sequence[Line]:
        """The page's print, in reading order. One with no text needs the `ocr` extra."""
