"""Graphs given as lists of edges, or of each node's neighbours."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby, pairwise

from chainofimages.drawers._finders import graphs
from chainofimages.drawers._finders.found import CHOICE, Found, Span
from chainofimages.drawers._finders.graphs import Edge

_NAME, _NUMBER = r"""["']?(\w{1,30}+)["']?""", r"(-?\d++(?:\.\d++)?)"
_NODE = rf"(?:node |vertex )?{_NAME}"
_MEASURE = r"(?:with )?(?:an? )?(?:weight|cost|length|capacity|distance|w)(?: of | ?[=:] ?| )"
_WEIGHT = rf"(?: ?[(\[](?:{_MEASURE})?{_NUMBER}[)\]]|,? {_MEASURE}{_NUMBER}| ?[:=] ?{_NUMBER})?"
_ARROW = r"<->|↔|-->|->|→|=>|--|[-–—]"
_PAIR = re.compile(rf"[(\[{{] ?{_NAME} ?, ?{_NAME}(?: ?, ?{_NUMBER})? ?[)\]}}](?:: ?{_NUMBER})?")
_SENTENCE = re.compile(
    rf"(?:(?i:edge|road|link|arc) (?:between|from) {_NODE} (?:and|to)"
    rf"|\b{_NAME} (?:is (?:connected|linked) (?:to|with)|connects to)) {_NODE}{_WEIGHT}"
)
_LINE = re.compile(r"(?m)^[ \t]*+(\w{1,3}+)[ \t,]++(\w{1,3}+)" rf"(?:[ \t,]++{_NUMBER})?[ \t\r]*+$")
_TITLE = r"[A-Z][a-z]++(?: [A-Z][a-z]++){1,3}+(?!\w)"  # such as New York
_END = rf"(?:{_TITLE}|\w{{1,30}}+)"
# Beside an arrow, a dash is part of a name.
_LONG_END = rf"(?:{_TITLE}|\w{{1,30}}+(?:[-./]\w{{1,30}}+){{0,5}}+)"
_LONG_ARROW = "<->|↔|-->|->|→|=>"
_CHAIN = re.compile(
    rf"(?<![\w.^-])(?:(?P<long>{_LONG_END}(?: ?(?:{_LONG_ARROW}) ?{_LONG_END})++)"
    rf"(?P<fan>(?:, {_LONG_END})++(?= ?(?:[;\r\n]|\.(?:\s|$)|$)))?"
    rf"|(?P<short>{_END}(?: ?(?:{_ARROW}) ?{_END})++))"
    rf"(?: {_NUMBER}(?= ?(?:[,;\r\n]|\.(?:\s|$)|$))|{_WEIGHT})"
)
_BETWEEN = re.compile(r"(?im)^\W*\d+[.)]|\b(?:and|also|then|plus|edges?|an?|there|is)\b")
_NEIGHBOURS = re.compile(
    rf"(?m)(?:^[ \t]*+(?:[-*] )?(?i:node |vertex )?|(?<=[{{,]) ?){_NAME} ?"
    r"(?::|->|→|is connected to(?: nodes?)?) ?"
    r"""(?:[\[{]([\w"', ]*+)[\]}]|((?:\w++(?:, ?(?:and )?| and | (?=\d))?)*+)\.?[ \t\r]*+$)"""
)
# An edge that is asked about, offered as a choice, or written to explain the notation.
_NOT_STATED = re.compile(
    r"(?i:\b(?:is|are|does|do|can|what|which|how|would|will|if)\b[^.:?\n\0]{0,200}+\?)"
    r"|\((?:i, ?j|u, ?v|x, ?y)(?:, ?\w++)?\)|\b[iu] ?-+>? ?[jv](?= (?:means|denotes|is))"
    r"|(?i:nodes|vertices|numbered|labell?ed)(?: are| from)? \w{1,9} ?[-–] ?\w{1,9}"
)
_ANNOUNCED = re.compile(r"(?i)\b(?:graph|edges(?: are)?): *+\[?$")
_HEADING = re.compile(r"(?i)\b(?:graph \w{1,2}|G\d|(?:first|second) graph)\b[^\n.?]{0,20}[:=]")

Stated = tuple[Span, Edge]


def find(text: str) -> Iterator[Found]:
    stated = text
    for pattern in (_NOT_STATED, CHOICE):
        stated = pattern.sub(lambda match: " " * len(match[0]), stated)
    # The notation that gives the most edges is the one in use.
    neighbours = list(_neighbours(stated))
    pairs = (list(_pairs(pattern, stated)) for pattern in (_PAIR, _SENTENCE, _LINE))
    found = max(chains := list(_chains(stated)), neighbours, *pairs, key=len)
    if not found:
        return
    arrows = len({span for span, edge in found if edge.directed and _is_name(edge.start)}) > 2
    several = len(found) > 1 and (arrows or graphs.SPEAKS_OF_A_GRAPH.search(text))
    if not several and not _ANNOUNCED.search(text[: found[0][0][0]][-20:]):
        return
    headings = [match.start() for match in _HEADING.finditer(text)]
    groups = [list(group) for _, group in groupby(found, lambda at: bisect(headings, at[0][0]))]
    said_directed = graphs.says_directed(text)
    for group in groups:
        edges = [edge for _, edge in group]
        directed = said_directed or any(edge.directed for edge in edges)
        if found is neighbours:  # An edge is listed from both ends, unless it has a direction.
            ends = {edge[:2] for edge in edges if edge.end}
            directed |= "undirected" not in text.lower() and any(e[::-1] not in ends for e in ends)
            edges = edges if directed else list({frozenset(e[:2]): e for e in edges}.values())
        named = [name for edge in edges for name in edge[:2]]
        nodes = [*named, *(graphs.stated_nodes(text, named) if len(groups) == 1 else ())]
        spans = _joined(text, (span for span, _ in group))
        gaps = (stated[a:b].strip(" ,;.\r\n") for (_, a), (b, _) in pairwise(spans))
        unread = [
            f"the words {gap!r:.40}" for gap in gaps if re.search(r"\w", _BETWEEN.sub("", gap))
        ]
        plan = partial(
            graphs.plan, nodes, edges, directed=directed, left_out=unread * (found is chains)
        )
        yield Found(spans, "a graph", plan)


def _is_name(name: str) -> bool:
    """Longer words in lower case, with arrows between them, are more often code."""
    return len(name) < 4 or name.istitle() or "-" in name


def _pairs(pattern: re.Pattern[str], text: str) -> Iterator[Stated]:
    for match in pattern.finditer(text):
        start, end, *weight = filter(None, match.groups())
        if pattern is not _LINE or start.isdigit() == end.isdigit():
            yield match.span(), Edge(start, end, "".join(weight[:1]), " from " in match[0] or None)


def _chains(text: str) -> Iterator[Stated]:
    for match in _CHAIN.finditer(text):
        arrow = _LONG_ARROW if match["long"] else _ARROW
        parts = re.split(rf" ?({arrow}) ?", match["long"] or match["short"])
        # A sentence's first word has a capital too, as in "Flights Paris -> Rome".
        if (shorter := parts[0].partition(" ")[2]) and text.count(shorter) > text.count(
            parts[0]
        ) == 1:
            parts[0] = shorter
        ends, arrows = parts[::2], parts[1::2]
        # A dash also joins words, and subtracts.
        words = any(len(end) > 1 and end.islower() for end in ends)
        if {"-", "–", "—"} & set(arrows) and (words or len(set(map(str.isdigit, ends))) > 1):
            continue
        weight = next(filter(None, match.groups()[3:]), "")
        links = list(zip(ends, arrows, ends[1:], strict=False))
        links += [(*links[-1][:2], end) for end in (match["fan"] or "").split(", ")[1:]]
        for start, arrow, end in links:
            yield match.span(), Edge(start, end, weight, arrow in ("->", "-->", "→", "=>"))


def _neighbours(text: str) -> Iterator[Stated]:
    lists = [
        (match, [name for name in re.findall(r"\w+", match[2] or match[3] or "") if name != "and"])
        for match in _NEIGHBOURS.finditer(text)
    ]
    listed = {name for _, names in lists for name in names}
    if not any(match[1] in listed for match, _ in lists):
        return
    longest = max(map(len, listed))
    for match, names in lists:
        if names or len(match[1]) <= longest:  # and so no heading, such as "Edges:"
            directed = bool(re.search("->|→", match[0])) or None
            yield from ((match.span(), Edge(match[1], end, "", directed)) for end in names or [""])


def _joined(text: str, spans: Iterable[Span]) -> list[Span]:
    """As one span wherever only punctuation lies between."""
    joined: list[Span] = []
    for start, end in spans:
        if joined and not re.search(r"\w", text[joined[-1][1] : start].replace("and", "")):
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
