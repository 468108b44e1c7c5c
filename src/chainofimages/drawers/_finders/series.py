"""Runs of numbers."""

import re
from collections.abc import Iterator
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._inputs.cells import read_column
from chainofimages.drawers._finders.charts import charts
from chainofimages.drawers._finders.found import Found, Plan, is_ink, label_before

_LEAST, _LEAST_IN_PROSE = 5, 8
_DIGITS = r"(?:\d++(?:[.,]\d++)*+|\.\d++)(?:[eE][-+]?\d++)?(?:\.(?=[\s,]++[-\d]|\]))?"
_NUMBER = rf"(?:[-+−–]?[$€£]?{_DIGITS}%?|(?i:nan|null|none|n/?a))(?![\w/:(-])"
_RUN = re.compile(
    rf"(?<![\w.,/:-]){_NUMBER}(?:(?:[ \t]*+[,;|]?[ \t]*+\r?\n?[ \t]*+|,? and ){_NUMBER})*+"
)
_PAIRS = re.compile(r"(?:[(\[] ?-?[\d.]++ ?, ?-?[\d.]++ ?[)\]][,;\s]*+(?:and )?){5,}+")


def find(text: str) -> Iterator[Found]:
    runs = [match for match in _RUN.finditer(text) if _is_series(text, match)]

    def plan() -> Plan:
        columns: dict[str, list[Any]] = {}
        for number, match in enumerate(runs, 1):
            name = label_before(text, match.start()) or (
                "value" if len(runs) == 1 else f"series {number}"
            )
            name += f" ({number})" * (name in columns or name == "index")
            columns[name] = read_column(name, _cells(match[0]), "," if ";" in match[0] else ".")
            if any(isinstance(cell, str) for cell in columns[name]):
                raise ChainOfImagesError(
                    f"The numbers of {name!r} are not all written the same way."
                )
        longest = max(map(len, columns.values()))
        table = {name: cells + [None] * (longest - len(cells)) for name, cells in columns.items()}
        return charts(table, x="index")

    if runs:
        counts = sorted({len(_cells(match[0])) for match in runs})
        what = f"{counts[0]:,} numbers" if len(counts) == 1 else "numbers"
        yield Found([match.span() for match in runs], what, plan)
    if re.search(r"(?i)\b(?:points|pairs|scatter)\b", text) and not re.search(
        "(?i)polygon|vertices|corners", text
    ):
        for match in _PAIRS.finditer(text):
            yield Found([match.span()], "points", lambda pairs=match[0]: _scatter(pairs))  # type: ignore[misc]


def _is_series(text: str, run: re.Match[str]) -> bool:
    if len(run[0]) < 2 * _LEAST - 1 or is_ink(run[0]):
        return False
    cells, set_apart = (
        _cells(run[0]),
        re.search(r"(?:^|[:=\[\n])\s*$", text[max(run.start() - 9, 0) : run.start()]),
    )
    counts_off = cells in ([str(n + first) for n in range(len(cells))] for first in (0, 1))
    return len(cells) >= (_LEAST if set_apart else _LEAST_IN_PROSE) and not counts_off


def _scatter(pairs: str) -> Plan:
    cells = read_column("points", re.findall(r"-?[\d.]+", pairs), ".")
    return charts({"x": cells[::2], "y": cells[1::2]})


def _cells(run: str) -> list[str]:
    """A comma parts numbers unless something else does, as in `1,200; 1,350` or `1,5 2,5`."""
    cells = [cell.strip(",") for cell in re.split(r"[\s;|]+", run.replace(" and ", " "))]
    cells = list(filter(None, cells))
    if len(cells) == 1 or any(
        re.search(r"\.\d*,|,\d{1,2},|,\d{4}", cell) and not re.fullmatch(r"-?[\d.]+,\d+", cell)
        for cell in cells
    ):
        return list(filter(None, ",".join(cells).split(",")))
    return cells
