"""How large a figure must be for a model to read its labels."""

import math
import re

from chainofimages._core.errors import DrawingError
from chainofimages._core.sight import Sight
from chainofimages._svg.values import view_box

_COMFORTABLE, _LEAST = 11.5, 7  # font sizes, in pixels
_LARGEST = 2048  # pixels on the longer side
_VIEW_BOX = re.compile(r'<svg\b[^<>]*?\bviewBox="([^"]*)"')
_FONT_SIZE = re.compile(r'\bfont-size="(\d+(?:\.\d+)?)(?:px)?"')


def side_for_labels(svg: str, usual: int, sight: Sight) -> int:
    """The longer side for a language's SVG: `usual`, or more if its smallest labels need it."""
    frame = _VIEW_BOX.search(svg)
    fonts = [float(size) for size in _FONT_SIZE.findall(svg)]
    if not frame or "<text" not in svg or not any(fonts):
        return usual
    try:
        box = view_box(frame[1])
    except ValueError:
        return usual
    longer = max(box.width, box.height)
    shorter = min(box.width, box.height)
    within_pixels = math.sqrt((sight.max_pixels or math.inf) * longer / shorter)
    largest = max(min(_LARGEST, sight.max_side or _LARGEST, within_pixels), usual)
    side_for_one_pixel = longer / min(filter(None, fonts))
    if _LEAST * side_for_one_pixel > largest:
        raise DrawingError(
            "The figure's labels would be too small to read at any size. Show fewer nodes, "
            "categories or panels, shorten the labels, or split it into several figures."
        )
    return round(max(min(_COMFORTABLE * side_for_one_pixel, largest), usual))
