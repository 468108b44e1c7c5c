"""Labels that become plain SVG: the HTML that Mermaid and draw.io write, and those of `<grid/>`."""

import textwrap
from collections.abc import Iterator
from contextlib import suppress
from xml.etree.ElementTree import Element, SubElement

from PIL import ImageColor

from chainofimages._core.documents import Region
from chainofimages._svg import values
from chainofimages._svg.notes import Notes
from chainofimages._svg.values import spell, ticks

_BLOCKS = ("br", "div", "p", "li", "h1", "h2", "h3")
_PLAIN_TAGS = {*_BLOCKS, "foreignObject", "body", "span", "font", "label", "b", "i", "strong", "em"}
_PLAIN_TAGS |= {"u", "a", "code", "ul", "style"}
_LIGHT = 170  # out of 255
_LINE, _LETTER = 1.2, 0.5  # the height and the mean width, in font sizes
_LINES = 10  # at most, along the longer side


def replace_labels(element: Element, notes: Notes, em: float = 16) -> None:
    em = _length(element, "font-size", em, em)
    if element.tag == "switch" and element.find("a/text") is not None:
        # draw.io ends with a notice for viewers that cannot show its labels.
        element[:] = [] if "#Extensibility" in element[0].get("requiredFeatures", "") else element
    for index, child in enumerate(element):
        if child.tag == "foreignObject":
            if not all(map(_is_plain, child.iter())):
                notes.fault("HTML in a <foreignObject> is not drawn. Write the label in <text>.")
            element[index] = _label(
                child, em, element.find("text") if element.tag == "switch" else None
            )
        else:
            replace_labels(child, notes, em)


def _is_plain(element: Element) -> bool:
    """Whether it means the same as plain dark words on the paper."""
    is_struck_or_hidden = "line-through" in element.get("text-decoration", "")
    is_struck_or_hidden |= element.get("display") == "none" or "grid" in element.get("display", "")
    has_ground = {"background", "background-color"} & element.attrib.keys()
    with suppress(ValueError):
        colours = [values.colour(x.attrib["color"]) for x in element.iter() if "color" in x.attrib]
        if has_ground and any(sum(ImageColor.getrgb(x)[:3]) > 3 * _LIGHT for x in colours):
            return False
    is_raised = element.get("vertical-align") in ("super", "sub")
    return element.tag in _PLAIN_TAGS and not is_struck_or_hidden and not is_raised


def _label(box: Element, em: float, fallback: Element | None) -> Element:
    lines = [" ".join(line.split()) for line in "".join(_words(box)).split("\0") if line.strip()]
    style = {name: value for inner in box.iter() for name, value in inner.items()}
    for inner in box.iter():
        em = _length(inner, "font-size", em, em)
    x, y, width, height = (_length(box, name, 0) for name in ("x", "y", "width", "height"))
    if box.get("width") == "100%" and len(box):  # draw.io places a label by its margins
        x, y, width = (_length(box[0], name, 0) for name in ("margin-left", "padding-top", "width"))
        height = float("inf")
    if (columns := int(width / em / _LETTER)) > 3:
        wrapped = [
            part for line in lines for part in textwrap.wrap(line, columns, break_long_words=False)
        ]
        lines = wrapped if len(wrapped) * _LINE * em <= height else lines
    anchor = "middle" if fallback is None else fallback.get("text-anchor", "start")
    x += width * {"start": 0, "end": 1}.get(anchor, 0.5)
    y += (height / 2 if height < float("inf") else 0) + em * (0.35 - _LINE * (len(lines) - 1) / 2)
    kept: dict[str, str] = {
        name: box.attrib[name] for name in ("id", "transform") if name in box.attrib
    }
    kept |= {name: style[name] for name in ("font-weight", "font-style") if name in style}
    kept |= {"fill": style.get("color", "currentColor"), "stroke": "none", "text-anchor": anchor}
    group = Element("g", kept | {"font-size": values.spell(em)})
    for row, line in enumerate(lines):
        baseline = y + row * _LINE * em
        SubElement(group, "text", x=values.spell(x), y=values.spell(baseline)).text = line
    return group


def _words(element: Element) -> Iterator[str]:
    if element.tag not in ("style", "script"):
        yield _line_break(element) + (element.text or "")
        for child in element:
            yield from _words(child)
            yield _line_break(child) + (child.tail or "")


def _line_break(element: Element) -> str:
    return "\0" if element.tag in _BLOCKS else ""


def _length(element: Element, name: str, default: float, em: float = 0) -> float:
    with suppress(ValueError):
        return values.length(element.get(name, ""), em, em) or default
    return default


def draw_grid(element: Element, frame: Region) -> None:
    side = max(frame.width, frame.height)
    unit = side / 448  # so that the labels have the same size in any frame
    element.tag, element.attrib = "g", {"font-size": "12", "text-anchor": "start"}
    element.set("transform", f"translate({spell(frame.left, frame.top)}) scale({spell(unit)})")
    lines, labels = "", []
    for across, low, high in ((True, frame.left, frame.right), (False, frame.top, frame.bottom)):
        for value in ticks(low, high, side, _LINES):
            at, text = (value - low) / unit, f"{value:.7g}"
            lines += f"M{at:.2f} 0v448" if across else f"M0 {at:.2f}h448"
            labels.append((at + 2, 12.0, text) if across else (2.0, at - 3, text))
    for colour, width in (("#ffffff", "2.2"), ("#d6006e", "0.8")):
        pen = {"fill": "none", "stroke": colour, "stroke-width": width, "stroke-opacity": ".7"}
        SubElement(element, "path", pen, d=lines)
    for paint in (
        {"stroke": "#ffffff", "stroke-width": "3"},
        {"stroke": "none", "fill": "#a30054"},
    ):
        for x, y, text in labels:
            SubElement(element, "text", paint, x=spell(x), y=spell(y)).text = text
