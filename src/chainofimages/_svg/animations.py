"""A still picture shows an animation's start. That is false if a shape only appears later."""

import re
from xml.etree.ElementTree import Element

from chainofimages._svg import names
from chainofimages._svg.notes import Notes

_ANIMATIONS = ("animate", "set", "animatetransform")
_SIZES = ("r", "width", "height")
_UNSET = dict.fromkeys(_SIZES, "0") | {"d": "", "points": ""}
_ZERO = r"0*\.?0*(?:%|px)?"
# For each attribute, the values with which its element cannot be seen.
_HIDING = {
    **dict.fromkeys((*_SIZES, "opacity", "fill-opacity", "stroke-opacity", "stroke-width"), _ZERO),
    **dict.fromkeys(("fill", "stroke", "display"), "none|transparent"),
    **dict.fromkeys(("d", "points"), ""),
    "visibility": "hidden|collapse",
    "stroke-dashoffset": rf"(?!{_ZERO}$).+",
    "transform": rf".*scale[XY]?\({_ZERO}[ ,)].*",
}
_ANIMATED_BY_CSS = ("opacity", "visibility", "stroke-dashoffset", "transform", *_SIZES)


def note_hidden_shapes(root: Element, notes: Notes) -> None:
    """Call this once styles are attributes, and before the animations are dropped."""
    ids = {element.get("id"): element for element in root.iter()}
    for parent in root.iter():
        if {"animation", "animation-name"} & parent.attrib.keys():
            _note(parent, [name for name in _ANIMATED_BY_CSS if name in parent.attrib], notes)
        shape = None  # Repair has made each shape empty, so its animations come after it.
        for child in parent:
            if child.tag not in _ANIMATIONS:
                shape = child if child.tag in names.SHAPES or child.tag == "use" else None
                continue
            name = names.attribute(child.get("attributename", ""))
            for target in (ids.get(child.get("href", "")[1:]), shape, parent):
                if target is not None:
                    _note(target, [name], notes)


def _note(target: Element, animated: list[str], notes: Notes) -> None:
    unset = _UNSET if target.tag in names.SHAPES else {}
    for name in animated:
        value = target.get(name, unset.get(name))
        if name in _HIDING and value is not None and re.fullmatch(_HIDING[name], value.strip()):
            notes.fault("A <{tag}> shows only in an animation.", tag=target.tag)
