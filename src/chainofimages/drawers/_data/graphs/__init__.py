"""Graphs that a question states in one notation, and changes nowhere else."""

from collections.abc import Iterator

from chainofimages.drawers._data.found import FigurePlan, Found
from chainofimages.drawers._data.graphs import adjacency, edge_lists, matrices
from chainofimages.drawers._data.graphs.context import checked
from chainofimages.drawers._data.graphs.graph import UnclearError, to_dot

_NOTATIONS = (matrices.find, adjacency.find, edge_lists.find)


def find(text: str) -> Iterator[Found]:
    for notation in _NOTATIONS:
        if not (blocks := notation(text)):
            continue
        try:
            if len(blocks) > 1:
                raise UnclearError("Its edges are in several places.")
            plan = FigurePlan([to_dot(checked(blocks[0], text))])
        except UnclearError as error:
            plan = FigurePlan(refusal=str(error))
        yield Found([block.span for block in blocks], "a graph", plan)
        return
