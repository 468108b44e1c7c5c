"""Graphs given as adjacency matrices."""

import re
from collections.abc import Iterator
from functools import partial

from chainofimages.drawers._finders import graphs
from chainofimages.drawers._finders.found import Found

_NUMBER = r"-?\d++(?:\.\d*+)?"
_ROW = rf"{_NUMBER}(?:[ \t,]++{_NUMBER})++"
_MATRIX = re.compile(
    rf"\[\s*+(?:\[\s*+{_ROW}\s*+\][\s,]*+){{2,}}+\]"
    rf"|(?m:^[ \t]*+(?:[A-Za-z]\w*+:?[ \t,|]++)?\[?{_ROW}\]?,?[ \t\r]*+(?:\n|\Z)){{2,}}+"
)
_FROM_ONE = re.compile(r"(?i)\b(?:from|at|numbered|nodes|vertices) 1\b(?! and)|1-(?:index|based)")
_HAS_ZERO = re.compile(r"(?i)\b(?:node|vertex|from) 0\b")


def find(text: str) -> Iterator[Found]:
    if not graphs.SPEAKS_OF_A_GRAPH.search(text):
        return
    named = bool(re.search("(?i)adjacen|matrix", text))
    first = int(bool(_FROM_ONE.search(text)) and not _HAS_ZERO.search(text))
    listed, said_directed = graphs.listed_nodes(text), graphs.says_directed(text)
    for match in _MATRIX.finditer(text):
        lines = re.findall(r"\[([^\[\]]+)\]", match[0]) or match[0].strip().split("\n")
        rows = [re.findall(rf"(?<![\w.]){_NUMBER}", line) for line in lines]
        if any(len(row) != len(rows) for row in rows):
            continue
        values = [tuple(map(float, row)) for row in rows]
        if not named and any(row[n] for n, row in enumerate(values)):
            continue  # three edges with weights, say
        labels = re.findall(r"(?m)^\s*([A-Za-z]\w*)", match[0])
        numbered = [str(n + first) for n in range(len(rows))]
        names = next(names for names in (labels, listed, numbered) if len(names) == len(rows))
        directed = said_directed or values != list(zip(*values, strict=True))
        weighted = any(value not in (0, 1) for row in values for value in row)
        edges = [
            graphs.Edge(names[a], names[b], rows[a][b] if weighted else "")
            for a, row in enumerate(values)
            for b, value in enumerate(row)
            if value and (directed or a <= b)
        ]
        span = match.start(), match.start() + len(match[0].rstrip())
        plan = partial(graphs.plan, names, edges, directed=directed)
        yield Found([span], f"a graph of {len(names)} nodes", plan)
