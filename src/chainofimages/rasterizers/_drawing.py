"""A drawing that is ready to render, and the way to one. Cleaning itself runs in a worker."""

from collections.abc import Mapping

from chainofimages._core.errors import DrawingError
from chainofimages._core.values import CloseUp
from chainofimages._runtime import workers
from chainofimages._svg.limits import MAX_CHARS, SECONDS, check_size
from chainofimages._svg.scan import only_picture

Sizes = Mapping[int, tuple[int, int]]


class Drawing(str):
    """SVG text that has passed every check. Rasterizers take it without cleaning it again."""

    width: int
    height: int
    warnings: tuple[str, ...]
    attachments: dict[int, float]  # for each attached image in it, its longer side in pixels

    def reworded(self, text: str) -> "Drawing":
        vars(other := Drawing(text)).update(vars(self))
        return other


def clean(svg: str, size: int) -> Drawing:
    """Prepare whatever text a rasterizer was handed."""
    check_size(size)
    if isinstance(svg, Drawing) and max(svg.width, svg.height) == size:
        return svg
    if len(svg) > MAX_CHARS:
        raise DrawingError(f"The drawing has more than {MAX_CHARS:,} characters.")
    return prepared(only_picture(svg).xml, size)


def prepared(
    xml: str, size: int, region: CloseUp | None = None, attachments: Sizes | None = None
) -> Drawing:
    """Clean and frame a `Picture.xml`, or a `region` of it."""
    return workers.call(_prepare, xml, size, region, attachments or {}, seconds=SECONDS)


def _prepare(xml: str, size: int, region: CloseUp | None, attachments: Sizes) -> Drawing:
    from chainofimages._svg.prepare import prepare

    text, facts = prepare(xml, size, region, attachments)
    vars(drawing := Drawing(text)).update(facts)
    return drawing
