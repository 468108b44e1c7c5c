"""Graphs given as adjacency matrices."""

import re
from collections.abc import Sequence

from chainofimages.drawers._data.graphs.context import listed_nodes
from chainofimages.drawers._data.graphs.graph import (
    ABOUT_GRAPHS,
    Edge,
    Graph,
    stated_direction,
)

_NUMBER = r"-?\d++(?:\.\d*+)?"
_ROW = rf"{_NUMBER}(?:[ \t,|]++{_NUMBER})++"
_LABEL = r"[A-Za-z]\w*+"
_MATRIX = re.compile(
    rf"\[\s*+(?:\[\s*+{_ROW}\s*+\][\s,]*+){{2,}}+\]"
    rf"|(?m:^(?P<header>[ \t|,]++{_LABEL}(?:[ \t|,]++{_LABEL})++[ \t|\r]*+\n(?:[-|: \t\r]++\n)?)?"
    rf"(?:[ \t|]*+(?:{_LABEL}:?[ \t,|]++)?\[?{_ROW}\]?[ \t\r,|]*+(?:\n|\Z)){{2,}}+)"
)
_CALLED_ONE = re.compile(r"(?i)\badjacency\b|\b(?:weight|cost|capacity) matrix\b")
_OTHER_KIND = re.compile(
    r"(?i)\b(?:incidence|laplacian|transpose\w*|column \w+ to row|from j to i)\b"
)
_FIRST_NUMBER = re.compile(
    r"(?i)\b(?:from|at|numbered|nodes|vertices) ([01])\b(?! and)|\b([01])-(?:index|based)"
)


def find(text: str) -> list[Graph]:
    if not (_CALLED_ONE.search(text) or (ABOUT_GRAPHS.search(text) and "matrix" in text.lower())):
        return []
    return [_graph(match, text) for match in _MATRIX.finditer(text) if "matri" in text.lower()]


def _graph(match: re.Match[str], text: str) -> Graph:
    body = match[0].removeprefix(match["header"] or "")
    lines = re.findall(r"\[([^\[\]]+)\]", body) or body.strip().split("\n")
    rows = [re.findall(rf"(?<![\w.]){_NUMBER}", line) for line in lines]
    values = [tuple(map(float, row)) for row in rows]
    graph = Graph([], span=(match.start(), match.start() + len(match[0].rstrip())))
    if any(len(row) != len(rows) or min(row) < 0 for row in values) or _OTHER_KIND.search(text):
        return graph._replace(doubt="Its matrix is not plainly one of adjacency.")
    labels = re.findall(rf"(?m)^[ \t|]*({_LABEL})", body)
    header = re.findall(_LABEL, match["header"] or "")
    if labels and header and labels != header:
        return graph._replace(doubt="Its rows and its columns have different names.")
    rest = text[: match.start()] + text[match.end() :]
    names = labels or header or listed_nodes(rest) or _numbered(len(rows), rest)
    is_symmetric = values == list(zip(*values, strict=True))
    directed = stated_direction(text)
    if len(names) != len(rows) or (directed is False and not is_symmetric):
        return graph._replace(doubt="Its matrix does not fit what the question says of it.")
    directed = directed or not is_symmetric
    is_weighted = any(value not in (0, 1) for row in values for value in row)
    edges = [
        Edge(names[row], names[column], rows[row][column] if is_weighted else "")
        for row, cells in enumerate(values)
        for column, value in enumerate(cells)
        if value and (directed or row <= column)
    ]
    return graph._replace(edges=edges, nodes=names, directed=directed)


def _numbered(count: int, text: str) -> Sequence[str]:
    """From 0, unless the question counts from 1."""
    said = _FIRST_NUMBER.search(
        re.sub(r"(?i)\b(?:path|edge|route|way|distance)s? from [01]\b", "", text)
    )
    names_the_last = re.search(rf"(?i)\b(?:node|vertex|to|and) {count}\b", text)
    first = int(said[1] or said[2]) if said else int(bool(names_the_last))
    return [str(first + number) for number in range(count)]
