"""What the finders of graphs share: the nodes that a text states, and the DOT that draws them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import Table
from chainofimages._protocols import Figure
from chainofimages.drawers._finders.found import Plan
from chainofimages.languages import Graphviz

_MAX_NODES = 2000
_MOST_RANKED = 12  # In ranks, more nodes make a picture too tall to read.
_ENDS = ("source target", "from to", "src dst", "parent child", "u v", "node1 node2")
_LISTED = re.compile(
    r"(?:(?i:nodes|vertices)(?: are)?(?: labell?ed| named)?|\bV) ?[:=]? ?[\[{(]?"
    r"((?:'?\w++'?, ?)++(?:and )?'?\w++'?(?: and \w{1,2}\b)?)"
)
_RANGE = re.compile(
    r"\b(?i:nodes|vertices)\b(?:(?!edges|:)[^.\n]){0,30}?:? \W?(\d{1,9}|[A-Z]) ?"
    r"(?:to|through|\.\.+|…|-|–) ?(\d{1,9}|[A-Z])\b"
)
_COUNT = re.compile(r"(?i)\b(\d{1,9}) (?:nodes|vertices)\b")
SPEAKS_OF_A_GRAPH = re.compile(
    r"(?i)\b(?:edges?|nodes?|(?:un)?directed|adjacen\w+|networks?|connect\w+|links|roads|flights"
    r"|friendships|dependenc\w+|cycles?|digraph|DAG)\b|(?<!^)(?<![.!?] )\bgraphs?\b(?! of)"
    r"|\bgraph ?\w?:"
)


class Edge(NamedTuple):
    start: str
    end: str  # empty for a node that is listed with no neighbour
    label: str = ""
    directed: bool | None = None  # `None` where the notation does not say


def says_directed(text: str) -> bool:
    directed = re.search(r"(?i)\b(?:directed|digraph|DAG|one-way)\b", text)
    return bool(directed) and "undirected" not in text.lower()


def listed_nodes(text: str) -> list[str]:
    """As in "nodes A, B and C", up to the first word of prose."""
    match = _LISTED.search(text)
    names = [name for name in re.findall(r"\w+", match[1]) if name != "and"] if match else []
    prose = (n for n, name in enumerate(names) if len(name) > 1 and name.islower())
    return names if not names or names[0].islower() else names[: next(prose, None)]


def stated_nodes(text: str, named: Sequence[str]) -> Iterator[str]:
    """The nodes that the text lists, counts or mentions, which may have no edge."""
    numbers = [int(name) for name in named if name.isdecimal()]
    yield from listed_nodes(text)
    span, count = _RANGE.search(text), _COUNT.search(text)
    if span and (span[1] + span[2]).isalpha():
        yield from map(chr, range(ord(span[1]), ord(span[2]) + 1))
    elif span and numbers and (span[1] + span[2]).isdigit():
        yield from map(str, range(int(span[1]), int(span[2]) + 1)[: _MAX_NODES + 1])
    elif count and numbers and (0 in numbers or max(numbers) == int(count[1])):
        yield from (str(n + (0 not in numbers)) for n in range(int(count[1]))[: _MAX_NODES + 1])
    one = r"(\d{1,9})\b" if numbers else r"([A-Z]\d{0,3})\b"
    mention = rf"\b(?i:nodes?|vertex|vertices|path between|path from) {one}(?: (?:and|to) {one})?"
    yield from (name for names in re.findall(mention, text) for name in names if name)


def names_edges(columns: Sequence[str]) -> bool:
    return " ".join(name.strip().lower() for name in columns[:2]) in _ENDS


def from_table(table: Table) -> Plan | None:
    """The graph in a table whose first columns are the ends of edges."""
    if not names_edges(names := list(table)):
        return None
    rows = (["" if c is None else str(c) for c in row] for row in zip(*table.values(), strict=True))
    edges = [Edge(a or b, a and b, ", ".join(filter(None, rest))) for a, b, *rest in rows]
    return plan([], edges, directed=names[0].lower() not in ("u", "node1"))


def plan(
    nodes: Sequence[str], edges: Sequence[Edge], *, directed: bool, left_out: Sequence[str] = ()
) -> Plan:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    names = [name for name in dict.fromkeys([*nodes, *(n for e in edges for n in e[:2])]) if name]
    if len(names) > _MAX_NODES:
        raise ChainOfImagesError(f"It has more than {_MAX_NODES:,} nodes.")
    lines = ["node [shape=circle]"] if all(len(name) < 4 for name in names) else []
    lines += ["layout=neato"] if directed and len(names) > _MOST_RANKED else []
    lines += map(quoted, names)
    for edge in filter(lambda edge: edge.end, edges):
        line = f"{quoted(edge.start)} {'->' if directed else '--'} {quoted(edge.end)}"
        line += f" [label={quoted(edge.label)}]" if edge.label else ""
        lines.append(line + (" [dir=none]" if directed and edge.directed is False else ""))
    source = "\n".join(["digraph {" if directed else "graph {", *lines, "}"])
    return Plan([Figure(source, Graphviz())], left_out)
