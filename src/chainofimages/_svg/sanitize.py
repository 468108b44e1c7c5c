"""Drop whatever is unknown, cannot be read, or points outside the drawing, and say so."""

import binascii
import re
from base64 import b64decode
from collections.abc import Collection
from xml.etree.ElementTree import Element

from chainofimages._core.errors import DrawingError
from chainofimages._core.pixels import data_url, opened
from chainofimages._svg import names, values
from chainofimages._svg.limits import MAX_COPIES, MAX_DEPTH, MAX_EMBEDDED_PIXELS, MAX_LETTERS
from chainofimages._svg.notes import Notes

_URL = re.compile(r"""url\(\s*+["']?#([^"')]++)["']?\s*+\)""", re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z-]+")
_MONOSPACE = re.compile(r"(?i)mono|courier|consol|menlo|monaco|\bcode\b")
_STYLES = {"b": ("font-weight", "bold"), "strong": ("font-weight", "bold")}
_STYLES |= {"sub": ("baseline-shift", "sub"), "sup": ("baseline-shift", "super")}


def _safe_id(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):x}", name.strip())


def _plain_value(name: str, value: str) -> str:
    """For one that refers to nothing. A bad one is a ValueError."""
    if value in ("inherit", "none", "auto") or value.startswith("context-"):
        return value
    if name in names.COLOURS:
        return values.colour(value)
    if name in names.TRANSFORMS:  # resvg does not know CSS's units and functions
        matrix = values.transform(value)
        css = re.search(r"deg|px|translate[XY]|[A-Z]\w", value)
        return f"matrix({values.spell(*matrix)})" if css else value
    is_a_keyword = name.endswith(("size", "spacing")) and _WORD.fullmatch(value)
    if name in names.LENGTHS and not is_a_keyword:
        lengths = [values.length(part) for part in values.split(value)]
        return values.spell(*lengths) if "rem" in value else value
    return value


class Sanitizer:
    """Cleans one tree in place. `ids` then maps each id to its element."""

    def __init__(self, root: Element, attachments: Collection[str], notes: Notes) -> None:
        self.ids: dict[str, Element] = {}
        self._notes, self._attachments = notes, attachments
        self._pixels = 0
        self._costs: dict[Element, tuple[int, int] | None] = {}
        self._prune(root, in_text=False)
        if sum(len(text.strip()) for text in root.itertext()) > MAX_LETTERS:
            raise DrawingError(f"The drawing has more than {MAX_LETTERS:,} letters of text.")
        for element in root.iter():
            self._clean(element)
        self._cost(root, 1)

    def _prune(self, element: Element, in_text: bool) -> None:
        if (name := _safe_id(element.attrib.pop("id", ""))) and name not in self.ids:
            self.ids[name] = element
            element.set("id", name)
        in_text = in_text or element.tag == "text"
        element.text = element.text if in_text else None
        kept: list[Element] = []
        for child in element:
            child.tail = child.tail if in_text else None
            if child.tag == "a" or child.tag in names.INLINE:
                child.attrib.pop("href", None)
                if child.tag in _STYLES:
                    child.set(*_STYLES[child.tag])
                child.tag = "tspan" if in_text else "g"
            if child.tag in names.ELEMENTS:
                self._prune(child, in_text)
                kept.append(child)
                continue
            if child.tag not in names.UNSEEN:
                note = self._notes.warn if child.tag in names.NOT_STATIC else self._notes.fault
                note("Dropped the element <{tag}>, which is not allowed.", tag=child.tag)
            if child.tail and kept:
                kept[-1].tail = (kept[-1].tail or "") + child.tail
            elif child.tail:
                element.text = (element.text or "") + child.tail
        element[:] = kept

    def _clean(self, element: Element) -> None:
        given, element.attrib = element.attrib, {}
        for name, value in given.items():
            try:
                if name in names.ONLY_IN_STYLE and _WORD.fullmatch(value):
                    element.set("style", f"{element.get('style', '')}{name}:{value};")
                elif name in names.ATTRIBUTES:
                    element.set(name, self._value(element, name, value.strip()))
            except ValueError:
                kind = "reference" if name == "href" or "url(" in value else "value"
                template = f"Ignored {{name}}={{text}} on <{{tag}}>: it is not a usable {kind}."
                self._notes.fault(template, name=name, text=value, tag=element.tag)

    def _value(self, element: Element, name: str, value: str) -> str:
        if name == "href":
            return self._href(element, value)
        if name == "font-family":
            # A family that is missing falls to the next one. Backslashes could spell a url().
            value = re.sub(r"[\\()]", "", value)
            return f"{value}, monospace" if _MONOSPACE.search(value) else value
        if "\\" in value or re.search(r"(?i)(?:url|src|image-set)\(", _URL.sub("", value)):
            raise ValueError(value)
        if _URL.search(value):
            return self._references(name, value)
        if name in ("d", "points"):
            value, rest = values.valid_part(name, re.sub(r"[()\[\]]", " ", value))  # as in "(1, 2)"
            if rest:
                self._notes.fault("A shape stops early, at {text}, which is not valid.", text=rest)
            return value
        return _plain_value(name, value)

    def _references(self, name: str, value: str) -> str:
        if all(_safe_id(target) in self.ids for target in _URL.findall(value)):
            return _URL.sub(lambda match: f"url(#{_safe_id(match[1])})", value)
        if name in ("fill", "stroke") and (fallback := _URL.sub("", value).strip()):
            return fallback if fallback == "none" else values.colour(fallback)
        raise ValueError(value)

    def _href(self, element: Element, value: str) -> str:
        target = self.ids.get(_safe_id(value[1:])) if value.startswith("#") else None
        if target is not None and element.tag != "image":
            if element.tag == "tref" and not "".join(target.itertext()):
                raise ValueError(value)
            return f"#{_safe_id(value[1:])}"
        if element.tag == "image" and value in self._attachments:
            return value
        header, _, content = value.partition(";base64,")
        if element.tag not in ("image", "feImage") or not header.startswith("data:"):
            raise ValueError(value)
        try:  # The bytes decide the type: SVG under another name could refer to files.
            image = opened(data := b64decode(content + "=="))
        except (OSError, binascii.Error):
            raise ValueError(value) from None
        self._pixels += image.width * image.height
        if self._pixels > MAX_EMBEDDED_PIXELS:
            raise DrawingError(f"The drawing embeds more than {MAX_EMBEDDED_PIXELS:,} pixels.")
        return data_url(f"image/{(image.format or '').lower().replace('mpo', 'jpeg')}", data)

    def _cost(self, element: Element, depth: int) -> tuple[int, int]:
        """The elements and the levels that drawing `element` takes. Circles are cut on the way."""
        if (cost := self._costs.get(element, (0, 0))) is None:
            raise _CircleError
        if not cost[0] and depth <= MAX_DEPTH:
            self._costs[element] = None
            try:
                parts = [self._cost(child, depth + 1) for child in element]
                parts += self._referred(element, depth + 1)
            finally:
                del self._costs[element]
            cost = 1 + sum(part[0] for part in parts), 1 + max((p[1] for p in parts), default=0)
            self._costs[element] = cost
        if depth + max(cost[1], 1) - 1 > MAX_DEPTH:
            raise DrawingError(f"The nesting of references is deeper than {MAX_DEPTH} levels.")
        if cost[0] > MAX_COPIES:
            raise DrawingError(
                f"The drawing has more than {MAX_COPIES:,} elements with its copies."
            )
        return cost

    def _referred(self, element: Element, depth: int) -> list[tuple[int, int]]:
        costs = []
        for name, value in list(element.items()):
            local = name == "href" and value.startswith("#")
            ids = [value[1:]] if local else _URL.findall(value)
            for target in map(self.ids.__getitem__, ids):
                try:
                    count, levels = self._cost(target, depth)
                    costs.append((0 if target.tag in names.GRADIENTS else count, levels))
                except _CircleError:
                    self._notes.fault(
                        "Ignored a reference by which a <{tag}> refers to itself.",
                        tag=element.tag,
                    )
                    if local:
                        del element.attrib[name]
                    else:
                        element.set(name, "none")
        return costs


class _CircleError(Exception):
    pass
