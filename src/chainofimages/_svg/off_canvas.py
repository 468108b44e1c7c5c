"""Which shapes the edge of the canvas cuts off."""

from collections.abc import Sequence
from itertools import pairwise

from chainofimages._svg.measure import Mark
from chainofimages._svg.notes import Notes
from chainofimages._svg.values import Box, Point

_LEAST_SHOWN = 0.4  # of a shape's side, below which it gets a warning
_NEAR, _MARGIN = 0.25, 0.01  # of the frame's side
_LABEL_SLACK = 0.3  # font sizes, by which a label may pass the edge and lose no letter
_SLACK = 0.005  # of a shape's size, for the straight pieces that stand in for its curves


def widened(marks: Sequence[Mark], frame: Box) -> Box:
    """The frame, grown to hold each lost shape and cut label that lies near it."""
    near = frame.padded(_NEAR * frame.width, _NEAR * frame.height)
    boxes = [frame]
    for mark in marks:
        is_near = mark.sure and near.contains(mark.box) and not frame.contains(mark.box)
        if is_near and (_is_a_cut_label(mark, frame) or not _shows(mark, frame)):
            margin = mark.stroke * mark.scale / 2 + _MARGIN * max(frame.width, frame.height)
            boxes.append(_padded_outside(mark.box, margin, frame))
    return Box.around([corner for box in boxes for corner in (box[:2], box[2:])])


def _padded_outside(box: Box, margin: float, frame: Box) -> Box:
    """Only the sides that pass the frame get the margin."""
    left, top = (
        side - margin * (side < edge) for side, edge in zip(box[:2], frame[:2], strict=True)
    )
    right, bottom = (
        side + margin * (side > edge) for side, edge in zip(box[2:], frame[2:], strict=True)
    )
    return Box(left, top, right, bottom)


def _is_a_cut_label(mark: Mark, frame: Box) -> bool:
    slack = _LABEL_SLACK * mark.font_size
    return bool(mark.font_size) and not frame.padded(slack, slack).contains(mark.box)


def note_cut_shapes(marks: Sequence[Mark], frame: Box, notes: Notes, *, labels: bool) -> None:
    """With `labels`, one that loses letters is damage too."""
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
        elif labels and _is_a_cut_label(mark, frame):
            notes.fault("The edge of the canvas cuts off {text}.", text=mark.element.text or "")
        elif is_mostly_cut_off and tag not in ("path", "line"):
            notes.warn("Most of a <{tag}> is cut off by the edge of the canvas.", tag=tag)


def _shows(mark: Mark, frame: Box) -> bool:
    reach = mark.stroke * mark.scale / 2 + _SLACK * max(mark.box.width, mark.box.height)
    near = frame.padded(reach, reach)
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
