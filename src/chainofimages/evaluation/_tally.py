"""The sums over a results file, and the proportions and paired differences that they give."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from chainofimages._runtime.extras import needs

COSTS = ("pictures", "tokens", "input_tokens", "calls", "seconds")
MOST_MESSAGES = 50  # different errors, and different warnings
_MISSING, _RIGHT, _WRONG = 0, 1, 2
_CHOICE = re.compile(r"(?m)^\(([A-Z])\) (.*)$")


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A share, or a difference of shares, with its 95% interval and its sample size."""

    value: float
    low: float
    high: float
    n: int
    p: float | None = None
    """For a difference: the p-value of McNemar's exact test."""

    def __str__(self) -> str:
        sign = "" if self.p is None else "+"
        value, low, high = (
            f"{100 * share:{sign}.1f}" for share in (self.value, self.low, self.high)
        )
        return f"{value} [{low}, {high}]"


def require_statistics() -> None:
    with needs("eval"):
        import scipy.stats  # noqa: F401


def proportion(right: int, total: int) -> Estimate:
    """With Wilson's interval."""
    require_statistics()
    from scipy.stats import binomtest

    low, high = binomtest(right, total).proportion_ci(method="wilson")
    return Estimate(value=right / total, low=float(low), high=float(high), n=total)


def paired_difference(gained: int, lost: int, total: int) -> Estimate:
    """With Bonett and Price's interval, which stays sound when few pairs disagree."""
    require_statistics()
    from scipy.stats import binomtest, norm

    up, down = (gained + 1) / (total + 2), (lost + 1) / (total + 2)
    low, high = norm.interval(
        0.95, up - down, math.sqrt((up + down - (up - down) ** 2) / (total + 2))
    )
    value = (gained - lost) / total
    p = float(binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0
    return Estimate(value=value, low=max(float(low), -1), high=min(float(high), 1), n=total, p=p)


class Tally:
    def __init__(self, rows: Iterable[dict[str, Any]], arms: Iterable[str], count: int) -> None:
        self._marks = {arm: bytearray(count) for arm in arms}
        self._sums: dict[tuple[str, str | None], Counter[str]] = defaultdict(Counter)
        self._first_of_group: dict[str, int] = {}
        self._right_replies = Counter[str]()
        self._questions = 0
        self.to_retry: set[tuple[str, int]] = set()
        self.drawings = Counter[tuple[bool, bool]]()  # (right drawing, right answer)
        self.measures: dict[str, None] = {}
        self.errors, self.warnings = Counter[str](), Counter[str]()
        for row in rows:
            self._add(row)
        self.arms = tuple(arm for arm, marks in self._marks.items() if any(marks))
        self.groups = tuple(sorted(self._first_of_group, key=self._first_of_group.__getitem__))
        self.missing = sum(marks.count(_MISSING) for marks in self._marks.values())

    def _add(self, row: dict[str, Any]) -> None:
        arm, group, number = row["arm"], row["group"], row["number"]
        if all(marks[number] == _MISSING for marks in self._marks.values()):
            self._right_replies.update(_right_replies(row))
            self._questions += 1
        self._marks[arm][number] = _RIGHT if row["right"] else _WRONG
        self._first_of_group[group] = min(self._first_of_group.get(group, number), number)
        self.measures |= dict.fromkeys(row["measures"])
        if row["drawn_right"] is not None:
            self.drawings[row["drawn_right"], row["right"]] += 1
        if row["retry"]:
            self.to_retry.add((arm, number))
        figures = {name: math.nan if row[name] is None else row[name] for name in COSTS}
        figures |= {"n": 1, "right": int(row["right"]), "errors": 1 if row["error"] else 0}
        for level in (None, group):
            self._sums[arm, level].update(figures | row["measures"])
        _count(self.warnings, (re.sub(r"^Step \d+: ", "", warning) for warning in row["warnings"]))
        _count(self.errors, filter(None, [row["error"]]))

    def has(self, arm: str, group: str | None = None) -> bool:
        return (arm, group) in self._sums

    def totals(self, arm: str, group: str | None = None) -> Counter[str]:
        if not self.has(arm, group):
            raise KeyError(f"There are no results for arm {arm!r} and group {group!r}.")
        return self._sums[arm, group]

    def accuracy(self, arm: str, group: str | None = None) -> Estimate:
        totals = self.totals(arm, group)
        return proportion(totals["right"], totals["n"])

    def difference(self, arm: str, other: str, *, settled: bool = False) -> Estimate | None:
        """On the questions that both have run. With `settled`, less those to be tried again."""
        if not (self.has(arm) and self.has(other)):
            return None
        pairs = Counter(
            marks
            for number, marks in enumerate(zip(self._marks[arm], self._marks[other], strict=True))
            if _MISSING not in marks
            and not (settled and {(arm, number), (other, number)} & self.to_retry)
        )
        if not pairs:
            return None
        return paired_difference(pairs[_RIGHT, _WRONG], pairs[_WRONG, _RIGHT], pairs.total())

    def commonest_answer(self) -> tuple[str, Estimate] | None:
        """The one reply that would be right most often, and its score."""
        if not self._right_replies:
            return None
        # Results arrive in any order, so a tie goes to the first in the alphabet.
        answer = max(sorted(self._right_replies), key=self._right_replies.__getitem__)
        return answer, proportion(self._right_replies[answer], self._questions)


def _right_replies(row: dict[str, Any]) -> frozenset[str]:
    """With choices, a letter is as right as its text."""
    letters = (
        f"({letter})"
        for letter, text in _CHOICE.findall(row["question"])
        if text in row["expected"]
    )
    return frozenset([*map(str.casefold, row["expected"]), *letters])


def _count(counts: Counter[str], messages: Iterable[str]) -> None:
    for message in messages:
        if message in counts or len(counts) < MOST_MESSAGES:
            counts[message] += 1
