"""From well-formed XML to a clean drawing, framed for a given size."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from chainofimages._core.documents import Region
from chainofimages._core.errors import DrawingError
from chainofimages._core.values import CloseUp
from chainofimages._svg import values
from chainofimages._svg.css import draw_grid, inline_styles, note_hidden_shapes, replace_labels
from chainofimages._svg.fonts import DEJAVU, SANS
from chainofimages._svg.limits import Framing
from chainofimages._svg.measure import Mark, note_cut_shapes, survey, widened
from chainofimages._svg.notes import Notes
from chainofimages._svg.sanitize import Sanitizer
from chainofimages._svg.values import spell

_ROOT = {"xmlns": "http://www.w3.org/2000/svg", "font-size": "16"}
_UNFRAMED = Region(0, 0, 100, 100)
_MOST_ATTACHMENTS = 32


def prepare(
    xml: str, framing: Framing, attachments: Mapping[str, tuple[int, int]]
) -> tuple[str, dict[str, Any]]:
    """The text of a `CleanSvg`, and its attributes."""
    root = ElementTree.fromstring(xml)
    notes = Notes()
    frame = _declared_frame(root, notes)
    port = _viewport(root)
    fit = root.get("preserveAspectRatio", "")
    _to_plain_svg(root, xml, notes)
    root.attrib.setdefault("font-family", DEJAVU if framing.as_trained else SANS)
    background = _take_background(root, notes, is_framed=frame is not None)
    if "transform" in root.attrib:
        notes.fault("Ignored the transform on <svg>; put it on a <g>.")
    for name in ("x", "y", "width", "height", "viewBox", "preserveAspectRatio", "transform"):
        root.attrib.pop(name, None)
    ids = Sanitizer(root, attachments.keys(), notes).ids
    attached, frame = _place_attachments(root, attachments, frame)
    marks = survey(root, ids, frame or _UNFRAMED)
    declared = frame
    frame = frame or _fitted_frame(marks)
    whole, stretch = _in_viewport(frame, port or frame, fit)
    may_widen = not (framing.as_trained or attached) and stretch == 1
    unwidened, region = whole, framing.region
    if declared and may_widen:
        whole = widened(marks, whole)
    if declared and region is None:
        note_cut_shapes(marks, frame if stretch != 1 else whole, notes, labels=may_widen)
    view = whole if region is None else _crop(whole, region)
    font_sizes = [mark.font_size for mark in marks if mark.font_size > 0]
    size = framing.side_for(font_sizes, whole.width, whole.height)
    zoom = size / max(view.width, view.height)
    width, height = (max(round(side * zoom), 1) for side in (view.width, view.height))
    view = Region(view.left, view.top, view.left + width / zoom, view.top + height / zoom)
    _keep_hairlines_thin(marks, zoom)
    shown = dict.fromkeys(attached.values(), float(size))
    for mark in marks:
        if link := attached.get(mark.element):
            shown[link] = max(shown[link], zoom * mark.box.width, zoom * mark.box.height)
    for grid in list(root.iter("grid")):
        draw_grid(grid, view)
    if region is not None or whole != frame:  # Percentages stay those of the frame.
        _nest(root, frame, stretched_to=whole.width if stretch != 1 else None)
    if background:
        root.insert(0, Element("rect", _sides(view), fill=background, stroke="none"))
    root.attrib = _ROOT | root.attrib | {"width": str(width), "height": str(height)}
    root.set("viewBox", spell(view.left, view.top, width / zoom, height / zoom))
    facts: dict[str, Any] = {
        "width": width,
        "height": height,
        "warnings": notes.all(),
        "attachments": shown,
        "is_fitted": declared is None or whole != unwidened,
    }
    return ElementTree.tostring(root, encoding="unicode"), facts


def _to_plain_svg(root: Element, xml: str, notes: Notes) -> None:
    inline_styles(root, notes)
    if "animat" in xml or "<set" in xml:
        note_hidden_shapes(root, notes)
    if "<foreignObject" in xml:
        replace_labels(root, notes)
    if "pathlength" in xml and "stroke-dasharray" in xml:
        notes.fault("pathLength is not drawn. Give stroke-dasharray in the viewBox's units.")


def _take_background(root: Element, notes: Notes, *, is_framed: bool) -> str | None:
    """A first rectangle that fills a frame which is not known yet counts as the background."""
    given = root.get("background-image") or root.get("background-color") or root.get("background")
    if not is_framed and len(root) and (root[0].tag, root[0].get("width")) == ("rect", "100%"):
        given = root[0].get("fill", "black")
        del root[0]
    try:
        return values.colour(given) if given and given != "none" else None
    except ValueError:
        notes.fault("The background {text} is not drawn. Give one plain colour.", text=given or "")
        return None


def _keep_hairlines_thin(marks: list[Mark], zoom: float) -> None:
    """Neither rasterizer knows `vector-effect`."""
    for mark in marks:
        effect = mark.element.attrib.pop("vector-effect", "")
        if effect == "non-scaling-stroke" and mark.scale > 1e-30:
            pixel = 1 / (mark.scale * zoom)
            mark.element.set("stroke-width", spell(mark.stroke * pixel))
            with suppress(ValueError):
                dashes = (values.length(dash) * pixel for dash in values.split(mark.dashes))
                mark.element.set("stroke-dasharray", spell(*dashes))


def _nest(root: Element, frame: Region, stretched_to: float | None) -> None:
    """Put all of the drawing in an inner `<svg>` of the frame's size."""
    inner = Element("svg", _sides(frame), viewBox=" ".join(_sides(frame).values()))
    inner.set("overflow", "visible")
    if stretched_to is not None:
        inner.attrib |= {"width": spell(stretched_to), "preserveAspectRatio": "none"}
    inner[:] = list(root)
    root[:] = [inner]


def _sides(box: Region) -> dict[str, str]:
    sides = spell(box.left, box.top, box.width, box.height).split()
    return dict(zip(("x", "y", "width", "height"), sides, strict=True))


def _declared_frame(root: Element, notes: Notes) -> Region | None:
    if given := root.get("viewBox"):
        try:
            return values.view_box(given)
        except ValueError:
            notes.fault(
                "Ignored viewBox={text}, which is not four numbers with a size.", text=given
            )
    return _viewport(root)


def _viewport(root: Element) -> Region | None:
    try:
        width, height = (values.length(root.get(side, ""), 0) for side in ("width", "height"))
        return values.view_box(spell(0, 0, width, height))
    except ValueError:
        return None


def _in_viewport(frame: Region, port: Region, fit: str) -> tuple[Region, float]:
    """What a viewport of another shape shows, and how much it stretches the drawing across."""
    ratio = (port.width / port.height) / (frame.width / frame.height)
    if not 0.01 < abs(math.log(ratio)) < 5:
        return frame, 1
    if "none" in fit:
        return frame._replace(right=frame.left + frame.width * ratio), ratio
    across, down = (ratio, 1) if (ratio > 1) != ("slice" in fit) else (1, 1 / ratio)
    x, y = _alignment(fit, "x"), _alignment(fit, "Y")
    left = frame.left + frame.width * (1 - across) * x
    top = frame.top + frame.height * (1 - down) * y
    return Region(left, top, left + frame.width * across, top + frame.height * down), 1


def _alignment(fit: str, axis: str) -> float:
    """How much of the room to spare lies before the drawing."""
    if f"{axis}Min" in fit:
        return 0
    return 1 if f"{axis}Max" in fit else 0.5


def _place_attachments(
    root: Element, sizes: Mapping[str, tuple[int, int]], frame: Region | None
) -> tuple[dict[Element, str], Region | None]:
    """An attached image frames a drawing that has no frame, and fills one that starts at 0, 0."""
    attached = {
        image: link for image in root.iter("image") if (link := image.get("href", "")) in sizes
    }
    if len(attached) > _MOST_ATTACHMENTS:
        raise DrawingError(f"The drawing has more than {_MOST_ATTACHMENTS} attached images.")
    for image, link in attached.items():
        frame = frame or Region(0, 0, *sizes[link])
        if not {"width", "height"} & image.attrib.keys():
            sides = _sides(frame if frame[:2] == (0, 0) else Region(0, 0, *sizes[link]))
            image.attrib = sides | image.attrib
    return attached, frame


def _fitted_frame(marks: list[Mark]) -> Region:
    if not marks:
        return _UNFRAMED
    box = Region.around(mark.box for mark in marks)
    scaling = (mark for mark in marks if "vector-effect" not in mark.element.attrib)
    pad = max((mark.stroke * mark.scale / 2 for mark in scaling), default=0)
    frame = values.square_around(box.grown(pad, pad))
    if not frame.width < 1e30:
        raise DrawingError("The drawing's transforms make it too large to render.")
    return frame


def _crop(frame: Region, region: CloseUp) -> Region:
    part = frame.part((region.left, region.top, region.right, region.bottom))
    if min(part.width, part.height) <= 0:
        raise DrawingError("The drawing's coordinates are too large for a close-up.")
    return part
