"""Run the finders in turn. Each sees only the text that those before it left."""

from itertools import islice

from chainofimages.drawers._data.finders import (
    art,
    code,
    formulas,
    graphs,
    notations,
    series,
    tables,
)
from chainofimages.drawers._data.found import Found, masked

MOST_FINDS = 12

_FINDERS = (
    notations.shapes,
    notations.paths,
    notations.positions,
    graphs.find,
    tables.find,
    art.grids_of_numbers,
    series.find,
    formulas.find,
    art.find,
)


def find_all(question: str) -> list[Found]:
    """In the question's order. Each finder stops once it has more than can be drawn."""
    text = masked(question, code.spans(question))
    found = list[Found]()
    for finder in _FINDERS:
        new = list(islice(finder(text), MOST_FINDS + 1))
        found += new
        if len(new) > MOST_FINDS:  # The rest of that data is not for the other finders.
            break
        text = masked(text, [span for each in new for span in each.spans])
    return sorted(found, key=lambda each: each.spans[0])
