"""Rewrite one drawing's tokens as well-formed XML."""

import html
import re
from typing import NamedTuple

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._svg.limits import MAX_DEPTH, MAX_ELEMENTS

_NAME = re.compile(r"<(/?)(?:svg:)?([A-Za-z_][\w:.-]*+)(?=[\s/>])", re.ASCII)
_ATTRIBUTE = re.compile(
    r"""([A-Za-z_][\w:.-]*+)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|[“”]([^“”]*+)[“”]"""
    r"""|\{([^{}]*+)\}|([^\s"']++)))?""",
    re.ASCII,
)
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_ENTITY = re.compile(r"&#?\w{1,32};")

# A model that omits the "/" of <circle/> does not mean the next shape to be the circle's child.
_LEAVES = {"circle", "ellipse", "line", "path", "polygon", "polyline", "rect", "use", "stop"}
_LEAVES |= {"image", "br"}
INLINE = {"b", "i", "em", "strong", "span", "sub", "sup", "br"}  # HTML that strays into labels
_HOLDS_TEXT = {"text", "tspan", "textpath", "style", "title", "desc", *INLINE}
_INSIDE_TEXT = {"tspan", "textpath", "a", "title", "desc", *INLINE}
_OPAQUE = {"foreignobject", "script", "metadata"}


class Tag(NamedTuple):
    """Names are lower case; attribute names have no hyphens, so `strokeWidth` works too."""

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
        name = found[1].lower().removeprefix("xlink:").replace("-", "")
        value = next((group for group in found.groups()[1:] if group is not None), None)
        if value is not None and ":" not in name and not name.startswith("xml"):
            attributes.setdefault(name, value)
    return Tag(match[2].lower(), attributes, bool(match[1]), body.endswith("/"))


def _escape(text: str) -> str:
    return html.escape(_NOT_XML.sub("", _ENTITY.sub(lambda m: html.unescape(m[0]), text)))


class Document:
    """A drawing in progress. It never holds a DTD, a namespace or an unbalanced tag."""

    def __init__(self, root: Tag) -> None:
        self.warnings: dict[str, None] = {}
        self.open: list[str] = []
        self._xml: list[str] = []
        self._elements = 0
        self.start(root._replace(empty=False))

    @property
    def takes_text(self) -> bool:
        return self.open[-1] in _HOLDS_TEXT or self.open[-1] in _OPAQUE

    def start(self, tag: Tag) -> None:
        if self.open and self.open[-1] in _OPAQUE:
            return
        if tag.name not in _INSIDE_TEXT:
            while self.open and self.open[-1] in _HOLDS_TEXT:
                self.end(self.open[-1])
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

    def end(self, name: str) -> None:
        if name in self.open:
            while True:
                self._xml.append(f"</{self.open[-1]}>")
                if self.open.pop() == name:
                    return

    def text(self, text: str) -> None:
        self._xml.append(_escape(text))

    def drop(self, markup: str) -> None:
        if len(self.warnings) < 10:
            self.warnings[f"Dropped the unfinished tag {excerpt(markup.strip())}."] = None

    def closed(self) -> str:
        """The drawing so far, with every open element closed."""
        return "".join(self._xml) + "".join(f"</{name}>" for name in reversed(self.open))
