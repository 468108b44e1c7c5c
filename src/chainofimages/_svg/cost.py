"""Refuse a drawing that would stall a rasterizer or exhaust memory, before any paint is spent.

resvg cannot be interrupted, and aborts the process when an allocation fails. The weights are
nanoseconds in the slower of the two rasterizers, rounded up.
"""

from chainofimages._core.errors import DrawingError
from chainofimages._svg.limits import MAX_REACH, MAX_WORK
from chainofimages._svg.measure import Mark, Survey, bounds
from chainofimages._svg.values import Box

_LAYER_SPAN = 5  # resvg crops a layer to this many canvases a side


def check_cost(survey: Survey, frame: Box, zoom: float, elements: int) -> None:
    """`zoom` is the number of pixels to one of the root's units."""
    width, height = frame.width * zoom, frame.height * zoom

    def stroke(mark: Mark) -> float:
        return mark.stroke * mark.scale * zoom

    def area(box: Box, margin: float, span: int = 1) -> float:
        across = min(box.width * zoom + margin, width * span)
        return across * min(box.height * zoom + margin, height * span)

    costs = dict.fromkeys(("area", "outlines", "dashes"), 0.0)
    for mark in survey.marks:
        box, pen = mark.box, stroke(mark)
        far = max(frame.left - box.left, box.right - frame.left)
        far = max(far, frame.top - box.top, box.bottom - frame.top)
        if not far * zoom + pen <= MAX_REACH:
            raise DrawingError(f"A <{mark.element.tag}> is too large, or too far off the canvas.")
        length = min(mark.length * zoom, mark.points * (width + height))
        painted = area(box, pen) if mark.filled else min(area(box, pen), (length + pen) * pen)
        costs["area"] += mark.copies * painted * (2 + 4 * mark.shading)
        # Edges that cross one another are sorted again on every row.
        edges = mark.points + mark.dashes
        rows = length + edges * min(pen, height)
        crowding = rows / (min(box.height * zoom + pen, height) + 1)
        costs["outlines"] += mark.copies * rows * (300 + min(crowding, edges) / 2)
        costs["dashes"] += mark.copies * mark.dashes * (5000 + 50 * pen**0.5)
    costs["layers"] = sum(
        20 * copies * area(bounds(marks), 4 * max(map(stroke, marks)), _LAYER_SPAN)
        for span, copies in survey.layers
        if (marks := survey.marks[span])
    )
    costs["patterns"] = sum(
        40 * copies * (across * zoom + 1) * (down * zoom + 1)
        for across, down, copies in survey.tiles
    )
    costs["references"] = 1000 * survey.references * elements  # Cairo searches the tree for each
    if not sum(costs.values()) <= MAX_WORK:
        worst = max(costs, key=costs.__getitem__)
        raise DrawingError(f"The drawing would take too long to render, because of its {worst}.")
