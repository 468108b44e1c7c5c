"""The results file, in JSON Lines: its settings, one row a result, and the sums over those rows."""

import hashlib
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chainofimages import ChainOfImages, ChainOfImagesError
from chainofimages._core.storage.files import atomic_write, check_settings, check_stamp, stamp
from chainofimages._core.storage.migration import comparable_settings, current_result
from chainofimages._runtime.extras import needs
from chainofimages._runtime.identity import identity, is_known
from chainofimages.evaluation._arms import vlm_of
from chainofimages.evaluation._questions.cells import fingerprint
from chainofimages.evaluation._questions.coieval import ModelJudge
from chainofimages.evaluation._task import Question, Task

# Raise one when a text of ours changes that no repr shows: the lines that teach the sketchpad's
# operations, or how a question's images and tables are introduced and shown.
_PROMPTED_WORDING, _ATTACHED_WORDING = 5, 6
VERSION = 4
FILE = "results.jsonl"
COLUMNS = (
    "number",
    "arm",
    "group",
    "question",
    "expected",
    "answer",
    "right",
    "error",
    "pictures",
    "tokens",
    "seconds",
    "id",
    "input_tokens",
    "calls",
    "warnings",
    "drawn_right",
)
COSTS = ("pictures", "tokens", "input_tokens", "calls", "seconds")
MOST_MESSAGES = 50  # different errors, and different warnings
_MISSING, _RIGHT, _WRONG = 0, 1, 2
_CHOICE = re.compile(r"(?m)^\(([A-Z])\) (.*)$")


def settings_of(
    system: ChainOfImages, baseline: ChainOfImages | None, task: Task, questions: Sequence[Question]
) -> dict[str, Any]:
    digest = hashlib.sha256()
    tables = dict[Path, str]()
    for question in questions:
        whole = [question.prompt, question.answers, question.group, *fingerprint(question, tables)]
        whole += filter(None, [question.transcript])
        digest.update(json.dumps(whole).encode())
    drawers = [*system.drawers, *(baseline.drawers if baseline else ())]
    is_prompted = any(vlm_of(drawer) is not None for drawer in drawers)
    wording = _PROMPTED_WORDING if is_prompted else None
    if any(question.images or question.data for question in questions):
        wording = _ATTACHED_WORDING
    return {
        "task": task.name,
        "system": identity(system),
        "baseline": baseline and identity(baseline),
        "judge": identity(task.scorer.vlm) if isinstance(task.scorer, ModelJudge) else None,
        "scorer": identity(task.scorer),
        "measure": task.measure and identity(task.measure),
        "wording": wording,
        "count": len(questions),
        "questions": digest.hexdigest(),
    }


def check_known(systems: Mapping[str, ChainOfImages | None], task: Task, folder: Path) -> None:
    """Refuse to reuse results, where a change to what made them could not be seen."""
    parts = {**systems, "scorer": task.scorer, "measure": task.measure}
    for role, part in parts.items():
        if not is_known(part):
            raise ChainOfImagesError(
                f"Cannot resume {folder}: the {role} has a part that does not show its settings, "
                f"so it may have changed: {identity(part):.400}. Use another folder. To be able to "
                "resume, pass name= or --name from the first run on, or give that part a repr."
            )


def chain_path(folder: Path, row: dict[str, Any]) -> Path:
    return folder / "chains" / f"{row['arm']}-{row['number']}.chain"


def open_run(folder: Path, settings: dict[str, Any], skipped: dict[str, str]) -> None:
    """Start a run, or check that the one in `folder` is the same and drop its half-written row."""
    path = folder / FILE
    if not path.exists():
        if theirs := sorted(folder.glob("chains/*-*.chain")):
            raise ChainOfImagesError(f"The run could replace {theirs[0]}. Choose another folder.")
        header = stamp("results", VERSION) | {"settings": settings, "skipped": skipped}
        with atomic_write(path) as file:
            file.write(json.dumps(header).encode() + b"\n")
    header = read_header(folder)
    stored = header["settings"]
    check_settings(stored, comparable_settings(settings, stored, header["version"]), path)
    with path.open("rb+") as file:
        file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))


def _lines(folder: Path) -> Iterator[Any]:
    path = folder / FILE
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    if line.endswith(b"\n"):
                        yield json.loads(line)
                except ValueError as error:
                    raise ChainOfImagesError(f"{path} is damaged at line {number}.") from error
    except OSError as error:
        raise ChainOfImagesError(f"Cannot open {path}: {error.strerror}.") from error


def read_header(folder: Path) -> dict[str, Any]:
    header: dict[str, Any] = next(_lines(folder), {})
    check_stamp(header, "results", VERSION, folder / FILE)
    return header


def read_rows(folder: Path) -> Iterator[dict[str, Any]]:
    """Each result once, even if two runs at the same time both wrote it.

    A row marked `retry` records a failure that was not the model's, and a later row replaces it.
    """
    settings = read_header(folder)["settings"]
    seen = {arm: bytearray(settings["count"]) for arm in settings["arms"]}
    unserved: dict[tuple[str, int], dict[str, Any]] = {}
    lines = _lines(folder)
    next(lines)
    for number, row in enumerate(lines, 2):
        try:
            repeated = seen[row["arm"]][row["number"]]
            row = current_result(row)
            row = {name: row[name] for name in (*COLUMNS, "measures", "chain", "retry")}
        except (KeyError, IndexError, TypeError) as error:
            raise ChainOfImagesError(f"{folder / FILE} is damaged at line {number}.") from error
        if repeated:
            continue
        unserved[row["arm"], row["number"]] = row
        if not row["retry"]:
            seen[row["arm"]][row["number"]] = True
            yield unserved.pop((row["arm"], row["number"]))
    yield from unserved.values()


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
