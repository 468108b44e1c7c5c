"""`<grid/>`: labelled lines in the drawing's own coordinates, by which a model can find a place."""

from xml.etree.ElementTree import Element, SubElement

from chainofimages._core.documents import Region
from chainofimages._svg.values import spell, ticks

_LINES = 10  # at most, along the longer side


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
