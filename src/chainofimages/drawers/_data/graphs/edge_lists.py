"""Edges as tuples and as arrows, each with or without a weight."""

import re
from itertools import pairwise

from chainofimages.drawers._data.found import CHOICE, TAKEN
from chainofimages.drawers._data.graphs.blocks import Block, blocks_of, lead_in, span_of
from chainofimages.drawers._data.graphs.context import LEGEND
from chainofimages.drawers._data.graphs.graph import (
    ABOUT_GRAPHS,
    MEASURE,
    NUMBER,
    QUOTED,
    Edge,
    Graph,
)

_WEIGHT = (
    rf"(?: ?[(\[](?:{MEASURE}[ =:]{{1,3}})?(?P<bracketed>{NUMBER})[)\]]"
    rf"|(?:,? (?:with )?(?:an? )?{MEASURE}(?: of | ?[=:] ?| )| ?[:=] ?)(?P<named>{NUMBER})"
    rf"| (?P<bare>{NUMBER})(?=[ \t]*+(?:[,;\r\n]|\.(?!\d)|$)))?"
)
_MEMBER = rf"(?:{QUOTED}|\w{{1,30}}+(?:[ -]\w{{1,30}}+){{0,3}}+)"
_TUPLE = re.compile(
    rf"[(\[{{] ?(?P<start>{_MEMBER}) ?, ?(?P<end>{_MEMBER})"
    rf"(?: ?, ?(?P<inner>{NUMBER}))? ?[)\]}}]{_WEIGHT}"
)

_ARROW = re.compile(r"[ \t]*+(<->|↔|-->|->|→|=>|--)[ \t]*+")
_TWO_WAY = ("<->", "↔", "--")
_WORD = r"\w{1,30}+(?:[-./]\w{1,30}+){0,5}+"
_WORDS = rf"{_WORD}(?: (?!and |with |{MEASURE}\b|{NUMBER}\b){_WORD}){{0,3}}+"
_ARROWS = [
    re.compile(rf"\((?P<chain>{_WORD}{_ARROW.pattern}{_WORD})(?:, ?(?P<inner>{NUMBER}))?\)"),
    re.compile(rf"(?<![\w./-])(?P<chain>{_WORD}(?:{_ARROW.pattern}{_WORD})++){_WEIGHT}"),
    re.compile(rf"(?<![\w./-])(?!and )(?P<chain>{_WORDS}(?:{_ARROW.pattern}{_WORDS})++){_WEIGHT}"),
]
_DASH = re.compile(
    rf"(?<![\w./-])(?P<start>[A-Z]\w{{0,29}}+) ?[-–] ?(?P<end>[A-Z]\w{{0,29}}+)(?![-–]){_WEIGHT}"
)

_EDGE_WORDS = (
    r"edges?|arcs|links|roads|routes|flights|connections|friendships|dependencies|(?:di)?graph"
    r"|E(?= ?=)"
)
_OTHER_WORDS = (
    r"points?|corners|coordinates|positions?|through|function|plot|polygon|triangle|weights|values"
    r"|pairs of"
)
_LAST_NOUN = re.compile(
    rf"(?is).*\b(?:(?P<edges>{_EDGE_WORDS})|(?<!with )(?<!and )(?:{_OTHER_WORDS}))\b"
)
_ENDS_A_LEAD_IN = re.compile(
    rf"(?i)(?:[^\w ]|^|\b(?:{_EDGE_WORDS}|are|is|has|have|with|of|by|as)) *+\Z"
)
_ENDS_A_LIST = re.compile(
    rf"[ \t]*+(?:[\r\n.?!\]}}){TAKEN}]|\Z|,? (?:is|are|does|do|can|what|which|how|find|has|have)\b)"
)


def find(text: str) -> list[Graph]:
    for pattern in (LEGEND, CHOICE):
        text = pattern.sub(lambda match: TAKEN * len(match[0]), text)
    return _arrows(text) or _pairs(_TUPLE, text) or _pairs(_DASH, text)


def _weight(match: re.Match[str]) -> str:
    groups = match.groupdict()
    return next(filter(None, map(groups.get, ("inner", "bracketed", "named", "bare"))), "")


def _graph(edges: list[Edge], block: Block, text: str, directed: bool | None = None) -> Graph:
    graph = Graph(edges, directed=directed, span=span_of(block, text))
    if not _ENDS_A_LIST.match(text, block[-1].end()):
        return graph._replace(doubt="Its list of edges goes on in a way that was not understood.")
    if len({bool(edge.label) for edge in edges}) > 1:
        return graph._replace(doubt="Only some of its edges have a weight.")
    return graph


def _pairs(item: re.Pattern[str], text: str) -> list[Graph]:
    """A pair may be anything, so the words before must call these edges."""
    graphs = []
    for block in blocks_of(item, text):
        noun = _LAST_NOUN.match(lead_in(text, block[0].start()))
        is_announced = text[: block[0].start()].rstrip(" [").endswith(":")
        if noun and noun["edges"] and (len(block) > 1 or is_announced):
            edges = [
                Edge(m["start"].strip("\"'"), m["end"].strip("\"'"), _weight(m)) for m in block
            ]
            graph = _graph(edges, block, text)
            if len(set(map(str.isdigit, graph.names))) > 1:  # as in (1, feeds, 2)
                graph = graph._replace(doubt="Its tuples mix numbers and names.")
            graphs.append(graph)
    return graphs


def _arrows(text: str) -> list[Graph]:
    """Names are taken to be single words if that makes one whole list, and otherwise several."""
    readings = []
    for item in _ARROWS:
        blocks = [
            block
            for block in blocks_of(item, text)
            if len(block) > 1 or len(_ARROW.findall(block[0][0])) > 1
        ]
        graphs = [_of_arrows(block, text) for block in blocks]
        if len(graphs) == 1 and not graphs[0].doubt:
            readings = graphs
            break
        readings = graphs or readings
    edges = [edge for graph in readings for edge in graph.edges]
    shares_nodes = len({name for edge in edges for name in edge[:2]}) < 2 * len(edges)
    return readings if ABOUT_GRAPHS.search(text) or (len(edges) > 2 and shares_nodes) else []


def _of_arrows(block: Block, text: str) -> Graph:
    edges = list[Edge]()
    arrows = set[str]()
    for match in block:
        parts = _ARROW.split(match["chain"])
        arrows.update(parts[1::2])
        *earlier, last = (Edge(start, end) for start, end in pairwise(parts[::2]))
        edges += [*earlier, last._replace(label=_weight(match))]
    graph = _graph(edges, block, text, directed=arrows.isdisjoint(_TWO_WAY))
    if not graph.directed and not arrows.issubset(_TWO_WAY):
        return graph._replace(doubt="Only some of its edges have a direction.")
    following = text[graph.span[1] : graph.span[1] + 1]
    if not _has_a_clear_start(graph, text) or _may_hold_prose(edges[-1].end, graph, following):
        return graph._replace(doubt="It is not clear where its first or last name ends.")
    return graph


def _has_a_clear_start(graph: Graph, text: str) -> bool:
    first = graph.edges[0].start
    before = text[max(graph.span[0] - 20, 0) : graph.span[0]]
    if " " in first:
        edge = before.rstrip(" -*")[-1:]
        return edge in ("", ":", "\n", ".") and not _may_hold_prose(first, graph, edge)
    return len(first) < 3 or first.isdigit() or bool(_ENDS_A_LEAD_IN.search(before))


def _may_hold_prose(name: str, graph: Graph, beside: str) -> bool:
    """Whether the first or last name may have run into the sentence round the list."""
    if " " not in name or sum(edge[:2].count(name) for edge in graph.edges) > 1:
        return False
    others = set(graph.names) - {name}
    if any(name.startswith(f"{other} ") or name.endswith(f" {other}") for other in others):
        return True
    return beside not in (":", "\n") and not any(" " in other for other in others)
