"""Run the finders in turn. Each sees only text that is no code, and that those before it left."""

import re
from collections.abc import Iterator
from itertools import islice

from chainofimages._core.text import fences_in
from chainofimages.drawers._data.finders import art, graphs, notations, tables
from chainofimages.drawers._data.found import Found, Span, masked

_DATA_TAG = re.compile(
    r"|te?xt|plain(?:text)?|ascii|art|grid|[ct]sv|markdown|md|(?:geo)?json|wkt|fen|svg|xml|math|latex"
)
_NAME = r"[A-Za-z_][\w.\[\]]*+"
_NEUTRAL = re.compile(r"\s*+(?:[\])}]++[;,]?\s*+$|[A-Za-z_][\w.\[\]]*+ ?= ?|//|#)|\s++\S")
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

_STATEMENTS = (
    r"(?:async )?def \w+\(|class \w+[:(\s].*+(?<=[:{])",
    r"""import [\w.{*"]+|from [\w.]+ import |#\s*include""",
    r"return\b(?!.*\w \w+ \w+ \w)|(?:else|try|finally)\s*[:{]",
    r"(?:if|elif|while|for|with|except|switch)\b.*+(?<=[:{])(?<![a-z]{3} [a-z]{3}:)",
    r"(?:const|let|var|int|float|double|fn|func|function|public|static|void) .*[=({]",
    r"(?:SELECT|FROM|WHERE|INSERT|UPDATE|CREATE|JOIN|GROUP BY|ORDER BY) ",
    r"[A-Za-z_][\w.]+\(.*\);?$",  # a call
    rf"{_NAME} ?[-+*/:]?= ?.*(?:;|[A-Za-z_]\w\.\w+\(.*)$|{_NAME} [-+*/]= \w",  # an assignment
    r"""(?:'[\w@=.-]++'|"[\w@=.-]++")(?:: ++[\w'".-]++)?,$""",  # an entry of a literal
    r'File ".+", line \d|Traceback \(|at [\w.$<>]+ ?\(.*\)$',
    r"\$ [a-z]|>>> \w",  # a prompt
    r"</?[a-z]\w++(?<!svg)(?<!path)[ >].*>$",  # HTML
)
_CODE = re.compile(rf"\s*+(?:{'|'.join(_STATEMENTS)})")


def spans(text: str) -> Iterator[Span]:
    yield from (match.span() for match in _TYPESET.finditer(text))
    for fence in fences_in(text):
        if not _DATA_TAG.fullmatch(fence.tag):
            yield fence.start, fence.end
    # Outside such fences: each run of lines that could all be code, if enough of them surely are.
    start = position = sure = count = 0
    for line in [*text.split("\n"), "."]:
        is_code = bool(_CODE.match(line[:300].rstrip()))
        if is_code or _NEUTRAL.match(line) or not line.strip():
            sure += is_code
            count += bool(line.strip())
        else:
            if sure and (sure > 1 or count > 1) and sure * 6 >= count:
                yield start, position
            start = position + len(line) + 1
            sure = 0
            count = 0
        position += len(line) + 1


def find_all(question: str) -> list[Found]:
    """In the question's order. Each finder stops once it has more than can be drawn."""
    text = masked(question, spans(question))
    found = list[Found]()
    for finder in _FINDERS:
        new = list(islice(finder(text), MOST_FINDS + 1))
        found += new
        if len(new) > MOST_FINDS:  # The rest of that data is not for the other finders.
            break
        text = masked(text, [span for each in new for span in each.spans])
    return sorted(found, key=lambda each: each.spans[0])
