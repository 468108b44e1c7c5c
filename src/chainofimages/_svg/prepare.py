"""From well-formed XML to a drawing that is safe to render, framed for a given size."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.types import CloseUp
from chainofimages._svg import values
from chainofimages._svg.cost import check_cost
from chainofimages._svg.css import inline_styles
from chainofimages._svg.limits import MAX_CHARS, MAX_SIZE, MIN_CLOSE_UP
from chainofimages._svg.measure import Mark, Survey, bounds
from chainofimages._svg.sanitize import Sanitizer
from chainofimages._svg.scan import pictures
from chainofimages._svg.values import Box, Matrix, Warn, spell

FONT = "DejaVu Sans"
MARGIN = 0.04  # round a drawing that is fitted to the canvas, as a share of its longer side
OFF_CANVAS = "off the canvas"
_MAX_WARNINGS = 20


class Drawing(str):
    """SVG text that has passed every check. Rasterizers take it without cleaning it again."""

    width: int
    height: int
    warnings: tuple[str, ...]


def clean(svg: str, size: int) -> Drawing:
    """Prepare whatever text a rasterizer was handed."""
    check_size(size)
    if isinstance(svg, Drawing) and max(svg.width, svg.height) == size:
        return svg
    if len(svg) > MAX_CHARS:
        raise DrawingError(f"The drawing has more than {MAX_CHARS:,} characters.")
    picture = next(pictures(svg, markers=False), None)
    if picture is None:
        raise DrawingError(f"There is no <svg> drawing in {excerpt(svg)}.")
    return prepare(picture.xml, size)


def check_size(size: int) -> None:
    if not isinstance(size, int) or not 1 <= size <= MAX_SIZE:
        raise ValueError(f"size must be a whole number from 1 to {MAX_SIZE}, not {size!r}.")


def prepare(xml: str, size: int, region: CloseUp | None = None) -> Drawing:
    """Clean, frame and check a `Picture.xml`, or a `region` of it."""
    warnings: dict[str, None] = {}

    def warn(message: str) -> None:
        if len(warnings) < _MAX_WARNINGS:
            warnings[message] = None

    root = ElementTree.fromstring(xml)
    frame = _declared_frame(root, warn)
    inline_styles(root, warn)
    background = root.get("backgroundcolor") or root.get("background")
    if frame is None and len(root) and (root[0].tag, root[0].get("width")) == ("rect", "100%"):
        background = root[0].get("fill", "black")  # of a frame that is not known yet
        del root[0]
    if "transform" in root.attrib:
        warn("Ignored the transform on <svg>; put it on a <g>.")
    for name in ("x", "y", "width", "height", "viewbox", "preserveaspectratio", "transform"):
        root.attrib.pop(name, None)
    ids = Sanitizer(root, frame or Box(0, 0, 100, 100), warn).ids
    survey = Survey(root, ids)
    visible = [mark for mark in survey.marks if mark.placed]
    if frame is None:
        frame = _fitted_frame(visible)
    elif region is None:
        _warn_outside(visible, frame, warn)
    if region is not None:
        frame = _crop(frame, region)

    zoom = size / max(frame.width, frame.height)
    width, height = (max(round(side * zoom), 1) for side in (frame.width, frame.height))
    frame = Box(frame.left, frame.top, frame.left + width / zoom, frame.top + height / zoom)
    _fix_hairlines(survey.marks, zoom)
    check_cost(survey, frame, zoom, sum(1 for _ in root.iter()))

    for pattern, scale in survey.pattern_scales.items():
        _sharpen(pattern, scale * zoom)

    place = spell(frame.left, frame.top, width / zoom, height / zoom)
    if background:
        _paint_background(root, background, place, warn)
    root.attrib = {"xmlns": "http://www.w3.org/2000/svg", "font-size": "16"} | root.attrib
    root.attrib |= {"width": str(width), "height": str(height), "viewBox": place}
    root.set("font-family", FONT)
    drawing = Drawing(ElementTree.tostring(root, encoding="unicode"))
    drawing.width, drawing.height, drawing.warnings = width, height, tuple(warnings)
    return drawing


def square_around(box: Box) -> Box:
    """The frame of a drawing that is fitted to the canvas."""
    x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    half = max(box.width, box.height) * (0.5 + MARGIN)
    if half <= 1e-12 * max(abs(x), abs(y), 1e-3):
        half = max(abs(x), abs(y), 1)
    return Box(x - half, y - half, x + half, y + half)


def _declared_frame(root: Element, warn: Warn) -> Box | None:
    if given := root.get("viewbox"):
        try:
            return values.view_box(given)
        except ValueError:
            warn(f"Ignored viewBox={excerpt(given)}, which is not four numbers with a size.")
    try:
        width, height = (values.length(root.get(side, ""), 0) for side in ("width", "height"))
        return values.view_box(spell(0, 0, width, height))
    except ValueError:
        return None


def _fitted_frame(marks: list[Mark]) -> Box:
    if not marks:
        return Box(0, 0, 100, 100)
    box = bounds(marks)
    pad = max(m.stroke * m.scale / 2 * ("vector-effect" not in m.element.attrib) for m in marks)
    return square_around(Box(box.left - pad, box.top - pad, box.right + pad, box.bottom + pad))


def _fix_hairlines(marks: list[Mark], zoom: float) -> None:
    """Work out `vector-effect="non-scaling-stroke"`, which neither rasterizer knows."""
    widths = {
        mark.element: mark.stroke / (mark.scale * zoom)
        for mark in marks
        if mark.element.get("vector-effect") == "non-scaling-stroke" and mark.scale * zoom > 1e-30
    }
    for mark in marks:
        if mark.element in widths:
            mark.stroke = widths[mark.element]
            mark.element.set("stroke-width", spell(mark.stroke))
        mark.element.attrib.pop("vector-effect", None)


def _sharpen(pattern: Element, pixels: float) -> None:
    """Restate a pattern in pixels, since CairoSVG renders a tile at one pixel to the unit."""
    if pattern.get("patternUnits") != "userSpaceOnUse" or not 1e-6 < pixels < 1e6:
        return
    for name in ("x", "y", "width", "height"):
        pattern.set(name, spell(float(pattern.get(name, 0)) * pixels))
    matrix = values.transform(pattern.get("patternTransform", "")) @ Matrix(
        1 / pixels, d=1 / pixels
    )
    pattern.set("patternTransform", f"matrix({spell(*matrix)})")
    if "viewBox" not in pattern.attrib:
        group = Element("g", transform=f"scale({spell(pixels)})")
        group[:], pattern[:] = list(pattern), [group]


def _crop(frame: Box, region: CloseUp) -> Box:
    left, top, right, bottom = region.left, region.top, region.right, region.bottom
    least = MIN_CLOSE_UP - 1e-12
    if not all(0 <= a <= b - least and b <= 1 for a, b in ((left, right), (top, bottom))):
        raise DrawingError(
            f"{region} is not a region: it needs fractions from 0 to 1, with right beyond left "
            f"and bottom beyond top by at least {MIN_CLOSE_UP}."
        )
    x, y, width, height = frame.left, frame.top, frame.width, frame.height
    box = Box(x + left * width, y + top * height, x + right * width, y + bottom * height)
    if not min(box.width, box.height) > 0:
        raise DrawingError("The drawing's coordinates are too large for a close-up.")
    return box


def _warn_outside(marks: list[Mark], frame: Box, warn: Warn) -> None:
    for mark in marks:
        box, pad = mark.box, mark.stroke * mark.scale / 2
        across = min(box.right, frame.right) - max(box.left, frame.left)
        down = min(box.bottom, frame.bottom) - max(box.top, frame.top)
        if min(across, down) < -pad:
            warn(f"A <{mark.element.tag}> lies {OFF_CANVAS}.")
        elif (
            across < min(box.width, frame.width) / 2.5 or down < min(box.height, frame.height) / 2.5
        ):
            warn(f"Most of a <{mark.element.tag}> is cut off by the edge of the canvas.")


def _paint_background(root: Element, colour: str, place: str, warn: Warn) -> None:
    try:
        paint = {"fill": values.colour(colour), "stroke": "none"}
    except ValueError:
        if colour != "none":
            warn(f"Ignored the background {excerpt(colour)}.")
        return
    sides = dict(zip(("x", "y", "width", "height"), place.split(), strict=True))
    root.insert(0, Element("rect", sides | paint))
