"""Graphs that a question states in one notation, and of whose nodes it says nothing else."""

import json
import re
from collections.abc import Iterator

from chainofimages._core.errors import DrawingError
from chainofimages.drawers._data.finders import graph_notations as notations
from chainofimages.drawers._data.finders.graph_notations import Edge, Graph
from chainofimages.drawers._data.found import CHOICE, TAKEN, FigurePlan, FigureSource, Found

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
_SENTENCE = re.compile(r"(?:[^.?!\n]|\.(?=\w))++[.?!]?")
_ARTICLE = re.compile(r"(?:^A|\b[aI])(?= (?!is |and |to )[a-z])|^\s*+[AQ]:")
_IN_BRACKETS = re.compile(r"\([^()]*+\)")
_LIST_END = re.compile(r"[ \t]*+(?:[\r\n.?!]|\Z|, [a-z]++ [a-z])")


def find(text: str) -> Iterator[Found]:
    text = CHOICE.sub(lambda choice: TAKEN * len(choice[0]), text)
    graphs = notations.edge_lists(text)
    if _CALLED_A_GRAPH.search(text):
        graphs = _of_matrices(text) or notations.adjacency_lists(text) or graphs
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
    for rows, span in notations.matrices(text) if "adjacency matrix" in text.lower() else ():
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
    others = [member for match in notations.TUPLE.findall(rest) for member in match]
    if set(others) & set(graph.names) or re.search(notations.ARROW, _IN_BRACKETS.sub("", rest)):
        raise DrawingError(_SEVERAL_PLACES)
    graph = graph._replace(nodes=_all_nodes(graph, rest), directed=_is_directed(graph, rest))
    for known in (_LISTED, _RANGE, _FIRST_NUMBER, _COUNT):
        rest = known.sub("", rest, count=1)
    sentences = [_ARTICLE.sub("", sentence.strip()) for sentence in _SENTENCE.findall(rest)]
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
    if legend := notations.TUPLE.search(rest):  # as in "(i, j) means ..."
        meaning = re.findall(r"\w+", re.split(r"[.\n]", rest[legend.end() :])[0])
        ends = [word for word in meaning if word in legend.group("start", "end")]
        if not (is_undirected or (is_directed and ends[:1] == [legend["start"]])):
            raise DrawingError("Its tuples have a meaning of their own.")
    return is_directed or bool(graph.directed)


def _stated_nodes(text: str) -> list[str]:
    """As in "nodes A, B and C", or "nodes 0 to 7", in a sentence that asks nothing."""
    statements = " ".join(s for s in _SENTENCE.findall(text) if not s.endswith("?"))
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
