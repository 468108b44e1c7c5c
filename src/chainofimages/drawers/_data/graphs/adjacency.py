"""Each node's neighbours: on lines, in a dictionary, or in "Node 1 is connected to nodes 2, 3"."""

import re
from collections.abc import Sequence

from chainofimages.drawers._data.graphs.blocks import Block, blocks_of, span_of
from chainofimages.drawers._data.graphs.graph import (
    ABOUT_GRAPHS,
    MEASURE,
    NUMBER,
    QUOTED,
    Edge,
    Graph,
    stated_direction,
)

_TITLE = r"[A-Z][a-z]++(?: [A-Z][a-z]++){1,2}+"  # such as New York
_NAME = rf"(?:{QUOTED}|{_TITLE}|\w{{1,30}}+(?:-\w{{1,30}}+)?)"
_NEIGHBOUR = re.compile(
    rf"[(\[](?P<paired>{_NAME}), ?(?P<second>{NUMBER})[)\]]"
    rf"|(?P<name>{_NAME})(?: ?\((?:{MEASURE}[ =:]{{1,3}})?(?P<bracketed>{NUMBER})\)"
    rf"|: ?(?P<value>{NUMBER}))?"
)
_ANY = re.sub(r"\?P<\w+>", "?:", _NEIGHBOUR.pattern)
_LIST = rf"(?:{_ANY})(?:(?:, ?(?:and )?| and | (?=\d))(?:{_ANY}))*+"
_BRACKETED = rf"[\[{{]\s*+(?:(?:{_ANY})[\s,]*+)*+[\]}}]"

_LINE = re.compile(
    rf"(?m)^[ \t]*+(?:[-*] )?(?:(?i:node|vertex) )?(?P<node>{_NAME}) ?(?P<sign>:|->|→)"
    rf"[ \t]*+(?P<list>{_BRACKETED}|{_LIST}|-)?[.,;]?[ \t\r]*+$"
)
_ENTRY = re.compile(rf"(?<=[{{,\s])(?P<node>{_NAME}) ?(?P<sign>:) ?(?P<list>{_BRACKETED})")
_SENTENCE = re.compile(
    rf"(?i:node|vertex) (?P<node>{_NAME}) is (?P<sign>connected) to "
    rf"(?:(?P<none>no (?:other )?nodes?)|(?:nodes?|vertex|vertices) (?P<list>{_LIST}))(?=[ \t]*+"
    r"(?:[.;\r\n]|\Z))"
)
_NO_NEIGHBOURS = ("-", "none", "None")
_HEADING = re.compile(r"(?i)(?:edges|nodes|vertices|graph|adjacency|list|question|answer|Q)")


def find(text: str) -> list[Graph]:
    if not ABOUT_GRAPHS.search(text):
        return []
    for item in (_SENTENCE, _ENTRY, _LINE):
        blocks = (_without_headings(block) for block in blocks_of(item, text))
        if graphs := [graph for block in blocks if (graph := _graph(block, text))]:
            return graphs
    return []


def _without_headings(block: Block) -> Block:
    return [match for match in block if match["list"] or not _HEADING.fullmatch(match["node"])]


def _graph(block: Block, text: str) -> Graph | None:
    nodes = [match["node"].strip("\"'") for match in block]
    edges = [
        Edge(node, *each)
        for node, match in zip(nodes, block, strict=True)
        for each in _neighbours(match["list"])
    ]
    signs = {match["sign"] for match in block}
    is_named = signs == {"connected"} or re.search(r"(?i)adjacen|neighbo", text)
    if len(block) < 2 or not edges or not (is_named or {edge.end for edge in edges} & set(nodes)):
        return None
    if signs <= {"->", "→"} and not any("," in (match["list"] or "") for match in block):
        return None  # These are single edges.
    directed = stated_direction(text)
    if directed is None:
        ends = {edge[:2] for edge in edges}
        is_one_sided = any(pair[::-1] not in ends for pair in ends)
        directed = signs <= {"->", "→"} or (is_one_sided and signs != {"connected"})
    return Graph(edges, nodes, directed, span_of(block, text), _doubt(nodes, edges, text))


def _neighbours(listed: str | None) -> list[tuple[str, str]]:
    if listed is None or listed in _NO_NEIGHBOURS:
        return []
    inner = listed[1:-1] if listed[0] in "[{" else listed
    return [
        (
            (match["paired"] or match["name"]).strip("\"'"),
            match["second"] or match["bracketed"] or match["value"] or "",
        )
        for match in _NEIGHBOUR.finditer(inner.replace(" and ", ", "))
    ]


def _doubt(nodes: Sequence[str], edges: Sequence[Edge], text: str) -> str:
    weighted = {bool(edge.label) for edge in edges}
    if len(set(nodes)) < len(nodes):
        return "It lists a node twice."
    if len(weighted) > 1:
        return "Only some of its edges have a weight."
    if len({name.isdigit() for name in (*nodes, *(edge.end for edge in edges))}) > 1:
        return "It mixes numbers and names."
    if re.search(r"(?i)\b(?:predecessors?|parents?|prerequisites?|incoming)\b", text):
        return "It is not clear which way its edges go."
    return ""
