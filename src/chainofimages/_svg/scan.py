"""Find the pictures in a drawer's text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import Fault, Request
from chainofimages._svg.repair import Document, Tag, parse_tag
from chainofimages._svg.tokens import Token, Tokenizer

MARKER = "<!--Image-->"
MARKER_PATTERN = re.compile(r"<!--\s*+image\s*+-->", re.IGNORECASE)
_CUT_OFF = Fault("The drawing was cut off before its </svg>.")


@dataclass(frozen=True)
class Picture(Request):
    text: str  # everything written since the previous picture
    xml: str  # the drawing so far, well-formed but not yet safe
    warnings: tuple[str, ...]
    end_tags: str = ""  # those at the end of `xml` that close what the drawer has left open
    only_adds: bool = False  # since the previous picture, nothing that was open then has closed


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
        self._document: Document | None = None
        self._entities = False
        self._in_code = False  # the last prose ended in one backtick
        self._quoted = False  # so did the prose before this drawing
        self._sized = False  # the root has attributes
        self._drawn = False  # a child has attributes
        self._fresh = False  # something changed since the last picture
        self._prose_first = False
        self._prose_last = False
        self._start = (0, 0)  # where this drawing begins in the text and in the words

    def feed(self, chunk: str) -> Iterator[Picture]:
        for token in self._tokens.feed(chunk):
            yield from self._read(token)

    def finish(self) -> Iterator[Picture]:
        """End the text. A drawing that is still open becomes a picture with a warning."""
        for token in self._tokens.finish():
            yield from self._read(token)
        yield from self._abandon()

    def take(self) -> tuple[str, str]:
        """Return and forget the text since the last picture, and the words in it."""
        taken = "".join(self._text), "".join(self._words).strip()
        self._text, self._words = [], []
        return taken

    def go_on_from(self, xml: str) -> None:
        """If a drawing is still open, let what follows be added to this edited copy of it."""
        if self._document and not self._fresh:
            self._document.replace(xml)

    def pause(self) -> str:
        """The text since the last picture, at a break in it: trailing prose is complete."""
        if self._document is None:
            for token in self._tokens.finish():
                self._text.append(token.text)
                self._words.append(token.text)
        return self.take()[0]

    def _read(self, token: Token) -> Iterator[Picture]:
        tag = parse_tag(token.text) if token.kind == "tag" else None
        opens = tag is not None and tag.name == "svg" and not tag.closing
        if opens and self._document and (self._prose_last or self._prose_first):
            yield from self._abandon()
        self._text.append(token.text)
        if token.kind == "comment":
            yield from self._comment(token.text)
        elif self._document is not None:
            yield from self._inside(self._document, token, tag)
        elif tag and opens:
            yield from self._open(tag)
        elif token.text.startswith(("<!", "<?")) and token.kind != "cdata":
            self._entities |= token.text.upper().startswith("<!ENTITY")
        else:
            self._words.append(token.text)
        self._in_code = token.text.endswith("`") and not token.text.endswith("``")

    def _open(self, root: Tag) -> Iterator[Picture]:
        self._document = Document(root)
        self._sized = bool(root.attributes)
        self._quoted = self._in_code
        self._fresh = True
        self._drawn = self._prose_first = self._prose_last = False
        self._start = len(self._text) - 1, len(self._words)
        if root.empty:
            yield from self._inside(self._document, Token("tag", ""), root._replace(closing=True))

    def _comment(self, text: str) -> Iterator[Picture]:
        if not MARKER_PATTERN.fullmatch(text):
            self._words.append(f"\n{text[4:-3].strip()}\n")
        elif self._markers and self._document and self._fresh and self._is_drawing():
            yield self._picture(self._document)

    def _inside(self, document: Document, token: Token, tag: Tag | None) -> Iterator[Picture]:
        if tag and tag.closing:
            document.end(tag.name)
            if not document.open:
                if self._fresh and self._is_drawing() and (self._sized or self._drawn):
                    yield self._picture(document)
                else:
                    self._restore_mention()
                self._document = None
        elif tag:
            document.start(tag)
            self._drawn |= bool(tag.attributes)
            self._fresh, self._prose_last = True, False
        elif token.kind in ("broken", "cut") and token.text.startswith("<!--"):
            self._words.append(token.text[4:])
        elif token.kind == "cut" or (token.kind == "broken" and not document.takes_text):
            document.notes.fault("Dropped the unfinished tag {text}.", text=token.text.strip())
        elif document.takes_text and not self._prose_first:
            document.text(token.text[9:-3] if token.kind == "cdata" else token.text)
            self._fresh |= not token.text.isspace()
        elif token.kind == "text" and not token.text.isspace():
            self._words.append(token.text)
            self._prose_last = True
            self._prose_first |= not self._drawn or (self._quoted and "`" in token.text)
        elif document.takes_text:
            document.text(token.text)

    def _is_drawing(self) -> bool:
        return not self._prose_first or (self._sized and self._drawn and not self._quoted)

    def _abandon(self) -> Iterator[Picture]:
        if self._document and self._drawn and self._fresh and not self._prose_first:
            yield self._picture(self._document, cut_off=True)
        elif self._document:
            self._restore_mention()
        self._document = None

    def _restore_mention(self) -> None:
        """Tags that were only mentioned belong to the sentence that mentions them."""
        if self._fresh and self._prose_first:
            self._words[self._start[1] :] = self._text[self._start[0] :]

    def _picture(self, document: Document, *, cut_off: bool = False) -> Picture:
        if self._entities:
            raise DrawingError("The drawing declares an XML entity; entities are not allowed.")
        self._fresh, self._start = False, (0, 0)
        warnings = (_CUT_OFF, *document.notes.all()) if cut_off else document.notes.all()
        xml = document.closed()
        only_adds = document.checkpoint()
        return Picture(self.take()[0], xml, warnings, document.end_tags(), only_adds)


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
