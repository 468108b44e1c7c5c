"""Let a chart's filters compare dates as models write them: as ISO text."""

import json
import re
from typing import Any

from chainofimages._tables.dates import ISO_DATE

_COMPARED = re.compile(
    rf"""(datum(?:\.\w++|\[["'][^"']++["']\]))\s*+([<>]=?|[=!]==?)\s*+["']({ISO_DATE.pattern})["']"""
)
_SIGNS = {"equal": "==", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}


def with_dates(test: Any) -> Any:
    """Vega-Lite would compare a parsed date with that text, and keep no row."""
    if isinstance(test, list):
        return list(map(with_dates, test))
    if isinstance(test, str):
        return _COMPARED.sub(lambda match: _compared(*match.groups()[:3]), test)
    if not isinstance(test, dict) or "timeUnit" in test:
        return test
    bounds = [(sign, test[key]) for key, sign in _SIGNS.items() if key in test]
    bounds += [pair for pair in zip((">=", "<="), test.get("range", ()), strict=False) if pair[1]]
    if bounds and all(isinstance(v, str) and ISO_DATE.fullmatch(v) for _, v in bounds):
        cell = f"datum[{json.dumps(test.get('field'))}]"
        return " && ".join(_compared(cell, *bound) for bound in bounds)
    return {k: with_dates(v) if k in ("and", "or", "not") else v for k, v in test.items()}


def _compared(cell: str, sign: str, date: str) -> str:
    moment = date if len(date) > 10 else f"{date}T00:00:00"  # in local time, as the rows are
    return f"toNumber(toDate({cell})) {sign} toNumber(toDate('{moment}'))"
