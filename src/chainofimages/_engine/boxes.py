"""A box on a picture, as models write it: in any unit, with its sides named or in a row."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from chainofimages._core.errors import DrawingError
from chainofimages._core.sight import Boxes

SIDES = ("left", "top", "right", "bottom")
UNITS: dict[Boxes, str] = {
    "fractions": "fractions from 0 to 1",
    "thousandths": "thousandths, from 0 to 1000",
    "pixels": "pixels of the picture as you see it",
}
_OTHER_NAMES = {
    "left": ("x1", "xmin", "x_min", "x", "l"),
    "top": ("y1", "ymin", "y_min", "y", "t"),
    "right": ("x2", "xmax", "x_max", "r"),
    "bottom": ("y2", "ymax", "y_max", "b"),
    "width": ("w",),
    "height": ("h",),
}
_SIDE_NAMED = {name: side for side, names in _OTHER_NAMES.items() for name in (side, *names)}
_LISTS = ("bbox_2d", "box_2d", "bbox", "box")  # Gemini's box_2d has y first, in thousandths.
NAMES = (*_SIDE_NAMED, *_LISTS)

_NUMBER = r"-?(?:\d{1,9}+\.?\d*+|\.\d++)"
_VALUE = rf"""["']?(?:([A-Za-z]\w{{0,9}}+)["']? ?[=:] ?)?({_NUMBER})(%|px)?"""
FOUR_VALUES = r"[ ,()\[\]]++".join([_VALUE] * 4)
_SLACK = 0.05  # of a side, by which a box may overshoot the picture's edge


class WrittenBox(NamedTuple):
    sides: Sequence[float]  # left, top, right and bottom
    unit: Boxes | None = None  # if the model has said


def box_in_text(text: str) -> WrittenBox:
    """From text that `FOUR_VALUES` matches."""
    names, numbers, units = zip(*re.findall(_VALUE, text), strict=True)
    values = [
        float(number) / 100 if unit == "%" else float(number)
        for number, unit in zip(numbers, units, strict=True)
    ]
    # A side with no name is the one that its place says.
    named = {name.lower() or side: v for name, side, v in zip(names, SIDES, values, strict=True)}
    return WrittenBox(_in_order(named), "pixels" if "px" in units else None)


def box_in_arguments(arguments: Mapping[str, Any]) -> WrittenBox:
    for name in _LISTS:
        if name in arguments:
            values = [float(number) for number in re.findall(_NUMBER, str(arguments[name]))]
            if len(values) != len(SIDES):
                raise DrawingError(f"{name} must be four numbers.")
            if name == "box_2d":
                top, left, bottom, right = values
                return WrittenBox((left, top, right, bottom), "thousandths")
            return WrittenBox(values)
    try:
        return WrittenBox(
            _in_order({k: float(v) for k, v in arguments.items() if k in _SIDE_NAMED})
        )
    except (TypeError, ValueError):
        raise DrawingError("Each side must be a number.") from None


def _in_order(named: Mapping[str, float]) -> list[float]:
    if {"x0", "y0", "x1", "y1"} == named.keys():
        return [named[name] for name in ("x0", "y0", "x1", "y1")]
    sides = {_SIDE_NAMED.get(name, name): value for name, value in named.items()}
    for start, end, length in (("left", "right", "width"), ("top", "bottom", "height")):
        if start in sides and length in sides:
            sides.setdefault(end, sides[start] + sides[length])
    if missing := [side for side in SIDES if side not in sides]:
        raise DrawingError(f"A box needs {', '.join(missing)}.")
    return [sides[side] for side in SIDES]


def in_fractions(
    box: WrittenBox, size: tuple[int, int], taught: Boxes, *, drawn: bool
) -> list[float]:
    """The box's one reading on a picture that is seen at `size`, or else advice.

    Fractions are always understood, and so is the unit that the model was `taught`. Another unit
    is taken only if no third one fits. A picture that was `drawn` has units of its own too.
    """
    width, height = size
    wholes = {
        "fractions": (1, 1, 1, 1),
        "thousandths": (1000, 1000, 1000, 1000),
        "pixels": (width, height, width, height),
    }
    readings = {
        unit: [side / whole for side, whole in zip(box.sides, lengths, strict=True)]
        for unit, lengths in wholes.items()
    }
    fitting = {
        unit: sides
        for unit, sides in readings.items()
        if all(-_SLACK <= side <= 1 + _SLACK for side in sides)
    }
    has_fractions = any(0 < side < 1 for side in box.sides)
    chosen = next(
        (fitting[unit] for unit in ("fractions", box.unit or taught) if unit in fitting), None
    )
    if has_fractions and "fractions" not in fitting:  # The units are mixed.
        chosen = None
    elif chosen is None and not drawn and len(set(map(tuple, fitting.values()))) == 1:
        chosen = next(iter(fitting.values()))
    if chosen is None:
        problem = "could be in pixels or in other units" if fitting else "lies outside the picture"
        spelled = ", ".join(f"{side:g}" for side in box.sides)
        raise DrawingError(f"The box ({spelled}) {problem}. Give its sides in {UNITS[taught]}.")
    return [min(max(side, 0), 1) for side in chosen]
