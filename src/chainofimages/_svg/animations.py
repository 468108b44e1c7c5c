"""A still picture shows an animation's start. That is false if a shape only appears later."""

import re
from xml.etree.ElementTree import Element

from chainofimages._svg import names
from chainofimages._svg.notes import Notes

_ANIMATIONS = ("animate", "set", "animatetransform")
_SIZES = ("r", "rx", "ry", "width", "height")
_UNSET = dict.fromkeys(_SIZES, "0") | {"stroke": "none", "d": "", "points": ""}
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
        animated = []
        if {"animation", "animation-name"} & parent.attrib.keys():
            animated += [(parent, name) for name in _ANIMATED_BY_CSS if name in parent.attrib]
        for child in parent:
            if child.tag in _ANIMATIONS:
                target = ids.get(child.get("href", "")[1:], parent)
                animated.append((target, names.attribute(child.get("attributename", ""))))
        for target, name in animated:
            value = target.get(name, _UNSET.get(name))
            if name in _HIDING and value is not None and re.fullmatch(_HIDING[name], value.strip()):
                notes.fault("A <{tag}> shows only in an animation.", tag=target.tag)
