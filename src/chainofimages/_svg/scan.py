"""Find the pictures in a drawer's text, the same way wherever its chunks end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from chainofimages._core import scope
from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import Fault, Request
from chainofimages._svg.repair import Tag, XmlBuilder, parse_tag

_PIECE = re.compile(r"""[<>"']|[^<>"']+""")
_TAG_START = re.compile(r"</?[A-Za-z_]|<[!?]")
_CLOSERS = {"<!--": "-->", "<![CDATA[": "]]>"}
MARKER = "<!--Image-->"
MARKER_PATTERN = re.compile(r"<!--\s*+image\s*+-->", re.IGNORECASE)
_PAINTS = re.compile(  # in a style outside the drawing, what may change how that looks
    r"(?<![\w-])(?:(?:fill|stroke|opacity|transform|visibility|text-anchor|--)[\w-]*+\s*+:"
    r"|background[\w-]*+\s*+:\s*+(?!white|#[efEF]|transparent))"
)
_CUT_OFF = Fault("The drawing was cut off before its </svg>.")


class Token(NamedTuple):
    # "broken" is markup that a new tag interrupts, and "cut" is markup in which the text ends.
    kind: Literal["text", "tag", "comment", "cdata", "broken", "cut"]
    text: str


class Tokenizer:
    """Looks at each character a fixed number of times. The tokens add up to the input."""

    def __init__(self) -> None:
        self._restart()

    def _restart(self) -> None:
        self._held: list[str] = []
        self._head = ""  # the first characters of what is held
        self._tail = ""  # and the last
        self._closer = ""  # what ends the comment or CDATA section that is open
        self._quote = ""
        self._after_equals = False
        self._quoted_end = False  # a ">" inside the open quote, which hints that it never closes

    def feed(self, chunk: str) -> Iterator[Token]:
        for match in scope.checked(_PIECE.finditer(chunk)):
            piece = match[0]
            if piece == "<" and self._held and self._interrupted():
                yield from self.finish("broken")
            self._hold(piece)
            if piece == ">" and (kind := self._completed()):
                text = "".join(self._held)
                self._restart()
                yield Token(kind, text)

    def finish(self, kind: Literal["broken", "cut"] = "cut") -> Iterator[Token]:
        """Give up what is held: prose, or markup that never ended."""
        text = "".join(self._held)
        broken = _TAG_START.match(self._head)
        self._restart()
        if text:
            yield Token(kind if broken else "text", text)

    def _interrupted(self) -> bool:
        return not self._closer and (not self._quote or self._quoted_end)

    def _hold(self, piece: str) -> None:
        self._held.append(piece)
        self._tail = (self._tail + piece[-3:])[-3:]
        if len(self._head) < 9:
            self._head += piece[:9]
            self._closer = next((c for o, c in _CLOSERS.items() if self._head.startswith(o)), "")
        if self._quote:
            self._quoted_end |= piece == ">"
            if piece == self._quote:
                self._quote, self._quoted_end = "", False
        elif piece in "\"'" and self._after_equals and _TAG_START.match(self._head):
            self._quote = piece
        if not piece.isspace():
            self._after_equals = piece.rstrip().endswith("=")

    def _completed(self) -> Literal["tag", "comment", "cdata"] | None:
        if self._closer:
            if self._tail != self._closer:
                return None
            return "comment" if self._closer == "-->" else "cdata"
        return "tag" if not self._quote and _TAG_START.match(self._head) else None


@dataclass(frozen=True)
class Picture(Request):
    text: str  # everything written since the previous picture
    xml: str  # the drawing so far, well-formed but not yet safe
    warnings: tuple[str, ...]
    end_tags: str = ""  # those at the end of `xml` that close what the drawer has left open
    only_adds: bool = False  # since the previous picture, nothing that was open then has closed
    words: str = ""  # the prose and the comments in `text`


class _State(Enum):
    """What an open `<svg>` seems to be, from the prose that has come inside it."""

    DRAWING = auto()
    INTERRUPTED = auto()  # Prose has followed its latest element.
    MENTION = auto()  # Prose came before any shape, or ended the `code span` that the tag was in.


@dataclass
class _OpenSvg:
    xml: XmlBuilder
    start: tuple[int, int]  # where it begins in the scanner's text and in its words
    has_attributes: bool
    is_in_code_span: bool
    state: _State = _State.DRAWING
    has_shapes: bool = False  # A child has attributes.
    has_changed: bool = True  # since the last picture

    @property
    def has_something_to_show(self) -> bool:
        if self.state is not _State.MENTION:
            return self.has_changed
        return (
            self.has_changed
            and self.has_attributes
            and self.has_shapes
            and not self.is_in_code_span
        )

    def add_element(self, tag: Tag) -> None:
        self.xml.start(tag)
        self.has_shapes |= bool(tag.attributes)
        self.has_changed = True
        if self.state is _State.INTERRUPTED:
            self.state = _State.DRAWING

    def note_prose(self, text: str) -> None:
        ends_the_code_span = self.is_in_code_span and "`" in text
        if not self.has_shapes or ends_the_code_span:
            self.state = _State.MENTION
        elif self.state is _State.DRAWING:
            self.state = _State.INTERRUPTED


class Scanner:
    """Yields a picture at each marker, and at each `</svg>` that has something new to show.

    An `<svg>` followed by prose may be only a mention of the tag. It counts as a drawing if it
    has attributes and a shape, and is then closed or marked.
    """

    def __init__(self, *, markers: bool = True) -> None:
        self._markers = markers
        self._tokens = Tokenizer()
        self._text: list[str] = []
        self._words: list[str] = []
        self._open: _OpenSvg | None = None
        self._previous = ""  # the last token's text
        self._declares_entities = self._has_page_styles = False

    def feed(self, chunk: str) -> Iterator[Picture]:
        for token in self._tokens.feed(chunk):
            yield from self._read(token)

    def finish(self) -> Iterator[Picture]:
        """End the text. A drawing that is still open becomes a picture with a warning."""
        for token in self._tokens.finish():
            yield from self._read(token)
        if self._open:
            yield from self._abandon(self._open)

    def take(self) -> tuple[str, str]:
        """Return and forget the text since the last picture, and the words in it."""
        taken = "".join(self._text), "".join(self._words).strip()
        self._text, self._words = [], []
        return taken

    def go_on_from(self, xml: str) -> None:
        """If a drawing is still open, let what follows be added to this edited copy of it."""
        if self._open and not self._open.has_changed:
            self._open.xml.replace(xml)

    def pause(self) -> str:
        """The text since the last picture, at a break in it: trailing prose is complete."""
        if self._open is None:
            for token in self._tokens.finish():
                self._text.append(token.text)
                self._words.append(token.text)
        return self.take()[0]

    def _read(self, token: Token) -> Iterator[Picture]:
        tag = parse_tag(token.text) if token.kind == "tag" else None
        opens = tag is not None and tag.name == "svg" and not tag.closing
        if opens and self._open and self._open.state is not _State.DRAWING:
            yield from self._abandon(self._open)
        self._text.append(token.text)
        if token.kind == "comment":
            yield from self._comment(token.text)
        elif self._open and tag and tag.closing:
            yield from self._close(self._open, tag.name)
        elif self._open and tag:
            self._open.add_element(tag)
        elif self._open:
            self._add_text(self._open, token)
        elif tag and opens:
            yield from self._start(tag)
        elif token.text.startswith(("<!", "<?")) and token.kind != "cdata":
            self._declares_entities |= token.text.upper().startswith("<!ENTITY")
        else:
            is_a_style = self._previous.lower().startswith("<style") or (
                tag and "style" in tag.attributes
            )
            self._has_page_styles |= bool(is_a_style and _PAINTS.search(token.text))
            self._words.append(token.text)
        self._previous = token.text

    def _start(self, root: Tag) -> Iterator[Picture]:
        self._open = _OpenSvg(
            XmlBuilder(root),
            start=(len(self._text) - 1, len(self._words)),
            has_attributes=bool(root.attributes),
            is_in_code_span=self._previous.endswith("`") and not self._previous.endswith("``"),
        )
        if self._has_page_styles:
            self._open.xml.notes.fault(
                "A page's own styles are not drawn. Put them inside the <svg>."
            )
        if root.empty:
            yield from self._close(self._open, root.name)

    def _comment(self, text: str) -> Iterator[Picture]:
        if not MARKER_PATTERN.fullmatch(text):
            self._words.append(f"\n{text[4:-3].strip()}\n")
        elif self._markers and self._open and self._open.has_something_to_show:
            yield self._picture(self._open)

    def _close(self, svg: _OpenSvg, name: str) -> Iterator[Picture]:
        svg.xml.end(name)
        if svg.xml.open:
            return
        if svg.has_something_to_show and (svg.has_attributes or svg.has_shapes):
            yield self._picture(svg)
        else:
            self._restore_mention(svg)
        self._open = None

    def _add_text(self, svg: _OpenSvg, token: Token) -> None:
        if token.kind in ("broken", "cut") and token.text.startswith("<!--"):
            self._words.append(token.text[4:])
        elif token.kind == "cut" or (token.kind == "broken" and not svg.xml.takes_text):
            svg.xml.notes.fault("Dropped the unfinished tag {text}.", text=token.text.strip())
        elif svg.xml.takes_text and svg.state is not _State.MENTION:
            svg.xml.text(token.text[9:-3] if token.kind == "cdata" else token.text)
            svg.has_changed |= not token.text.isspace()
        elif token.kind == "text" and not token.text.isspace():
            self._words.append(token.text)
            svg.note_prose(token.text)
        elif svg.xml.takes_text:
            svg.xml.text(token.text)

    def _abandon(self, svg: _OpenSvg) -> Iterator[Picture]:
        if svg.has_shapes and svg.has_changed and svg.state is not _State.MENTION:
            yield self._picture(svg, cut_off=True)
        else:
            self._restore_mention(svg)
        self._open = None

    def _restore_mention(self, svg: _OpenSvg) -> None:
        """Tags that were only mentioned belong to the sentence that mentions them."""
        if svg.has_changed and svg.state is _State.MENTION:
            in_text, in_words = svg.start
            self._words[in_words:] = self._text[in_text:]

    def _picture(self, svg: _OpenSvg, *, cut_off: bool = False) -> Picture:
        if self._declares_entities:
            raise DrawingError("The drawing declares an XML entity; entities are not allowed.")
        svg.has_changed, svg.start = False, (0, 0)
        warnings = (_CUT_OFF, *svg.xml.notes.all()) if cut_off else svg.xml.notes.all()
        xml = svg.xml.closed()
        only_adds = svg.xml.checkpoint()
        text, words = self.take()
        return Picture(text, xml, warnings, svg.xml.end_tags(), only_adds, words)


def pictures(text: str, *, markers: bool = True) -> Iterator[Picture]:
    """The pictures in a complete text."""
    scanner = Scanner(markers=markers)
    yield from scanner.feed(text)
    yield from scanner.finish()


def only_picture(text: str) -> Picture:
    """The first drawing in a complete text, whatever markers it holds."""
    if (picture := next(pictures(text, markers=False), None)) is None:
        raise DrawingError(f"There is no <svg> drawing in {excerpt(text)}.")
    return picture
