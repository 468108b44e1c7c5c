"""Run the finders in turn. Each sees only the text that those before it left."""

from chainofimages.drawers._finders import (
    art,
    code,
    edges,
    formulas,
    matrices,
    notations,
    series,
    tables,
)
from chainofimages.drawers._finders.found import Found, masked

_FINDERS = (
    notations.shapes,
    notations.paths,
    notations.positions,
    matrices.find,
    tables.find,
    edges.find,
    art.grids_of_numbers,
    series.find,
    formulas.find,
    art.find,
)


def find_all(question: str) -> list[Found]:
    """In the question's order."""
    text, found = masked(question, code.spans(question)), list[Found]()
    for finder in _FINDERS:
        new = list(finder(text))
        found += new
        text = masked(text, [span for each in new for span in each.spans])
    return sorted(found, key=lambda each: each.spans[0])
