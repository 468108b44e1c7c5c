"""Generated data, written in each notation among other prose, is drawn exactly or not at all."""

import json
import random
import re

import pytest

from chainofimages.drawers._data.finders import find_all

NAMES = [
    list("0123456"),
    list("ABCDEFG"),
    ["Oslo", "Rome", "Lima", "Cairo", "Quito", "Perth", "Delhi"],
]
HARMLESS = [
    "Thanks for helping.",
    "This came up in 2019, on page 41.",
    "My tutor charges 35 an hour.",
    "Keep it short.",
]
CHANGES = [
    "There is no edge between {0} and {1}.",
    "Node {0} is also connected to node {1}.",
    "The edge from {0} to {1} was removed.",
    "{0} and {1} are joined too.",
    "All edges are then reversed.",
    "More edges: ({0}, {1}), ({1}, {2}).",
]


def neighbours(nodes, edges, directed):
    pairs = edges if directed else edges + [(b, a, w) for a, b, w in edges]
    return {node: [(b, w) for a, b, w in pairs if a == node] for node in nodes}


def tuples(nodes, edges, directed):
    return (
        "The edges are " + ", ".join(f"({', '.join(filter(None, edge))})" for edge in edges) + "."
    )


def arrows(nodes, edges, directed):
    return "The edges are:\n" + "\n".join(
        f"{a} {'->' if directed else '--'} {b}" + (f" ({w})" if w else "") for a, b, w in edges
    )


def lines(nodes, edges, directed):
    listed = neighbours(nodes, edges, directed).items()
    return "Its adjacency list:\n" + "\n".join(
        f"{a}: " + ", ".join(f"{b}({w})" if w else b for b, w in ends) for a, ends in listed
    )


def dictionary(nodes, edges, directed):
    listed = neighbours(nodes, edges, directed).items()
    given = {
        a: {b: int(w) for b, w in ends} if edges[0][2] else [b for b, _ in ends]
        for a, ends in listed
    }
    return f"Its adjacency list is {json.dumps(given)}."


def matrix(nodes, edges, directed):
    rows = [
        [int(dict(ends).get(b, 0) or b in dict(ends)) for b in nodes]
        for ends in neighbours(nodes, edges, directed).values()
    ]
    return f"Its nodes are {', '.join(nodes)}. Its adjacency matrix is {rows}."


def sentences(nodes, edges, directed):
    listed = neighbours(nodes, edges, directed).items()
    return "\n".join(
        f"Node {a} is connected to nodes "
        + ", ".join(f"{b} ({w})" if w else b for b, w in ends)
        + "."
        for a, ends in listed
        if ends
    )


def drawn(question):
    return [source for found in find_all(question) for source in found.plan.sources]


def graph_in(dot):
    edges = re.findall(r'"(.+?)" -[->] "(.+?)"(?: \[label="(.+?)")?', dot)
    return set(re.findall(r'(?m)^"([^"]+)"$', dot)), dot.startswith("digraph"), edges


def canonical(edges, directed):
    return sorted((a, b, w) if directed else (*sorted((a, b)), w) for a, b, w in edges)


@pytest.mark.parametrize("notation", [tuples, arrows, lines, dictionary, matrix, sentences])
def test_a_graph(notation):
    for seed in range(150):
        rng = random.Random(seed)
        nodes, directed, weighted = (
            rng.choice(NAMES)[: rng.randint(4, 7)],
            rng.random() < 0.5,
            rng.random() < 0.5,
        )
        pairs = [
            rng.sample([node, rng.choice(nodes[:place])], 2)
            for place, node in enumerate(nodes)
            if place
        ]
        pairs[:2] = [nodes[:2], nodes[1:3]]
        edges = [(a, b, str(rng.randint(2, 30)) if weighted else "") for a, b in pairs]
        stated = f"{rng.choice(HARMLESS)} Here is {'a directed' if directed else 'an undirected'} graph.\n{notation(nodes, edges, directed)}\n"
        asked = f"{rng.choice(HARMLESS)} Is there a path from {nodes[0]} to {nodes[-1]}?"
        sources = drawn(stated + asked)
        assert len(sources) == 1, stated + asked
        found = graph_in(sources[0].text)
        assert found[:2] == (set(nodes), directed) and canonical(found[2], directed) == canonical(
            edges, directed
        ), stated
        changed = f"{stated}{rng.choice(CHANGES).format(*rng.sample(nodes, 3))} {asked}"
        assert not drawn(changed), changed


@pytest.mark.parametrize(
    "question",
    [
        "A triangle has its corners at (0, 0), (4, 0) and (0, 3). How long is its longest edge?",
        "The network outage delayed orders 10-12 and 20-25. How many were late?",
        "The edges are (head, relation, tail) triples: (1, feeds, 2), (2, cools, 3). What does 2 cool?",
        "A complete graph is missing the edges (0, 1), (2, 3). Is it connected?",
        "The graph is New York -> Reno, Reno -> Oslo, Oslo -> Rome. Is there a cycle?",
        "Is there a cycle in the graph x -> a -> b, b -> c, c -> d?",
        "Is the undirected graph with the edge (3, 0) and the edges (0, 1), (1, 2)\nconnected?",
        "The edges are A-B (toll), B-C (free), C-D.",
        "In a graph, (i, j) means that j must come before i. The edges are (0, 1), (1, 2).",
        "The graph's incidence matrix is [[1, 0], [1, 1]]. Is it connected?",
        "Series: 3, 1, 4, 1, 5, 9, about ten, 6, 5, 3, 5, 8, 9. Any trend?",
        "Series: 2, 4, 8, 16, 32, ..., 4096. How many terms?",
        "Is f(x) = x^2 if x is even, and x otherwise, rising?",
        "day,rain\n1,2\n2,3\n3,4\n4,5,6\n5,1\nWettest?",
    ],
)
def test_what_has_another_reading_is_not_drawn(question):
    assert not drawn(question)


def rows_of(source):
    return json.loads(source.text)["data"]["values"]


@pytest.mark.parametrize("joint", [", ", ",", " ", "; ", "\n"])
def test_a_series(joint):
    for seed in range(60):
        rng = random.Random(seed)
        values = [
            round(rng.uniform(-500, 2000), rng.choice([None, 2])) for _ in range(rng.randint(8, 30))
        ]
        sources = drawn(
            f"{rng.choice(HARMLESS)}\nLevel: {joint.join(map(str, values))}\n{rng.choice(HARMLESS)} Any trend?"
        )
        assert [[row["Level"] for row in rows_of(source)] for source in sources] == [values], values


@pytest.mark.parametrize("line", ["{},{}", "{};{}", "{}\t{}", "| {} | {} |"])
def test_a_table(line):
    for seed in range(40):
        rng = random.Random(seed)
        rows = [
            {"town": town, "rain": rng.randint(1, 900)}
            for town in rng.sample(NAMES[2], rng.randint(3, 7))
        ]
        table = "\n".join(
            [line.format("town", "rain"), *(line.format(*row.values()) for row in rows)]
        )
        sources = drawn(
            f"{rng.choice(HARMLESS)}\n{table}\n{rng.choice(HARMLESS)} Which town has most rain?"
        )
        assert list(map(rows_of, sources)) == [rows], table
