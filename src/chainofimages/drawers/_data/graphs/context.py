"""What the rest of a question says of its graph: the nodes, the direction, or something unknown."""

import re
from collections.abc import Sequence

from chainofimages.drawers._data.found import CHOICE, TAKEN
from chainofimages.drawers._data.graphs.blocks import lead_in
from chainofimages.drawers._data.graphs.graph import (
    ABOUT_GRAPHS,
    MAX_NODES,
    Graph,
    UnclearError,
    stated_direction,
)

# An edge that is written only to explain the notation.
LEGEND = re.compile(
    r"\(?\b(?P<first>i|u|x|from|source|src|node1|start)(?:, ?| ?-+> ?)(?P<second>j|v|y|to|target"
    r"|dst|node2|end)"
    r"(?:(?:, ?\w++)?\)|(?= (?:means|denotes|is)))"
)
_OTHER_LEGEND = re.compile(r"\((?:[a-z]\w*+, ?){1,3}[a-z]\w*+\)")
_NAME = r"""["']?\w{1,30}+["']?"""
_LISTED = re.compile(
    r"(?:\b(?i:nodes|vertices)(?: are)?(?: labell?ed| named| called)?|\bamong(?: nodes)?"
    r"|\bV(?= ?=)) ?[:=]? ?[\[{(]?"
    rf"((?:{_NAME}, ?)++(?:and )?{_NAME}(?: and (?!the |edges ){_NAME})?)[\]}})]?"
)
_RANGE = re.compile(
    r"\b(?i:nodes|vertices)\b(?:(?!edges|:)[^.\n]){0,30}?:? \W?(\d{1,9}|[A-Z]) ?(?:to|through|\.\.+"
    r"|…|-|–) ?(\d{1,9}|[A-Z])\b"
)
_COUNT = re.compile(r"(?i)\b(\d{1,9}) (?:nodes|vertices)\b")
_NUMBERING = re.compile(
    r"(?i)\b(?:counted|numbered|indexed|starting) (?:from|at) [01]\b|\b\d+ edges\b"
)
_NODE_WEIGHTS = re.compile(r"(?i)\bweights\b[^.\d]{0,60}?(?:[(\[]\w++, ?[\d.]++[)\]][, ]*+)++")
_MENTIONED = re.compile(r"\b(?i:node|vertex) (\d{1,9}|[A-Z]\d{0,3})\b")

_SENTENCE = re.compile(rf"(?:[^.?!\n{TAKEN}]|\.(?=\w))++[.?!]?")
_ASKS = re.compile(
    r"(?i)\?$|^\W*(?:Q: ?)?(?:say|find|give|determine|list|compute|calculate|count|tell|name|show"
    r"|answer|reply)\b"
)
_STATES_TOO = re.compile(r"(?i)\b(?:given|suppos\w+|assum\w+|also|additional\w*|plus)\b")
_CHANGES = re.compile(
    r"(?i)\b(?:no|not|none|never|except|without|missing|absent|forbidden|remov\w+|delet\w+|blocked|closed|broken"
    r"|revers\w+|complement\w*|complete|also|add(?:ed|itional\w*)|every (?:other )?(?:node|pair)"
    r"|all (?:other|pairs))\b|n't\b"
)
_HAS_A_DIRECTION = re.compile(
    r"(?i)\b(?:depend\w+|prerequisites?|parents?|follows|precedes|before)\b"
)
_ARTICLE = re.compile(r"(?:^A|\b[aI])(?= (?!is |and |to |are |has |or |was |conn|link)[a-z])")


def checked(graph: Graph, text: str) -> Graph:
    """The graph with all its nodes and its direction, if no other sentence may change it."""
    if graph.doubt:
        raise UnclearError(graph.doubt)
    start, end = graph.span
    rest = CHOICE.sub("", text[:start] + TAKEN + text[end:])
    if change := _CHANGES.search(lead_in(text, start)):
        raise UnclearError(f"Its edges come after the word {change[0]!r}.")
    graph = graph._replace(nodes=_all_nodes(graph, rest), directed=_is_directed(graph, rest))
    for known in (_LISTED, _RANGE, _COUNT, _NUMBERING, _NODE_WEIGHTS):
        rest = known.sub("", rest, count=1)
    names = re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, graph.names))})(?!\w|\.\d)")
    for sentence in map(str.strip, _SENTENCE.findall(rest)):
        if _may_change_it(sentence, len(names.findall(_ARTICLE.sub("", sentence)))):
            raise UnclearError(f"The words {sentence!r:.60} may change it.")
    if graph.directed:
        return graph
    once = {(frozenset(edge[:2]), edge.label): edge for edge in reversed(graph.edges)}
    return graph._replace(edges=list(reversed(once.values())))


def _may_change_it(sentence: str, nodes_named: int) -> bool:
    if _ASKS.search(sentence):
        return nodes_named > 0 and bool(_STATES_TOO.search(sentence))
    if ABOUT_GRAPHS.search(sentence):
        return nodes_named > 0 or bool(_CHANGES.search(sentence))
    return nodes_named > 1 or (nodes_named > 0 and bool(_CHANGES.search(sentence)))


def _is_directed(graph: Graph, rest: str) -> bool:
    stated = stated_direction(rest)
    legend = LEGEND.search(rest)
    if graph.directed is None and _OTHER_LEGEND.search(LEGEND.sub("", rest)):
        raise UnclearError("Its tuples have a meaning of their own.")
    if legend:
        meaning = re.split(r"[.\n]", rest[legend.end() :])[0]
        first, second = map(re.escape, legend.group("first", "second"))
        if re.match(rf"(?:(?!\b{first}\b).)*\b{second}\b", meaning):
            raise UnclearError("Its edges may be written from their ends.")
        if stated is None and re.search(rf"\bfrom (?:node )?{first} to\b", meaning):
            stated = True
    hints_at_one = _HAS_A_DIRECTION.search(rest) or "directed" in rest
    if hints_at_one and stated is None and graph.directed is None:
        raise UnclearError("It is not clear whether its edges have a direction.")
    if None not in (stated, graph.directed) and stated != graph.directed:
        raise UnclearError("Its notation and its words differ on whether it is directed.")
    return bool(stated or graph.directed)


def listed_nodes(text: str) -> list[str]:
    """As in "nodes A, B and C", or "nodes 0 to 7", in a sentence that asks nothing."""
    statements = " ".join(s for s in map(str.strip, _SENTENCE.findall(text)) if not _ASKS.search(s))
    if listed := _LISTED.search(statements):
        return [name for name in re.findall(r"\w+", listed[1]) if name != "and"]
    if not (span := _RANGE.search(text)):
        return []
    if (span[1] + span[2]).isdigit():
        return [str(number) for number in range(int(span[1]), int(span[2]) + 1)[: MAX_NODES + 1]]
    return [chr(code) for code in range(ord(span[1][0]), ord(span[2][0]) + 1)]


def _all_nodes(graph: Graph, rest: str) -> Sequence[str]:
    """With those that have no edge, which the question lists, counts or asks about."""
    names = graph.names
    stated = listed_nodes(rest) or _counted_nodes(names, rest)
    asked = _MENTIONED.findall(rest)
    if stated and not set(names) <= set(stated):
        raise UnclearError("Its edges join nodes that it does not list.")
    is_fixed = stated or graph.nodes
    for name in asked:
        is_of_another_kind = name.isdigit() != names[0].isdigit()
        if is_of_another_kind or (is_fixed and name not in (stated or names)):
            raise UnclearError("The question names a node that it does not have.")
    return stated or [*names, *asked]


def _counted_nodes(names: Sequence[str], rest: str) -> Sequence[str]:
    counted = _COUNT.search(rest)
    if not counted or int(counted[1]) == len(names):
        return []
    count = min(int(counted[1]), MAX_NODES + 1)
    if "0" in names or re.search(r"(?:from|at) 0\b", rest):
        return [str(number) for number in range(count)]
    if str(count) in names or re.search(r"(?:from|at) 1\b", rest):
        return [str(number) for number in range(1, count + 1)]
    raise UnclearError("It has nodes whose names are not known.")
