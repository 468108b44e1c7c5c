"""A graph as a notation gives it, and the DOT that draws it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from chainofimages._core.values import Table
from chainofimages.drawers._data.found import FigureSource, Span

MAX_NODES = 2000
_MOST_RANKED = 12  # In ranks, more nodes make a picture too tall to read.
_CAPTION = "the edges as they are listed, before anything that the text says to do to them"
_ENDS = ("source target", "from to", "src dst", "parent child", "u v", "node1 node2")
_UNORDERED_ENDS = ("u", "node1")

NUMBER = r"-?\d++(?:\.\d++)?"
QUOTED = r""""[\w .-]{1,40}"|'[\w .-]{1,40}'"""
MEASURE = r"(?:weight|cost|length|capacity|distance)"
ABOUT_GRAPHS = re.compile(
    r"(?i)\b(?:(?:di)?graphs?|edges?|nodes?|vert(?:ex|ices)|arcs?|adjacen\w+|neighbou?r\w*|DAG|trees?"
    r"|networks?|connect\w+|link\w*|roads?|routes?|flights?|paths?|cycl\w+|friend\w*|depend\w+)\b"
)


class UnclearError(Exception):
    """The graph has more than one reading, or some of it was not understood."""


class Edge(NamedTuple):
    start: str
    end: str
    label: str = ""


class Graph(NamedTuple):
    edges: Sequence[Edge]
    nodes: Sequence[str] = ()  # beside the ends of the edges
    directed: bool | None = None  # `None` where the notation does not say
    span: Span = (0, 0)
    doubt: str = ""  # why it must not be drawn

    @property
    def names(self) -> list[str]:
        return list(
            dict.fromkeys([*self.nodes, *(name for edge in self.edges for name in edge[:2])])
        )


def stated_direction(text: str) -> bool | None:
    """Whether the words say that the graph is directed. `None` if they say nothing, or both."""
    undirected = re.compile(
        r"(?i)\b(?:un-?directed|(?:not|non)[ -]directed|two-way|bidirectional|both ways)\b"
    )
    is_directed = bool(
        re.search(r"(?i)\b(?:directed|digraph|DAG|one-way)\b", undirected.sub("", text))
    )
    return None if is_directed == bool(undirected.search(text)) else is_directed


def names_edges(columns: Sequence[str]) -> bool:
    return " ".join(name.strip().lower() for name in columns[:2]) in _ENDS


def graph_in(table: Table, question: str) -> Graph | None:
    """The graph in a table whose first two columns are the ends of edges."""
    names = list(table)
    if not names_edges(names) or None in table[names[0]] or None in table[names[1]]:
        return None
    edges = [
        Edge(str(start), str(end), ", ".join(str(cell) for cell in rest if cell is not None))
        for start, end, *rest in zip(*table.values(), strict=True)
    ]
    directed = stated_direction(question)
    return Graph(
        edges, directed=names[0].lower() not in _UNORDERED_ENDS if directed is None else directed
    )


def to_dot(graph: Graph) -> FigureSource:
    names = graph.names
    if len(names) > MAX_NODES:
        raise UnclearError(f"It has more than {MAX_NODES:,} nodes.")
    lines = ["digraph {" if graph.directed else "graph {"]
    if all(len(name) < 4 for name in names):
        lines.append("node [shape=circle]")
    if graph.directed and len(names) > _MOST_RANKED:
        lines.append("layout=neato")
    lines += map(_quoted, names)
    for edge in graph.edges:
        line = f"{_quoted(edge.start)} {'->' if graph.directed else '--'} {_quoted(edge.end)}"
        lines.append(f"{line} [label={_quoted(edge.label)}]" if edge.label else line)
    return FigureSource("\n".join([*lines, "}"]), "dot", _CAPTION)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
