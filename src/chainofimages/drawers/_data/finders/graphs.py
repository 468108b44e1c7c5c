"""Graphs that a question states in one notation, and of whose nodes it says nothing else."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chainofimages._core.errors import DrawingError
from chainofimages._core.text import sentences_in
from chainofimages.drawers._data.found import (
    CHOICE,
    TAKEN,
    FigurePlan,
    FigureSource,
    Found,
    Span,
    masked,
)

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
MAX_NODES = 2000
_MOST_RANKED = 12  # In ranks, more nodes make a picture too tall to read.
_CAPTION = "the edges as they are listed, before anything that the text says to do to them"
_SEVERAL_PLACES = "Its edges are in several places."
_CALLED_A_GRAPH = re.compile(r"(?i)\b(?:(?:di)?graph|edges|adjacency|dependencies)\b")
_UNDIRECTED = re.compile(r"(?i)\b(?:un-?|not |non-)directed\b")
_CHANGES = re.compile(
    r"(?i)\b(?:no|not|except|without|missing|remov\w+|delet\w+|revers\w+|complement\w*|also"
    r"|add\w*|given|suppos\w+|assum\w+)\b|n't\b"
)
_LISTED = re.compile(
    r"\b(?i:nodes|vertices)(?: are)?:? ?((?:\w++, ?)++(?:and )?\w++(?: and \w++)?)"
)
_RANGE = re.compile(r"\b(?i:nodes|vertices)\b[^.:\n\d]{0,30}(\d{1,9}) to (\d{1,9})\b")
_FIRST_NUMBER = re.compile(r"\b(?:counted|numbered|indexed) from ([01])\b(?! to)")
_COUNT = re.compile(r"(?i)\b(\d{1,9}) (?:nodes|vertices)\b")
_MENTIONED = re.compile(r"\b(?i:node|vertex) (\d{1,9}|[A-Z]\d{0,3})\b")
_ARTICLE = re.compile(r"(?:^A|\b[aI])(?= (?!is |and |to )[a-z])|^\s*+[AQ]:")
_IN_BRACKETS = re.compile(r"\([^()]*+\)")
_LIST_END = re.compile(r"[ \t]*+(?:[\r\n.?!]|\Z|, [a-z]++ [a-z])")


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


def find(text: str) -> Iterator[Found]:
    text = CHOICE.sub(lambda choice: TAKEN * len(choice[0]), text)
    graphs = edge_lists(text)
    if _CALLED_A_GRAPH.search(text):
        graphs = _of_matrices(text) or adjacency_lists(text) or graphs
    else:  # Arrows need no such word, if they form more than a chain.
        graphs = [g for g in graphs if g.directed and len(g.edges) >= len(g.names) > 2]
    if not graphs:
        return
    try:
        if len(graphs) > 1:
            raise DrawingError(_SEVERAL_PLACES)
        plan = FigurePlan([_in_dot(_checked(graphs[0], text))])
    except DrawingError as error:
        plan = FigurePlan(refusal=str(error))
    yield Found([graph.span for graph in graphs], "a graph", plan)


def _of_matrices(text: str) -> list[Graph]:
    graphs = []
    for rows, span in matrices(text) if "adjacency matrix" in text.lower() else ():
        first = int(said[1]) if (said := _FIRST_NUMBER.search(text)) else 0
        names = _stated_nodes(text) or [str(first + number) for number in range(len(rows))]
        if {len(names), *map(len, rows)} == {len(rows)}:
            is_weighted = any(value not in (0, 1) for row in rows for value in row)
            edges = [
                Edge(start, end, str(value) if is_weighted else "")
                for start, row in zip(names, rows, strict=True)
                for end, value in zip(names, row, strict=True)
                if value
            ]
            is_symmetric = rows == [list(column) for column in zip(*rows, strict=True)]
            graphs.append(Graph(edges, span, names, None if is_symmetric else True))
    return graphs


def _checked(graph: Graph, text: str) -> Graph:
    """The graph with all its nodes and its direction, if no other words may change it."""
    start, end = graph.span
    if text[end - 1] not in "]}" and not _LIST_END.match(text, end):
        raise DrawingError("Its list of edges goes on in a way that was not understood.")
    if len({bool(edge.weight) for edge in graph.edges}) > 1:
        raise DrawingError("Only some of its edges have a weight.")
    first = graph.names[0]
    is_after_a_word = re.search(r"\w \Z", text[max(start - 2, 0) : start])
    if is_after_a_word and text.startswith(first, start) and len(first) > 2:
        raise DrawingError("It is not clear where its first name starts.")
    rest = text[:start] + TAKEN + text[end:]
    others = [member for match in TUPLE.findall(rest) for member in match]
    if set(others) & set(graph.names) or re.search(ARROW, _IN_BRACKETS.sub("", rest)):
        raise DrawingError(_SEVERAL_PLACES)
    graph = graph._replace(nodes=_all_nodes(graph, rest), directed=_is_directed(graph, rest))
    for known in (_LISTED, _RANGE, _FIRST_NUMBER, _COUNT):
        rest = known.sub("", rest, count=1)
    sentences = [_ARTICLE.sub("", sentence) for sentence in sentences_in(rest)]
    sentences = [sentence for sentence in sentences if sentence.strip(TAKEN)]
    asking = [sentence for sentence in sentences if sentence.endswith("?")] or sentences[-1:]
    for sentence in sentences:
        names_a_node = set(graph.names) & set(re.findall(r"\w+(?:[-./]\w+)*", sentence))
        is_about_it = names_a_node or TAKEN in sentence or _CALLED_A_GRAPH.search(sentence)
        if (names_a_node and sentence not in asking) or (is_about_it and _CHANGES.search(sentence)):
            raise DrawingError(f"The words {sentence.strip(TAKEN)!r:.60} may change it.")
    if graph.directed:
        return graph
    once = {(frozenset(edge[:2]), edge.weight): edge for edge in reversed(graph.edges)}
    return graph._replace(edges=list(reversed(once.values())))


def _is_directed(graph: Graph, rest: str) -> bool:
    is_undirected = bool(_UNDIRECTED.search(rest))
    is_directed = bool(re.search(r"(?i)\b(?:directed|digraph)\b", _UNDIRECTED.sub("", rest)))
    if (is_undirected and (is_directed or graph.directed)) or (
        is_directed and graph.directed is False
    ):
        raise DrawingError("It is said to be both directed and undirected.")
    if legend := TUPLE.search(rest):  # as in "(i, j) means ..."
        meaning = re.findall(r"\w+", re.split(r"[.\n]", rest[legend.end() :])[0])
        ends = [word for word in meaning if word in legend.group("start", "end")]
        if not (is_undirected or (is_directed and ends[:1] == [legend["start"]])):
            raise DrawingError("Its tuples have a meaning of their own.")
    return is_directed or bool(graph.directed)


def _stated_nodes(text: str) -> list[str]:
    """As in "nodes A, B and C", or "nodes 0 to 7", in a sentence that asks nothing."""
    statements = " ".join(s for s in sentences_in(text) if not s.endswith("?"))
    if listed := _LISTED.search(statements):
        return [name for name in re.findall(r"\w+", listed[1]) if name != "and"]
    span = _RANGE.search(statements)
    numbers = range(int(span[1]), int(span[2]) + 1) if span else range(0)
    return list(map(str, numbers[: MAX_NODES + 1]))


def _all_nodes(graph: Graph, rest: str) -> list[str]:
    """With those that have no edge, which the question lists or asks about."""
    stated = _stated_nodes(rest) or list(graph.nodes)
    names = list(dict.fromkeys([*stated, *graph.names, *_MENTIONED.findall(rest)]))
    if stated and len(names) > len({*stated, *graph.names}):
        raise DrawingError("The question names a node that it does not have.")
    if len({name.isdigit() for name in names}) > 1:
        raise DrawingError("It mixes numbers and names.")
    if (count := _COUNT.search(rest)) and int(count[1]) != len(names):
        raise DrawingError("It has nodes whose names are not known.")
    if len(names) > MAX_NODES:
        raise DrawingError(f"It has more than {MAX_NODES:,} nodes.")
    return names


def _in_dot(graph: Graph) -> FigureSource:
    lines = ["digraph {" if graph.directed else "graph {"]
    if all(len(name) < 4 for name in graph.names):
        lines.append("node [shape=circle]")
    if graph.directed and len(graph.names) > _MOST_RANKED:
        lines.append("layout=neato")
    lines += map(_quoted, graph.names)
    for edge in graph.edges:
        line = f"{_quoted(edge.start)} {'->' if graph.directed else '--'} {_quoted(edge.end)}"
        lines.append(f"{line} [label={_quoted(edge.weight)}]" if edge.weight else line)
    return FigureSource("\n".join([*lines, "}"]), "dot", _CAPTION)


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
