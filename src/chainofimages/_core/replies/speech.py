"""What a reader may see of a reply that arrives in pieces, wherever those are cut.

Text goes out up to the first thing that may open a thought or a request for a picture. It then
waits until that is settled. Nothing after a request goes out, since the model had not yet looked.
"""

import re
from collections.abc import Callable, Sequence

from chainofimages._core.replies.answers import THOUGHTS, split_thoughts

# Each of these starts a drawing's source, or a call of a tool.
_SOURCES = ("<svg", "<?xml", "<!doctype", "<html", "<tool_call>", "[asy]", "\\begin{tikz")
_ELEMENTS = ("<circle ", "<line ", "<rect ", "<path ", "<poly", "<ellipse ", "<text ", "<g ")
_END_OF_TURN = ("<|end|>", "<|return|>")
_FENCE, _BRACE = "```", "{"
_LONGEST_JSON = 700  # characters, of a request
_MARKUP = " \t\r\n*_`>#-"  # It may lead up to a request.
_LEAD_IN = re.compile(r"(?:\A|\n)[ \t*_`>#-]*+\Z")


class Speech:
    """Feed it one turn.

    Args:
        words: Those with which a line may start a request. `None` if the model cannot draw.
        is_request: Whether such a line, a code fence or a JSON object is one, or an attempt at one.
    """

    def __init__(
        self, words: Sequence[str] | None = None, is_request: Callable[[str], bool] = bool
    ) -> None:
        self._is_request = is_request
        marks = [*THOUGHTS, *THOUGHTS.values(), *_END_OF_TURN]
        if words is not None:
            marks += [*_SOURCES, *_ELEMENTS, _FENCE, _BRACE, *words]
        self._mark = re.compile("|".join(map(re.escape, marks)), re.IGNORECASE)
        self._starts = {mark[:end] for mark in marks for end in range(1, len(mark))}
        self._longest = max(map(len, marks))
        self.retracted = ""  # It went out, and then turned out to be a thought.
        self._sent: list[str] = []
        self._markup = ""  # It is settled, and follows what was sent.
        self._held = ""  # It is not settled.
        self._sought_to = 0  # in `_held`, for the end of what that starts with
        self._is_fed = self._has_stopped = self._has_thought = False

    def feed(self, piece: str) -> str:
        """The text that may go out now."""
        self._is_fed = True
        if self._has_stopped:
            return ""
        self._held += piece
        out = ""
        while mark := self._mark.search(self._held):
            out += self._release(mark.start())
            if not self._settle(mark[0].lower()):
                return out
            out += self._release(0)
        tails = range(max(len(self._held) - self._longest, 0), len(self._held))
        waiting = (start for start in tails if self._held[start:].lower() in self._starts)
        return out + self._release(next(waiting, len(self._held)))

    def rest_of_answer(self, reply: str) -> str:
        """What has not gone out, of a whole `reply` that turns out to be the answer."""
        said, sent = split_thoughts(reply)[1], "".join(self._sent)
        return said.removeprefix(sent) if said.startswith(sent) else f"\n\n{said}"

    def rest_of_lead_in(self, reply: str) -> str:
        """The same, for one that is no answer. A new paragraph follows anything that was said."""
        rest = self.feed("\n" if self._is_fed else f"{reply}\n")
        if not self._sent:
            return ""
        return rest + _LEAD_IN.sub("", self._markup).rstrip() + "\n\n"

    def _release(self, count: int) -> str:
        text, self._held = self._markup + self._held[:count], self._held[count:]
        if not self._sent:
            text = text.lstrip()
        out = text.rstrip(_MARKUP).rstrip()
        self._markup = text[len(out) :]
        if out:
            self._sent.append(out)
        return out

    def _settle(self, mark: str) -> bool:
        """Deal with the `mark` that the held text starts with, unless more must come first."""
        if mark in THOUGHTS or mark in THOUGHTS.values():
            return self._settle_thought(mark)
        if mark in (*_SOURCES, *_ELEMENTS, *_END_OF_TURN):
            self._has_stopped = True
            return False
        if (end := self._end_of_candidate(mark)) is None:
            return False
        if self._is_request(self._held[:end]):
            self._has_stopped = True
            return False
        is_plain_code = mark == _FENCE and not any(x in self._held[:end].lower() for x in THOUGHTS)
        self._keep(end if is_plain_code else len(mark))
        return True

    def _settle_thought(self, mark: str) -> bool:
        if self._markup.endswith("`") or (mark not in THOUGHTS and self._has_thought):
            self._keep(len(mark))  # It is only mentioned.
            return True
        if mark not in THOUGHTS:  # It had no opening mark, so the reply starts only here.
            self.retracted, self._sent, self._markup = "".join(self._sent), [], ""
            end: int | None = len(mark)
        else:
            end = self._find(re.escape(THOUGHTS[mark]), len(mark))
        if end is None:
            return False
        self._held, self._has_thought = self._held[end:], True
        return True

    def _end_of_candidate(self, mark: str) -> int | None:
        if mark == _FENCE:
            ticks = len(self._held) - len(self._held.lstrip("`"))
            return self._find("`" * ticks, ticks)
        if mark == _BRACE:
            is_too_long = len(self._held) > _LONGEST_JSON
            return self._find("[{}]", 1) or (_LONGEST_JSON if is_too_long else None)
        # A request has a colon or a bracket, before its sentence ends.
        stop = re.compile(r"[:(\n]|[.?!] ").search(self._held)
        return self._find("\n", 0) if stop and stop[0] in ":(" else stop and stop.end()

    def _find(self, pattern: str, start: int) -> int | None:
        """Where it ends in the held text, which is looked through only once."""
        found = re.compile(pattern, re.I).search(self._held, max(start, self._sought_to))
        self._sought_to = 0 if found else len(self._held) - self._longest
        return found and found.end()

    def _keep(self, count: int) -> None:
        self._sought_to = 0
        self._markup, self._held = self._markup + self._held[:count], self._held[count:]
