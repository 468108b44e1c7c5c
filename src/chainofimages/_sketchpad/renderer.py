"""How a sketchpad's operations get their pixels."""

import math
import re
from collections.abc import Mapping, Sequence

from PIL.Image import Image

from chainofimages._core.documents import Region
from chainofimages._core.errors import DrawingError
from chainofimages._core.sight import Sight
from chainofimages._core.values import CloseUp, Step
from chainofimages._pictures.crops import close_up_side
from chainofimages._pictures.encoding import encode
from chainofimages._pictures.images import is_blank
from chainofimages._runtime import backends
from chainofimages._sketchpad.contents import Contents
from chainofimages._sketchpad.settings import Settings
from chainofimages._svg.cleaning import Cleaner, Drawing
from chainofimages._svg.scan import Picture

BLANK = "The picture is blank: nothing visible was drawn."
LINK = re.compile(
    r"""(?<=["'])attachment:(?P<number>\d{1,6})(?:[#?/]page=(?P<page>\d{1,6}))?(?=["'])"""
)
_MOST_LINKS = 32
_LARGEST_EMBEDDED = 2**16  # pixels on a side


class Renderer:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._cleaner = Cleaner()

    def render(
        self,
        picture: Picture,
        contents: Contents,
        *,
        caption: str,
        region: CloseUp | None = None,
        size: int | None = None,
    ) -> Step:
        """Clean a drawing, and rasterize it or a `region` of it.

        One on an attached image is as large as a close-up of that would be.
        """
        images = _linked_images(picture.xml, contents)
        sizes = {link: image.size for link, image in images.items()}
        largest = max(map(max, sizes.values()), default=0)
        size = size or close_up_side(largest, int(self.settings.size))
        with backends.blaming("rasterizer"):
            drawing = self._cleaner.clean(picture, size, region, sizes)
            image = backends.rasterize(self.settings.rasterizer, _embedded(drawing, images), size)
        image = self.settings.admitted(image)
        warnings = [*picture.warnings, *drawing.warnings, *take_warnings(image)]
        if is_blank(image):
            warnings.append(BLANK)
        return Step(
            text="",
            svg=str(drawing),
            image=image,
            warnings=tuple(dict.fromkeys(warnings)),
            region=region,
            caption=caption,
            drawing=None if region else picture.xml,
        )


def take_warnings(image: Image) -> Sequence[str]:
    """Those that a backend has put in `image.info`."""
    warnings = image.info.pop("warnings", ())
    if isinstance(warnings, str):
        return [warnings]
    return [warning if isinstance(warning, str) else str(warning) for warning in warnings]


def _linked_images(xml: str, contents: Contents) -> dict[str, Image]:
    links = {link[0]: link for link in LINK.finditer(xml)}
    if len(links) > _MOST_LINKS:
        raise DrawingError(f"The drawing has more than {_MOST_LINKS} attached images.")
    images = {}
    for text, link in links.items():
        number = int(link["number"])
        page = int(link["page"] or 0) or None
        if number in contents.documents:  # Cleaning reports any other.
            document = contents.document(number, page)
            images[text] = document.render(page, Region(), 1) if page else document.overview
    return images


def _embedded(drawing: Drawing, images: Mapping[str, Image]) -> Drawing:
    """The drawing with each attached image's pixels in it, as many as the picture can show."""
    text = str(drawing)
    for link, side in drawing.attachments.items():
        shown = Sight(max_side=math.ceil(min(side, _LARGEST_EMBEDDED))).fit(images[link])
        text = text.replace(f' href="{link}"', f' href="{encode(shown, pad=False).url}"')
    return drawing.with_text(text) if drawing.attachments else drawing
