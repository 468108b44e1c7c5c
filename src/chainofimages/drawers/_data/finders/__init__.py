"""Find the data in a question's text that `DataDrawer` draws. Code is passed over.

A model believes a picture. So a notation is drawn only if it has one reading, and all of it was
understood. Anything else stays text.
"""

import re
from collections.abc import Iterator
from itertools import islice

from chainofimages._core.text import fences_in
from chainofimages.drawers._data.finders import art, graphs, notations, tables
from chainofimages.drawers._data.found import Found, Span, masked

_DATA_TAG = re.compile(
    r"|te?xt|plain(?:text)?|ascii|art|grid|[ct]sv|markdown|md|(?:geo)?json|wkt|fen|svg|xml|math|latex"
)
_TYPESET = re.compile(  # LaTeX's environments, and Asymptote
    r"(?s)\\begin\{([a-zA-Z*]{1,20})\}.*?(?:\\end\{\1\}|\Z)|\[asy\].*?(?:\[/asy\]|\Z)"
)
MOST_FINDS = 12
_FINDERS = (
    notations.shapes,
    notations.paths,
    notations.positions,
    graphs.find,
    tables.find,
    art.grids_of_numbers,
    tables.find_series,
    notations.functions,
    art.find,
)

# Outside a fence, code runs from the first such line of a paragraph to the last.
_STATEMENTS = (
    r"(?:async )?def \w+\(|class \w+[:(]|import \w|from [\w.]+ import |#include|return\b|>>> ",
    r"(?:if|elif|else|while|for|try|with|except)\b.{0,300}[:{][ \r]*$(?<![a-z]{3} [a-z]{3}:)",
    r"(?:SELECT|FROM|WHERE|INSERT|UPDATE|CREATE) |</?(?!svg|path)[a-z]\w++[ >]",
    r"[A-Za-z_].{0,300}[\w)\]](?:;| \{)[ \r]*$|(?:[\w.]++ = )?[A-Za-z_][\w.]{2,}+\(.*\)[ \r]*$",
)
_CODE = re.compile(rf"(?m)^[ \t]*+(?:{'|'.join(_STATEMENTS)}).*")
_PARAGRAPH = re.compile(r"(?m)(?:^[ \t]*+\S.*+\n?)++")


def code_in(text: str) -> Iterator[Span]:
    yield from (match.span() for match in _TYPESET.finditer(text))
    for fence in fences_in(text):
        if not _DATA_TAG.fullmatch(fence.tag):
            yield fence.start, fence.end
    for paragraph in _PARAGRAPH.finditer(text):
        if lines := list(_CODE.finditer(text, *paragraph.span())):
            yield lines[0].start(), lines[-1].end()


def find_all(question: str) -> list[Found]:
    """In the question's order. Each finder stops once it has more than can be drawn."""
    text = masked(question, code_in(question))
    found = list[Found]()
    for finder in _FINDERS:
        new = list(islice(finder(text), MOST_FINDS + 1))
        found += new
        if len(new) > MOST_FINDS:  # The rest of that data is not for the other finders.
            break
        text = masked(text, [span for each in new for span in each.spans])
    return sorted(found, key=lambda each: each.spans[0])
