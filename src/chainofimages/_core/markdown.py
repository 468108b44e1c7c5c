"""A model's Markdown, made safe to show: it has no image and no HTML, so nothing is fetched.

Code is left as it is, but only where every renderer must agree that it is code.
"""

import re
from collections.abc import Callable
from urllib.parse import quote

from chainofimages._core.pixels import encode
from chainofimages._core.values import Step

PICTURE = re.compile(r"!\[Picture \d{1,9}\]\((data:image/\w+;base64,[\w+/=]++)\)")
_OPENING_FENCE = re.compile(r"[ \t]*+(?P<line>(?P<marks>`{3,}+(?![^\n]*`)|~{3,}+)[^\n]*+\n?)")
_MAY_OPEN_A_FENCE = re.compile(r"[ \t]*+(?:`{0,2}\Z|~{0,2}\Z|```|~~~)")
_TOKEN = re.compile(
    r"(?P<code>(?P<ticks>`++)[^\n]*?(?<!`)(?P=ticks)(?!`))|`++|~{3,}+"
    r"|\\.?|!\[?|\][(:]?|<[\w:.-]*+.?|\n|[^\\!\]<`~\n]++|~",
)
_IMAGE_OR_TAG = re.compile(r"!\[|<(?=[/!?]|[A-Za-z][\w:.-]*+(?:[\s/>]|\Z))")


def picture_of(step: Step, url: Callable[[Step], str] | None = None) -> str:
    """A paragraph of its own. A damaged or blank picture is not for an end user."""
    if step.faults or step.is_blank:
        return ""
    address = quote(url(step), "/:?#&=%+,;@") if url else encode(step.image, pad=False).url
    return f"![Picture {step.number}]({address})\n\n"


class Escaper:
    """Escapes text that comes in pieces, in the same way wherever they are cut."""

    def __init__(self) -> None:
        self._held = ""
        self._last = "\n"  # character of the input that has been dealt with
        self._fence = ""  # the marks of the one that is open
        self._trusts_code = True  # until the paragraph has something that may take its backticks
        self._ending = "\n\n"  # of the output so far

    def feed(self, text: str, *, is_last: bool = False) -> str:
        self._held += text.replace("\r", "")
        out, position = [], 0
        while position < len(self._held) and (step := self._next(position, is_last)):
            taken, escaped = step
            position += taken
            self._last = self._held[position - 1]
            self._ending = (self._ending + escaped)[-2:]
            out.append(escaped)
        self._held = self._held[position:]
        return "".join(out)

    def finish(self) -> str:
        """The rest, and the end of any code fence that is still open."""
        rest = self.feed("", is_last=True)
        if self._fence:
            rest += self.feed(
                self._fence if self._last == "\n" else f"\n{self._fence}", is_last=True
            )
        return rest

    def end_paragraph(self) -> str:
        """`finish`, and make room for a picture."""
        rest = self.finish()
        while self._ending != "\n\n":
            rest += self.feed("\n", is_last=True)
        return rest

    def _next(self, position: int, is_last: bool) -> tuple[int, str] | None:
        """How much of the held text is taken, and what it becomes. `None` to wait for more."""
        end = self._held.find("\n", position) + 1
        is_whole = bool(end) or is_last
        if self._last == "\n" and (self._fence or _MAY_OPEN_A_FENCE.match(self._held, position)):
            if not is_whole:
                return None
            line = self._held[position : end or None]
            if (code := self._fenced(line)) is not None:
                return len(line), code
        token = _TOKEN.match(self._held, position)
        assert token  # Every character starts one.
        may_grow = token.end() == len(self._held) and token[0][0] in "\\!]<`~"
        if not is_whole and (may_grow or (token[0][0] in "`~" and not token["code"])):
            return None
        return self._inline(token)

    def _fenced(self, line: str) -> str | None:
        """A fence's own lines lose their indentation, so that no list can hold or end it."""
        if self._fence and re.fullmatch(rf"[ \t]*+{self._fence}{self._fence[0]}*+[ \t]*+\n?", line):
            self._fence = ""
            return line.lstrip()
        if self._fence:
            return line
        if opening := _OPENING_FENCE.match(line):
            self._fence = opening["marks"]
            return opening["line"]
        return None

    def _inline(self, token: re.Match[str]) -> tuple[int, str]:
        text = token[0]
        if text == "\n" and self._last == "\n":
            self._trusts_code = True
        if token["code"]:
            # A table's bar, or an address that runs into it, would end it early.
            self._trusts_code &= "|" not in text and self._last in " \t\n(*"
            if self._trusts_code and len(token["ticks"]) < 3:
                return len(text), text
            if not _IMAGE_OR_TAG.search(text) and len(token["ticks"]) < 3:
                return len(text), text
            return len(token["ticks"]), "\\`" * len(token["ticks"])
        if text[0] == "`" or text.startswith("~~~"):
            return len(text), "".join(f"\\{mark}" for mark in text)
        if text[0] == "<":
            is_a_tag = _IMAGE_OR_TAG.match(token.string, token.start())
            is_a_comparison = (
                self._last.isalnum() and text[1:2].isalpha() and not text[2:3].isalnum()
            )
            self._trusts_code &= bool(is_a_tag) or not text[1:2].isalnum()
            return 1, ("< " if is_a_comparison else "&lt;") if is_a_tag else "<"
        self._trusts_code &= text not in ("](", "]:")
        return len(text), "!\\[" if text == "![" else text
