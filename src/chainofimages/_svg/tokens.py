"""Cut a stream of text into markup and prose, the same way wherever its chunks end."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from chainofimages._runtime import scope

_PIECE = re.compile(r"""[<>"']|[^<>"']+""")
_TAG_START = re.compile(r"</?[A-Za-z_]|<[!?]")
_CLOSERS = {"<!--": "-->", "<![CDATA[": "]]>"}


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
