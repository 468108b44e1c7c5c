"""Rewrite one drawing's tokens as well-formed XML, with SVG's own spelling of each name."""

import html
import re
from typing import NamedTuple

from chainofimages._core.errors import DrawingError
from chainofimages._svg import names
from chainofimages._svg.limits import MAX_DEPTH, MAX_ELEMENTS
from chainofimages._svg.notes import Notes

_NAME = re.compile(r"<(/?)(?:svg:)?([A-Za-z_][\w:.-]*+)(?=[\s/>])", re.ASCII)
_ATTRIBUTE = re.compile(
    r"""([A-Za-z_][\w:.-]*+)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|[“”]([^“”]*+)[“”]"""
    r"""|\{([^{}]*+)\}|([^\s"']++)))?""",
    re.ASCII,
)
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_ENTITY = re.compile(r"&#?\w{1,32};")

# A model that omits the "/" of <circle/> does not mean the next shape to be the circle's child.
_LEAVES = names.SHAPES | {"use", "stop", "image", "grid", "br", "img", "hr"}
_HOLDS_TEXT = names.INLINE | {"text", "tspan", "textPath", "style", "title", "desc"}
_INSIDE_TEXT = names.INLINE | {"tspan", "textPath", "tref", "a", "title", "desc"}
_OPAQUE = ("script", "metadata")


class Tag(NamedTuple):
    name: str
    attributes: dict[str, str]
    closing: bool
    empty: bool


def parse_tag(text: str) -> Tag | None:
    """Read a start or end tag, with attributes quoted any way or not at all."""
    if not (match := _NAME.match(text)):
        return None
    body = text[match.end() : -1].rstrip()
    attributes: dict[str, str] = {}
    for found in _ATTRIBUTE.finditer(body.removesuffix("/").replace('\\"', '"')):
        name = names.attribute(re.sub(r"^\w+:(?=href$)", "", found[1]))
        value = next((group for group in found.groups()[1:] if group is not None), None)
        foreign = name != "xml:space" and (":" in name or name.startswith("xml"))
        if value is not None and not foreign and (name not in attributes or found[1] == "href"):
            attributes[name] = value
    return Tag(names.tag(match[2]), attributes, bool(match[1]), body.endswith("/"))


def _escape(text: str) -> str:
    return html.escape(_NOT_XML.sub("", _ENTITY.sub(lambda m: html.unescape(m[0]), text)))


class XmlBuilder:
    """A drawing in progress. It never holds a DTD, a namespace or an unbalanced tag."""

    def __init__(self, root: Tag) -> None:
        self.notes = Notes()
        self.open: list[str] = []
        self._xml: list[str] = []
        self._elements = 0
        self._depth_at_checkpoint = self._least_depth = 0
        self.start(root._replace(empty=False))

    @property
    def takes_text(self) -> bool:
        return any(name in _HOLDS_TEXT or name in (*_OPAQUE, "foreignObject") for name in self.open)

    def start(self, tag: Tag) -> None:
        if self.open and self.open[-1] in _OPAQUE:
            return
        if tag.name not in _INSIDE_TEXT and "foreignObject" not in self.open:
            self.end(next((name for name in self.open if name in _HOLDS_TEXT), ""), outermost=True)
        self._elements += 1
        if self._elements > MAX_ELEMENTS:
            raise DrawingError(f"The drawing has more than {MAX_ELEMENTS:,} elements.")
        if len(self.open) >= MAX_DEPTH:
            raise DrawingError(f"The drawing's nesting is deeper than {MAX_DEPTH} levels.")
        name = "metadata" if ":" in tag.name else tag.name  # an editor's private notes
        attributes = "".join(f' {key}="{_escape(value)}"' for key, value in tag.attributes.items())
        if tag.empty or name in _LEAVES or name != tag.name:
            self._xml.append(f"<{name}{attributes}/>")
        else:
            self._xml.append(f"<{name}{attributes}>")
            self.open.append(name)

    def end(self, name: str, *, outermost: bool = False) -> None:
        while name in self.open:
            self._xml.append(f"</{self.open[-1]}>")
            closed = self.open.pop()
            self._least_depth = min(self._least_depth, len(self.open))
            if closed == name and not outermost:
                return

    def text(self, text: str) -> None:
        self._xml.append(_escape(text))

    def replace(self, xml: str) -> None:
        """Go on from `xml`, an edited copy of `closed()`."""
        while not xml.endswith(self.end_tags()):
            self.open.pop()
        self._xml = [xml.removesuffix(self.end_tags())]

    def end_tags(self) -> str:
        return "".join(f"</{name}>" for name in reversed(self.open))

    def closed(self) -> str:
        """The drawing so far, with every open element closed."""
        return "".join(self._xml) + self.end_tags()

    def checkpoint(self) -> bool:
        """Whether all that was open at the last call of this has stayed open since."""
        stayed_open = self._least_depth == self._depth_at_checkpoint > 0
        self._depth_at_checkpoint = self._least_depth = len(self.open)
        return stayed_open
