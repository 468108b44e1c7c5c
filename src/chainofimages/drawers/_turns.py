"""Read one turn of a prompted model: what it asks to see, or why it is not yet an answer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from chainofimages._core.answers import is_marked, label_in, split_thoughts
from chainofimages._core.values import CloseUp, Edit
from chainofimages._protocols import Figure, Language
from chainofimages._svg.names import SHAPES
from chainofimages._svg.scan import Picture, Scanner
from chainofimages.drawers._items import Request

_FRACTION = r"(?:[a-z]\w{0,9}+ ?[=:] ?)?(-?(?:\d++\.?\d*+|\.\d++))(%?)"
_CLOSE_UP = re.compile(
    r"\bclose[- ]?up(?: (?:of |on |in )?(?:the )?(?:(attachment|(?:attached )?image"
    r"|picture)[: ]{0,2}(\d{1,6})"
    r"|drawing))?[*_ ]*+:[*_ `(\[]*+" + "[ ,]++".join([_FRACTION] * 4),
    re.IGNORECASE,
)
_FENCE = re.compile(r"(?s)```[ \t]*+([\w.+-]*+)([^\n`]*+)\n(.*?)(?:```|\Z)")
_ID = re.compile(r"""\bid\s*+=\s*+["']([^"']++)""")
_ALIASES = {"graphviz": "dot", "gv": "dot", "vegalite": "vega-lite", "vl": "vega-lite"}
_ALIASES |= {"wkt": "geo", "geojson": "geo", "chess": "fen"}

_BARE = re.compile(rf"(?<![`\w])<(?:{'|'.join(SHAPES)}|text|g|use|image|svg)\s++[\w:-]++\s*+=")
_UNREAD = re.compile(
    r"(?im)^[\s*_#>-]{0,9}+(?:close[- ]?up|zoom(?: in)?|(?:crop|edit)(?=[^\n]{0,99}[\d<(]))"
    r"\b(?:[^\n:.]{0,40}:| ?\()"
    r"""|<tool_call>|"(?:name|tool)"\s*+:\s*+"(?:zoom|draw|edit|close)"""
)
_UNOFFERED = re.compile(
    r"(?i)```[ \t]*+(dot|graphviz|mermaid|tikz|plantuml|vega[\w-]*+|plot)\b|\b(matplotlib)\.pyplot"
)
_PLAN = re.compile(
    r"(?i)\b(?:I(?:'ll| will| shall| should| must| need| have to| want| would like|'d like"
    r"|(?: am|'m) going)|let(?: me|'s| us)(?! know)|we (?:should|need|will|must))\b(?! not)"
    r"[^.!?\n]{0,40}?\b(?:(?:re)?draw|sketch|plot|zoom|close[- ]?up|closer|add (?:the|an?"
    r"|another)\b"
    r"|look (?:at|again)|inspect|examine|check|visuali[sz]e|render|before I)"
    r"|^(?:please )?(?:show me|zoom in|(?:can|could) (?:you|I) (?:zoom|see|show))"
)
UNREAD = (
    'A request was not understood. Write a close-up as "Close-up: left, top, right, bottom", in '
    "fractions from 0 to 1."
)


def requests_in(reply: str, languages: Sequence[Language], *, markers: bool) -> list[Request]:
    """Each picture that a reply asks for, in order, with the words that lead up to it."""
    thoughts, said = split_thoughts(reply)
    label = label_in(said)
    if label and is_marked(said) and re.match(r"[*_\s]*+(?:```|<svg)", said[label.end() :]):
        said = said[: label.start()]  # The answer itself is a drawing's source.
    found, position = list[Request](), 0
    for end, item in sorted(_items(said, languages, markers), key=lambda entry: entry[0]):
        found.append(Request(thoughts * (not found) + said[position:end], item=item))
        position = end
    if found:
        found[-1] = replace(found[-1], text=found[-1].text + said[position:])
    return found


def _items(
    said: str, languages: Sequence[Language], markers: bool
) -> Iterator[tuple[int, Picture | Figure | Edit | CloseUp]]:
    """Each request, after the place where it ends."""
    offered, start = {language.name.lower(): language for language in languages}, 0
    for fence in _FENCE.finditer(said):
        tag, body = fence[1].lower(), fence[3].rstrip()
        tag = "vega-lite" if tag == "json" and re.search(r'"(?:mark|layer)"\s*+:', body) else tag
        language = offered.get(tag) or offered.get(_ALIASES.get(tag, ""))
        if language or tag == "edit":
            yield from _outside_fences(said, start, fence.start(), markers)
            named = (
                _ID.search(fence[2])
                or re.match(r"\s*+(?:id=|#)?(\S+)", fence[2])
                or _ID.search(body)
            )
            start = fence.end()
            if language:
                yield start, Figure(body, language)
            elif named:
                yield start, Edit(named[1], body or None)
    yield from _outside_fences(said, start, len(said), markers)


def _outside_fences(
    said: str, start: int, end: int, markers: bool
) -> Iterator[tuple[int, Picture | CloseUp]]:
    scanner, position = Scanner(markers=markers), start
    for picture in (*scanner.feed(said[start:end]), *scanner.finish()):
        position += len(picture.text)
        yield position, picture
    for match in _CLOSE_UP.finditer(said, start, end):
        kind, number, *sides = match.groups()
        pairs = zip(sides[::2], sides[1::2], strict=True)
        region = CloseUp(*(float(value) / (100 if percent else 1) for value, percent in pairs))
        if kind:  # Captions count from 1, and attachment:N from 0.
            index = max(int(number) - (kind.lower() != "attachment"), 0)
            region = (
                replace(region, step=index)
                if kind.lower() == "picture"
                else replace(region, image=index)
            )
        yield match.end(), region


def unread_request(reply: str) -> bool:
    """Whether a line starts like a request that is none."""
    return bool(_UNREAD.search(_CLOSE_UP.sub("", split_thoughts(reply)[1])))


def unfinished(reply: str) -> str | None:
    """For a reply that made no picture: why it is no answer either, in words for the model."""
    said = split_thoughts(reply)[1].replace("’", "'")
    if is_marked(said):
        return None
    if not said:
        return "Your reply was empty."
    if _BARE.search(said):
        return "Elements outside a complete <svg> draw nothing."
    if unread_request(said):
        return UNREAD
    if match := _UNOFFERED.search(said):
        return f"There is no way to draw {match[1] or match[2]} here, and no code is run."
    last = re.split(r"(?<=[.!?])\s+(?=\S)|\n", said)[-1]
    plan = not label_in(said) and _PLAN.search(last)
    if plan and not re.search(r": *\S", last[plan.end() :]):  # as in "Let me check: yes, 4"
        return "That was only a plan. Carry it out now, or answer."
    return None
