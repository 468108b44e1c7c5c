"""The notations of a graph: tuples, arrows, adjacency lists and adjacency matrices."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chainofimages.drawers._data.found import Span, masked

_NUMBER = r"-?\d++(?:\.\d++)?"
_NAME = r"""(?:"[\w .-]{1,40}"|'[\w .-]{1,40}'|\w{1,30}+(?:[-./]\w{1,30}+){0,5}+)"""
_WORDS = rf"{_NAME}(?: {_NAME}){{0,3}}+"
_WEIGHT = rf"(?: ?\((?P<weight>{_NUMBER})\))?"
ARROW = r"[ \t]*+(?P<sign><->|↔|-->|->|→|--)[ \t]*+"
_TWO_WAY = ("<->", "↔", "--")
TUPLE = re.compile(
    rf"\( ?(?P<start>{_WORDS}) ?(?P<sign>,|->) ?(?P<end>{_WORDS})(?:, ?(?P<weight>{_NUMBER}))? ?\)"
)
_ARROW_LINE = re.compile(
    rf"(?m)^[ \t]*+(?:[-*] )?(?P<start>{_WORDS}){ARROW}(?P<end>{_WORDS}){_WEIGHT}[ \t\r]*+$"
)
_ARROW_ITEM = re.compile(rf"(?<![\w./-])(?P<start>{_NAME}){ARROW}(?P<end>{_NAME}){_WEIGHT}")

_NEIGHBOUR = re.compile(rf"({_NAME})(?: ?\(({_NUMBER})\)|: ?({_NUMBER}))?")
_LIST = rf"{_NEIGHBOUR.pattern}(?:(?:, ?(?:and )?| and ){_NEIGHBOUR.pattern})*+"
_BRACKETED = rf"[\[{{]\s*+(?:{_NEIGHBOUR.pattern}[\s,]*+)*+[\]}}]"
_ADJACENCY = (
    re.compile(rf"[Nn]ode (?P<start>{_NAME}) is (?P<sign>connected) to nodes? (?P<list>{_LIST})"),
    re.compile(rf"(?<=[{{,\s])(?P<start>{_NAME}) ?(?P<sign>:) ?(?P<list>{_BRACKETED})"),
    re.compile(rf"(?m)^[ \t]*+(?P<start>{_NAME}) ?(?P<sign>:|->) *+(?P<list>{_LIST})?[ \t\r]*+$"),
)
_MATRIX = re.compile(rf"\[\s*+(?:\[\s*+{_NUMBER}(?:, *+{_NUMBER})++\s*+\][\s,]*+){{2,}}+\]")

_BETWEEN = re.compile(r"(?:[\s,;.*•-]|\band\b)*+")
_OPENING, _CLOSING = re.compile(r"[\[{]\s*+\Z"), re.compile(r",?\s*+[\]}]")
_LEAD_IN = 200  # characters

Block = list[re.Match[str]]


class Edge(NamedTuple):
    start: str
    end: str
    weight: str = ""


class Graph(NamedTuple):
    edges: Sequence[Edge]
    span: Span
    nodes: Sequence[str] = ()  # beside the ends of the edges
    directed: bool | None = None  # `None` where the notation does not say

    @property
    def names(self) -> list[str]:
        ends = (name for edge in self.edges for name in edge[:2])
        return list(dict.fromkeys([*self.nodes, *ends]))


def edge_lists(text: str) -> list[Graph]:
    graphs = []
    for item in (TUPLE, _ARROW_LINE, _ARROW_ITEM):
        graphs += [_of_edges(block, text) for block in _blocks_of(item, text)]
        text = masked(text, [graph.span for graph in graphs])
    return graphs


def adjacency_lists(text: str) -> list[Graph]:
    for item in _ADJACENCY:
        graphs = (_of_lists(block, text) for block in _blocks_of(item, text))
        if found := [graph for graph in graphs if len(graph.edges) > 1]:
            return found
    return []


def matrices(text: str) -> list[tuple[list[list[float]], Span]]:
    return [(json.loads(re.sub(r",\s*+\]", "]", m[0])), m.span()) for m in _MATRIX.finditer(text)]


def _of_edges(block: Block, text: str) -> Graph:
    edges = [Edge(_bare(m["start"]), _bare(m["end"]), m["weight"] or "") for m in block]
    sign = block[0]["sign"]
    directed = None if sign == "," else sign not in _TWO_WAY
    return Graph(edges, _span_of(block, text), directed=directed)


def _of_lists(block: Block, text: str) -> Graph:
    edges = [
        Edge(_bare(match["start"]), _bare(name), bracketed or value)
        for match in block
        for name, bracketed, value in _NEIGHBOUR.findall((match["list"] or "").replace(" and", ","))
    ]
    nodes = [_bare(match["start"]) for match in block]
    pairs = {edge[:2] for edge in edges}
    is_one_sided = any(pair[::-1] not in pairs for pair in pairs)
    sign = block[0]["sign"]
    directed = True if sign == "->" or (sign == ":" and is_one_sided) else None
    has_lists = sign != "->" or len(edges) > len(block)
    if not has_lists or len(set(nodes)) < len(nodes) or {e.end for e in edges}.isdisjoint(nodes):
        edges = []  # These are single edges, or lines of another kind.
    return Graph(edges, _span_of(block, text), nodes, directed)


def _bare(name: str) -> str:
    return name.strip("\"'")


def _blocks_of(item: re.Pattern[str], text: str) -> Iterator[Block]:
    """Two or more items that have the same sign, and only punctuation between them."""
    blocks: list[Block] = []
    for match in item.finditer(text):
        last = blocks[-1][-1] if blocks else None
        is_alike = last and last["sign"] == match["sign"]
        if last and is_alike and _BETWEEN.fullmatch(text, last.end(), match.start()):
            blocks[-1].append(match)
        else:
            blocks.append([match])
    return (block for block in blocks if len(block) > 1)


def _span_of(block: Block, text: str) -> Span:
    """With the brackets of the list or the dictionary that holds it, if one does."""
    start, end = block[0].start(), block[-1].end()
    opening = _OPENING.search(text, max(start - _LEAD_IN, 0), start)
    closing = _CLOSING.match(text, end)
    return (opening.start(), closing.end()) if opening and closing else (start, end)
