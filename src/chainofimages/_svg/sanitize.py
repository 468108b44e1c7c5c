"""Keep only the elements and attributes known to be safe, each in one plain spelling.

Afterwards every length is a number in user units and every reference is to an element of this
drawing, so that `measure` and both rasterizers read the same thing.
"""

import math
import re
from xml.etree.ElementTree import Element

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._svg import paths, values
from chainofimages._svg.limits import MAX_LETTERS, MAX_POINTS
from chainofimages._svg.repair import INLINE
from chainofimages._svg.values import Box, Warn, spell


def _by_key(names: str) -> dict[str, str]:
    return {name.lower().replace("-", ""): name for name in names.split()}


GRADIENTS = {"linearGradient", "radialGradient"}
SHAPES = {"path", "rect", "circle", "ellipse", "line", "polyline", "polygon"}
MARKERS = ("marker-start", "marker-mid", "marker-end")
_ELEMENTS = _by_key("svg g defs symbol use text tspan marker stop clipPath pattern")
_ELEMENTS |= _by_key(" ".join(GRADIENTS | SHAPES)) | {"a": "g", "switch": "g", "textpath": "tspan"}
_ELEMENTS |= dict.fromkeys(INLINE, "tspan")
_INVISIBLE = {"style", "title", "desc", "metadata"}
_ACROSS = "x cx x1 x2 dx fx width rx refX markerWidth"
_DOWN = "y cy y1 y2 dy fy height ry refY markerHeight"
_DIAGONAL = "r stroke-width stroke-dasharray stroke-dashoffset letter-spacing"
_AXES = {n: axis for axis, names in enumerate((_ACROSS, _DOWN, _DIAGONAL)) for n in names.split()}
_SIZES = {"width", "height", "r", "rx", "ry", "markerWidth", "markerHeight", "stroke-width"}
_FRACTIONS = "opacity fill-opacity stroke-opacity stop-opacity offset"
_KEYWORDS = (
    "fill-rule clip-rule stroke-linecap stroke-linejoin text-anchor dominant-baseline "
    "alignment-baseline font-weight font-style text-decoration display visibility overflow orient "
    "markerUnits clipPathUnits gradientUnits patternUnits patternContentUnits spreadMethod "
    "preserveAspectRatio vector-effect"
)
_ATTRIBUTES = _by_key(
    f"{_ACROSS} {_DOWN} {_DIAGONAL} {_FRACTIONS} {_KEYWORDS} {' '.join(MARKERS)} id href d points "
    "viewBox transform gradientTransform patternTransform fill stroke color stop-color clip-path"
)
_UNSUPPORTED = _by_key("transform-origin baseline-shift writing-mode rotate textLength")
_FONT_SIZES = {"x-small": "10", "small": "13", "medium": "16", "large": "18", "x-large": "24"}
_FONT_SIZES |= {"smaller": "80%", "larger": "120%", "inherit": "100%"}
_TARGETS = {"fill": GRADIENTS | {"pattern"}, "stroke": GRADIENTS | {"pattern"}}
_TARGETS |= {"clip-path": {"clipPath"}} | {name: {"marker"} for name in MARKERS}
_URL = re.compile(r"""url\(\s*+["']?#([^"')]++)["']?\s*+\)(.*)""", re.DOTALL)
_KEYWORD = re.compile(r"[A-Za-z0-9 .-]{1,40}")


def _safe_id(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):x}", name.strip())


class Sanitizer:
    """Cleans one tree in place. `ids` then maps each id to its element."""

    def __init__(self, root: Element, frame: Box, warn: Warn) -> None:
        self.ids: dict[str, Element] = {}
        self._warn = warn
        self._points = 0
        self._prune(root)
        if sum(len(text.strip()) for text in root.itertext()) > MAX_LETTERS:
            raise DrawingError(f"The drawing has more than {MAX_LETTERS:,} letters of text.")
        if any(max(text, default="") >= "\u2e80" for text in root.itertext()):
            warn("Emoji and East Asian text may show as empty boxes.")
        self._clean(root, frame, 16, root=True)

    def _prune(self, element: Element, in_text: bool = False) -> None:
        if (name := _safe_id(element.attrib.pop("id", ""))) and name not in self.ids:
            self.ids[name] = element
            element.set("id", name)
        if element.tag != "text" and not in_text:
            element.text = None
        in_text = in_text or element.tag == "text"
        kept: list[Element] = []
        for child in element:
            child.tail = child.tail if in_text else None
            if child.tag in _ELEMENTS:
                if child.tag == "textpath":
                    self._warn("Text along a path is drawn straight.")
                child.tag = "tspan" if in_text else _ELEMENTS[child.tag]
                self._prune(child, in_text)
                kept.append(child)
                continue
            if child.tag not in _INVISIBLE:
                self._warn(f"Dropped the element <{child.tag[:40]}>, which is not allowed.")
            if child.tail and kept:
                kept[-1].tail = (kept[-1].tail or "") + child.tail
            elif child.tail:
                element.text = (element.text or "") + child.tail
        element[:] = kept

    def _clean(self, element: Element, frame: Box, em: float, root: bool = False) -> None:
        given, element.attrib = element.attrib, {}
        if size := given.get("fontsize"):
            try:
                em = abs(values.length(_FONT_SIZES.get(size, size), em, em))
                element.set("font-size", spell(em))
            except ValueError:
                self._warn(f"Ignored font-size={excerpt(size)} on <{element.tag}>.")
        if element.tag in ("svg", "use") and not root:
            given = {"width": "100%", "height": "100%"} | given
        in_fractions = element.tag in GRADIENTS | {"pattern"} and "userSpaceOnUse" not in (
            given.get("gradientunits"),
            given.get("patternunits"),
        )
        whole = Box(0, 0, 1, 1) if in_fractions else frame
        for key, value in given.items():
            name, value = _ATTRIBUTES.get(key), value.strip()
            if key in ("filter", "mask") and value != "none":
                self._warn(f"Ignored the {key} on <{element.tag}>: {key}s are not allowed.")
            elif key in _UNSUPPORTED:
                self._warn(f"Ignored {_UNSUPPORTED[key]} on <{element.tag}>: it is not supported.")
            elif name and (value not in ("inherit", "auto") or name == "orient"):
                try:
                    element.set(name, self._value(element, name, value, whole, em))
                except ValueError:
                    self._warn(f"Ignored {name}={excerpt(value)} on <{element.tag}>.")
        if element.tag == "text" and given.get("paintorder", "").startswith("stroke"):
            element.set("stroke", "none")  # a halo, which on top of the letters would hide them
        if element.tag == "marker":  # or an arrowhead could inherit itself
            element.attrib.update(dict.fromkeys(MARKERS, "none"))
        if "viewBox" in element.attrib:
            frame = values.view_box(element.attrib["viewBox"])
        for child in element:
            self._clean(child, frame, em)
        element[:] = [child for child in element if child.tag != "use" or child.get("href")]

    def _value(self, element: Element, name: str, value: str, frame: Box, em: float) -> str:
        if name in _AXES:
            return self._lengths(element, name, value, frame, em)
        if name in _TARGETS and value.startswith("url"):
            return self._reference(name, value)
        if name in _TARGETS and value == "none":
            return value
        if name in ("fill", "stroke", "color", "stop-color"):
            # An arrowhead that takes its line's colour is drawn black: Cairo cannot do better.
            return values.colour("black" if value.startswith("context-") else value)
        if name.endswith("ransform"):
            return f"matrix({spell(*values.transform(value))})"
        if name in ("d", "points"):
            return self._outline(name, value)
        if name == "href":
            return self._href(element, value)
        if name == "viewBox":
            box = values.view_box(value)
            return spell(box.left, box.top, box.width, box.height)
        if name == "id":
            return value
        if name == "orient":
            return value if value in ("auto", "auto-start-reverse") else spell(values.length(value))
        if name in _FRACTIONS.split():
            return spell(min(max(values.length(value), 0), 1))
        if name in _TARGETS or not _KEYWORD.fullmatch(value):
            raise ValueError(value)
        return value

    def _lengths(self, element: Element, name: str, value: str, frame: Box, em: float) -> str:
        whole = (frame.width, frame.height, math.hypot(frame.width, frame.height) / 2**0.5)
        dashes = name == "stroke-dasharray"
        if dashes and value == "none":
            return value
        listed = dashes or (element.tag in ("text", "tspan") and name in ("x", "y", "dx", "dy"))
        parts = values.split(value) if listed else [value]
        found = [values.length(part, whole[_AXES[name]], em) for part in parts[:200]]
        if (dashes or name in _SIZES) and min(found) < 0:
            raise ValueError(value)
        return "none" if dashes and not any(found) else spell(*found)

    def _reference(self, name: str, value: str) -> str:
        match = _URL.fullmatch(value)
        if match:
            key, fallback = _safe_id(match[1]), match[2].strip()
            if key in self.ids and self.ids[key].tag in _TARGETS[name]:
                return f"url(#{key})"
            if fallback and name in ("fill", "stroke"):
                return values.colour(fallback)
        raise ValueError(value)

    def _href(self, element: Element, value: str) -> str:
        name = _safe_id(value[1:])
        target = self.ids.get(name) if value.startswith("#") else None
        if target is None or not (
            element.tag == "use"
            or ({element.tag, target.tag} <= GRADIENTS and "href" not in target.attrib)
        ):
            raise ValueError(value)
        return f"#{name}"

    def _outline(self, name: str, value: str) -> str:
        if name == "d":
            segments, rest = paths.parse(value)
            text, count = paths.unparse(segments), len(segments)
        else:
            found = values.numbers(value)
            count = len(found) // 2
            text, rest = spell(*found[: count * 2]), spell(*found[count * 2 :])
        self._points += count
        if self._points > MAX_POINTS:
            raise DrawingError(f"The drawing has more than {MAX_POINTS:,} points.")
        if rest:
            self._warn(f"A shape stops early, at {excerpt(rest)}, which is not valid {name} data.")
        return text
