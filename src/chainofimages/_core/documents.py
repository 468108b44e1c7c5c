"""An attachment, with its pages and the words on them."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from PIL.Image import Image

ABOUT = "chainofimages.about"  # in an overview's `info`: what a model is told of the document
NAME = "chainofimages.name"  # and there too, the name that a model may be told
GAP = "[…]"  # in a line of print, where something is covered or could not be read
_SCAN_SHARE, _LONGEST_STAMP = 0.5, 300  # A scan may have so many characters of typed text.


class Region(NamedTuple):
    """A rectangle. On a page, it is in fractions of that as displayed, from the top left corner."""

    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1

    @classmethod
    def around(cls, regions: Iterable["Region"]) -> "Region":
        lefts, tops, rights, bottoms = zip(*regions, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @classmethod
    def bounding(cls, points: Iterable[Sequence[float]]) -> "Region":
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def holds(self, other: "Region") -> bool:
        """Whether the middle of `other` is in it."""
        x, y = (other.left + other.right) / 2, (other.top + other.bottom) / 2
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    def contains(self, other: "Region") -> bool:
        """Whether all of `other` is in it."""
        is_within_across = self.left <= other.left and other.right <= self.right
        return is_within_across and self.top <= other.top and other.bottom <= self.bottom

    def grown(self, across: float, down: float) -> "Region":
        return Region(self.left - across, self.top - down, self.right + across, self.bottom + down)

    def part(self, shares: Sequence[float]) -> "Region":
        """The part of it whose four sides are given in fractions of it."""
        starts, lengths = (self.left, self.top) * 2, (self.width, self.height) * 2
        return Region(*(s + share * n for share, s, n in zip(shares, starts, lengths, strict=True)))

    def clipped(self) -> "Region":
        """The part of it that is on the page."""
        return Region(*(min(max(side, 0), 1) for side in self))

    def padded(self, margin: float) -> "Region":
        """With a margin all round, as far as the page goes."""
        return self.grown(margin, margin).clipped()

    def turned(self, degrees: int) -> "Region":
        """Where it is once its page has been turned clockwise, by a multiple of 90 degrees."""
        left, top, right, bottom = self
        for _ in range(degrees % 360 // 90):
            left, top, right, bottom = 1 - bottom, left, 1 - top, right
        return Region(left, top, right, bottom)


class Line(NamedTuple):
    """One line of print, or one cell of a table's row."""

    text: str
    region: Region


class PagePrint(NamedTuple):
    """The words that a page shows."""

    lines: Sequence[Line] = ()
    """In reading order."""
    rotate: int = 0
    """The clockwise turn, in degrees, that sets them upright."""
    is_unreadable: bool = False
    """It also has print that OCR cannot read, as in a script that OCR does not know."""
    has_small_print_left: bool = False
    """It is so large that OCR, which has only seen it whole, may have missed small print."""


class PageFacts(NamedTuple):
    """What is known of a page without rendering it."""

    text: str | None
    """All that it holds as text, hidden or not. `None` if its words need recognising."""
    picture_share: float = 1
    """How much of it is covered by pictures."""
    label: str = ""
    """Its number as a viewer shows it, such as "iv", if the file gives one."""

    @property
    def is_scan(self) -> bool:
        """Whether its words need recognising. A typed stamp does not change that."""
        if self.text is None:
            return True
        return self.picture_share > _SCAN_SHARE and len(self.text) < _LONGEST_STAMP


class Heading(NamedTuple):
    """One entry of a document's outline."""

    title: str
    page: int | None
    level: int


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
    outline: Sequence[Heading] = ()
    recognised: dict[int, PagePrint]
    """The pages that OCR has read so far. A chain keeps them."""

    @abstractmethod
    def size_of(self, page: int) -> tuple[int, int]:
        """The width and height, in pixels, of the whole page."""

    @abstractmethod
    def render(self, page: int, region: Region, least_side: int) -> Image:
        """The region in full detail, with at least `least_side` pixels on its longer side."""

    @abstractmethod
    def thumbnail(self, page: int, side: int) -> Image:
        """The whole page, with exactly `side` pixels on its longer side."""

    @abstractmethod
    def facts(self) -> Sequence[PageFacts]:
        """Those of each page."""

    @abstractmethod
    def print_on(self, page: int) -> PagePrint:
        """What is known without more OCR: the typed words that show, and any recognised ones."""

    @abstractmethod
    def recognise(self, page: int, *, small_print: bool = False) -> PagePrint:
        """Read the page with OCR, which needs the `ocr` extra. `small_print` reads it in parts."""

    @abstractmethod
    def is_garbled(self, page: int) -> bool:
        """Whether OCR, on a few of its lines, reads other words than the page holds as text."""

    def texts(self) -> Sequence[str | None]:
        """The text that each page holds as text. `None` for one whose words need recognising.

        It serves to choose pages. It has hidden words too, so give a model `lines` instead.
        """
        return [page.text for page in self.facts()]

    def lines(self, page: int) -> Sequence[Line]:
        """The print that the page shows, in reading order. A scan needs the `ocr` extra."""
        has_no_text = self.facts()[page - 1].text is None
        return (self.recognise(page) if has_no_text else self.print_on(page)).lines
