"""Which shapes the edge of the canvas cuts off."""

from collections.abc import Sequence
from itertools import pairwise

from chainofimages._svg.measure import Mark
from chainofimages._svg.notes import Notes
from chainofimages._svg.values import Box, Point

_LEAST_SHOWN = 0.4  # of a shape's side, below which it gets a warning
_SLACK = 0.005  # of a shape's size, for the straight pieces that stand in for its curves


def note_cut_shapes(marks: Sequence[Mark], frame: Box, notes: Notes) -> None:
    for mark in marks:
        if not mark.sure:
            continue
        box, tag = mark.box, mark.element.tag
        across = min(box.right, frame.right) - max(box.left, frame.left)
        down = min(box.bottom, frame.bottom) - max(box.top, frame.top)
        if (across, down) == (box.width, box.height):
            continue
        is_mostly_cut_off = across < _LEAST_SHOWN * min(box.width, frame.width)
        is_mostly_cut_off |= down < _LEAST_SHOWN * min(box.height, frame.height)
        if not _shows(mark, frame):
            notes.fault("A <{tag}> lies off the canvas.", tag=tag)
        elif is_mostly_cut_off and tag not in ("path", "line"):
            notes.warn("Most of a <{tag}> is cut off by the edge of the canvas.", tag=tag)


def _shows(mark: Mark, frame: Box) -> bool:
    reach = mark.stroke * mark.scale / 2 + _SLACK * max(mark.box.width, mark.box.height)
    near = Box(frame.left - reach, frame.top - reach, frame.right + reach, frame.bottom + reach)
    for points in mark.outlines:
        ring = [*points, points[0]]
        if any(
            _meets(start, end, near) for start, end in pairwise(ring if mark.filled else points)
        ):
            return True
        if mark.filled and _surrounds(ring, (frame.left, frame.top)):
            return True
    return False


def _meets(start: Point, end: Point, box: Box) -> bool:
    """Their boxes overlap, and the box's corners are not all on one side of the segment."""
    own = Box.around([start, end])
    if own.left > box.right or own.right < box.left or own.top > box.bottom or own.bottom < box.top:
        return False
    sides = [
        (end[0] - start[0]) * (y - start[1]) - (end[1] - start[1]) * (x - start[0])
        for x in (box.left, box.right)
        for y in (box.top, box.bottom)
    ]
    return min(sides) <= 0 <= max(sides)


def _surrounds(ring: Sequence[Point], point: Point) -> bool:
    """By the winding number, which is SVG's usual rule."""
    x, y = point
    turns = 0
    for (x1, y1), (x2, y2) in pairwise(ring):
        if (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1):
            turns += 1 if y2 > y1 else -1
    return turns != 0
