"""How a sketchpad's operations get their pixels."""

import math
import re
from collections.abc import Mapping, Sequence

from PIL.Image import Image

from chainofimages._core.documents import Region
from chainofimages._core.errors import DrawingError, LimitError
from chainofimages._core.pixels import MAX_PIXELS, close_up_side, encode, is_blank, on_white
from chainofimages._core.sight import Sight
from chainofimages._core.values import CloseUp, Step
from chainofimages._engine.canvas import Canvas, document_at
from chainofimages._engine.settings import DEFAULT_SIZE, Settings
from chainofimages._runtime import backends
from chainofimages._svg.cleaning import Cleaner, CleanSvg
from chainofimages._svg.limits import Framing
from chainofimages._svg.scan import Picture
from chainofimages.rasterizers import Resvg

BLANK = "The picture is blank: nothing visible was drawn."
LINK = re.compile(
    r"""(?<=["'])attachment:(?P<number>\d{1,6})(?:[#?/]page=(?P<page>\d{1,6}))?(?=["'])"""
)
_MOST_LINKS = 32
_LARGEST_EMBEDDED = 2**16  # pixels on a side


class Renderer:
    def __init__(self, settings: Settings, *, as_trained: bool) -> None:
        self.size = settings.size or DEFAULT_SIZE
        self._may_grow, self._as_trained = settings.size is None, as_trained
        self.rasterizer = settings.rasterizer or Resvg()
        self.imaginer = settings.imaginer
        self.previewed: Step | None = None  # A drawer may yet yield its drawing.
        self._max_pixels = settings.max_pixels
        self._cleaner = Cleaner()
        self._is_a_control = False  # The rasterizer has left a visible drawing white.

    def render(
        self,
        picture: Picture,
        canvas: Canvas,
        *,
        caption: str,
        region: CloseUp | None = None,
        must_be_legible: bool = False,
    ) -> Step:
        """Clean a drawing, and rasterize it or a `region` of it.

        One on an attached image is as large as a close-up of that would be.
        """
        previewed = self.previewed
        if (
            previewed
            and previewed.drawing == picture.xml
            and not (region or must_be_legible or picture.warnings)
        ):
            self.previewed = None
            return previewed
        images = _linked_images(picture.xml, canvas)
        sizes = {link: image.size for link, image in images.items()}
        largest = max(map(max, sizes.values()), default=0)
        sight = canvas.picture_sight if self._may_grow else None
        framing = Framing(
            close_up_side(largest, self.size), region, sight, must_be_legible, self._as_trained
        )
        with backends.blaming("rasterizer"):
            drawing = self._cleaner.clean(picture, framing, sizes)
            size = max(drawing.width, drawing.height)
            svg = _embedded(drawing, images)
            image = self.admitted(backends.rasterize(self.rasterizer, svg, size))
        warnings = [*picture.warnings, *drawing.warnings, *take_warnings(image)]
        if is_white := is_blank(image):
            warnings.append(BLANK)
        return Step(
            text="",
            svg=str(drawing),
            image=image,
            warnings=tuple(dict.fromkeys(warnings)),
            region=region,
            caption=caption,
            drawing=None if region else picture.xml,
            is_blank=is_white and self._shows_nothing(svg, size),
        )

    def _shows_nothing(self, svg: CleanSvg, size: int) -> bool:
        """For a picture that came out white. A control's rasterizer makes every drawing so."""
        if not self._is_a_control and not isinstance(self.rasterizer, Resvg):
            self._is_a_control = not is_blank(Resvg().rasterize(svg, size=size))
        return not self._is_a_control

    def check_pixels(self, image: Image, used: int = 0) -> None:
        """Refuse a picture for which there is no room, beside the `used` pixels of the others."""
        pixels = image.width * image.height
        if pixels > MAX_PIXELS:
            raise LimitError(f"A picture has more than {MAX_PIXELS:,} pixels, the limit for one.")
        if used + pixels > self._max_pixels:
            raise LimitError(f"The pictures passed max_pixels={self._max_pixels}.")

    def admitted(self, image: Image) -> Image:
        """A backend's picture, as the library's own."""
        self.check_pixels(image)
        return on_white(image)


def take_warnings(image: Image) -> Sequence[str]:
    """Those that a backend has put in `image.info`."""
    warnings = image.info.pop("warnings", ())
    if isinstance(warnings, str):
        return [warnings]
    return [warning if isinstance(warning, str) else str(warning) for warning in warnings]


def _linked_images(xml: str, canvas: Canvas) -> dict[str, Image]:
    links = {link[0]: link for link in LINK.finditer(xml)}
    if len(links) > _MOST_LINKS:
        raise DrawingError(f"The drawing has more than {_MOST_LINKS} attached images.")
    images = {}
    for text, link in links.items():
        number = int(link["number"])
        page = int(link["page"] or 0) or None
        if number in canvas.documents.by_index:  # Cleaning reports any other.
            document = document_at(canvas, number, page)
            images[text] = document.render(page, Region(), 1) if page else document.overview
    return images


def _embedded(drawing: CleanSvg, images: Mapping[str, Image]) -> CleanSvg:
    """The drawing with each attached image's pixels in it, as many as the picture can show."""
    text = str(drawing)
    for link, side in drawing.attachments.items():
        shown = Sight(max_side=math.ceil(min(side, _LARGEST_EMBEDDED))).fit(images[link])
        text = text.replace(f' href="{link}"', f' href="{encode(shown, pad=False).url}"')
    return drawing.with_text(text) if drawing.attachments else drawing
