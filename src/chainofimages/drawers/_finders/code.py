"""Source code is full of symbols and lists of numbers, and is still not data to draw."""

import re
from collections.abc import Iterator

from chainofimages.drawers._finders.found import Span

_FENCE = re.compile(r"(?ms)^[ \t]*+```[ \t]*+([\w+#.-]*+)[^\n]*+\n.*?(?:^[ \t]*+```|\Z)")
_DATA_TAGS = frozenset(
    "text txt plain plaintext ascii art csv tsv markdown md json geojson wkt fen svg xml math latex grid".split()  # noqa: SIM905
)
_CODE = re.compile(
    r"""(?x)^\s*+(?:
    (?:async\ )?def\ \w+\( | class\ \w+[:(\s].*+(?<=[:{]) | import\ [\w.{*"]+ | from\ [\w.]+\ import\ | \#\s*include
    | return\b(?!.*\w\ \w+\ \w+\ \w).* | (?:if|elif|while|for|with|except|switch)\b.*+(?<=[:{])$(?<![a-z]{3}\ [a-z]{3}:)
    | (?:else|try|finally)\s*[:{] | (?:const|let|var|int|float|double|fn|func|function|public|static|void)\ .*[=({]
    | (?:SELECT|FROM|WHERE|INSERT|UPDATE|CREATE|JOIN|GROUP\ BY|ORDER\ BY)\ | [A-Za-z_][\w.]+\(.*\);?\s*$
    | [A-Za-z_][\w.\[\]]*+\ ?[-+*/:]?=\ ?.*(?:;|[A-Za-z_]\w\.\w+\(.*)\s*$ | [A-Za-z_][\w.\[\]]*+\ [-+*/]=\ \w
    | (?:'[\w@=.-]++'|"[\w@=.-]++")(?::\ ++[\w'".-]++)?,$
    | File\ ".+",\ line\ \d | Traceback\ \( | at\ [\w.$<>]+\ ?\(.*\)$ | \$\ [a-z] | >>>\ \w | </?[a-z]\w++(?<!svg)(?<!path)[\ >].*>$
    )"""
)
_NEUTRAL = re.compile(r"\s*+(?:[\])}]++[;,]?\s*+$|[A-Za-z_][\w.\[\]]*+ ?= ?|//|#)|\s++\S")


def spans(text: str) -> Iterator[Span]:
    for fence in _FENCE.finditer(text):
        if fence[1] and fence[1].lower() not in _DATA_TAGS:
            yield fence.span()
    # Outside such fences: each run of lines that could all be code, if enough of them surely are.
    start = position = sure = count = 0
    for line in [*text.split("\n"), "."]:
        is_code = bool(_CODE.match(line[:300].rstrip()))
        if is_code or _NEUTRAL.match(line) or not line.strip():
            sure, count = sure + is_code, count + bool(line.strip())
        else:
            if sure and (sure > 1 or count > 1) and sure * 6 >= count:
                yield start, position
            start, sure, count = position + len(line) + 1, 0, 0
        position += len(line) + 1
