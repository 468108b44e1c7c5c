"""Runs of numbers."""

import re
from collections.abc import Iterator
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._tables.columns import kind, read_column
from chainofimages.drawers._data.charts.chart_choice import plan_for_series
from chainofimages.drawers._data.found import FigurePlan, Found, is_ink, label_before

_LEAST, _LEAST_IN_PROSE = 5, 8
_DIGITS = r"(?:\d++(?:[.,]\d++)*+|\.\d++)(?:[eE][-+]?\d++)?(?:\.(?=[\s,]++[-\d]|\]))?"
_NUMBER = rf"(?:[-+−–]?[$€£]?{_DIGITS}%?|(?i:nan|null|none|n/?a))(?![\w/:(-])"
_RUN = re.compile(
    rf"(?<![\w.,/:-]){_NUMBER}(?:(?:[ \t]*+[,;|]?[ \t]*+\r?\n?[ \t]*+|,? and ){_NUMBER})*+"
)
# An item that is no number, or an ellipsis, with more of the list beyond it.
_BROKEN_AFTER = re.compile(
    r"[ \t]*+[,;]?[ \t]*+(?:\.\.\.|…|(?:\S{1,12}?[ \t]?\S{0,12}?)[,;][ \t]*+[-+]?\d)"
)
_BROKEN_BEFORE = re.compile(
    r"(?:\.\.\.|…|\d[^\s,;]{0,12}[,;] ?[^\s,;]{0,12} ?[^\s,;]{0,12})[,;][ \t]*+\Z"
)
_MOST_SERIES = 24


def find(text: str) -> Iterator[Found]:
    if runs := [match for match in _RUN.finditer(text) if _is_series(text, match)]:
        counts = {len(_cells(match[0])) for match in runs}
        what = f"{min(counts):,} numbers" if len(counts) == 1 else "numbers"
        try:
            plan = plan_for_series(_table(runs, text))
        except ChainOfImagesError as error:
            plan = FigurePlan(refusal=str(error))
        yield Found([match.span() for match in runs], what, plan)


def _table(runs: list[re.Match[str]], text: str) -> dict[str, list[Any]]:
    if len(runs) > _MOST_SERIES:
        raise ChainOfImagesError(f"There are more than {_MOST_SERIES} runs of them.")
    columns: dict[str, list[Any]] = {}
    for number, run in enumerate(runs, 1):
        before = text[max(run.start() - 50, 0) : run.start()]
        if _BROKEN_AFTER.match(text, run.end()) or _BROKEN_BEFORE.search(before):
            raise ChainOfImagesError("Their list holds something that is no number.")
        unnamed = "value" if len(runs) == 1 else f"series {number}"
        name = label_before(text, run.start()) or unnamed
        if name in columns or name == "index":
            name += f" ({number})"
        columns[name] = read_column(_cells(run[0]), "," if ";" in run[0] else ".").cells
        if kind(columns[name]) != "number":
            raise ChainOfImagesError(f"The numbers of {name!r} are not all written the same way.")
    longest = max(map(len, columns.values()))
    return {name: cells + [None] * (longest - len(cells)) for name, cells in columns.items()}


def _is_series(text: str, run: re.Match[str]) -> bool:
    if len(run[0]) < 2 * _LEAST - 1 or is_ink(run[0]):
        return False
    cells = _cells(run[0])
    set_apart = re.search(r"(?:^|[:=\[\n])\s*$", text[max(run.start() - 9, 0) : run.start()])
    counts_off = cells in ([str(n + first) for n in range(len(cells))] for first in (0, 1))
    return len(cells) >= (_LEAST if set_apart else _LEAST_IN_PROSE) and not counts_off


def _cells(run: str) -> list[str]:
    """A comma parts numbers unless something else does, as in `1,200; 1,350` or `1,5 2,5`."""
    cells = [cell.strip(",") for cell in re.split(r"[\s;|]+", run.replace(" and ", " "))]
    cells = list(filter(None, cells))
    if len(cells) == 1 or any(map(_holds_several, cells)):
        return list(filter(None, ",".join(cells).split(",")))
    return cells


def _holds_several(cell: str) -> bool:
    """Whether it has a comma that can be neither a decimal mark nor one between thousands."""
    is_one_decimal = re.fullmatch(r"-?[\d.]+,\d+", cell)
    return bool(re.search(r"\.\d*,|,\d{1,2},|,\d{4}", cell)) and not is_one_decimal
