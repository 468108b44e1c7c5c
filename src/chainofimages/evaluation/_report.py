"""What a results file says: as figures, a table, a page and a spreadsheet."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from chainofimages._core.chain import Chain
from chainofimages._core.html import render
from chainofimages._core.stored import StrPath, atomic_write
from chainofimages.evaluation._arms import ARMS
from chainofimages.evaluation._paper import PAPER
from chainofimages.evaluation._results import COLUMNS, read_header, read_rows
from chainofimages.evaluation._scoring.statistics import Estimate, paired_difference, proportion

_RIGHT, _WRONG = 1, 2
_COSTS = ("pictures", "tokens", "input_tokens", "calls", "seconds")
_LISTED = 50  # failures of each arm on the page, and different errors in the table


class Report:
    """The results in a folder that `evaluate` wrote, whether or not the run has finished."""

    def __init__(self, folder: StrPath) -> None:
        self._folder = Path(folder)
        header = read_header(self._folder)
        self._settings, self._skipped = header["settings"], header["skipped"]
        self._marks = {arm: bytearray(self._settings["count"]) for arm in self._settings["arms"]}
        self._sums: dict[tuple[str, str | None], Counter[str]] = defaultdict(Counter)
        self._measures: dict[str, None] = {}
        self._errors, self._warnings = Counter[str](), Counter[str]()
        self._unserved = 0
        first: dict[str, int] = {}
        for row in read_rows(self._folder):
            arm, group = row["arm"], row["group"]
            self._marks[arm][row["number"]] = _RIGHT if row["right"] else _WRONG
            first[group] = min(first.get(group, row["number"]), row["number"])
            self._unserved += row["retry"]
            self._measures |= dict.fromkeys(row["measures"])
            figures = {name: row[name] for name in ("right", *_COSTS)}
            for warning in row["warnings"]:
                warning = re.sub(r"^Step \d+: ", "", warning)
                if warning in self._warnings or len(self._warnings) < _LISTED:
                    self._warnings[warning] += 1
            figures |= {"n": 1, "errors": bool(row["error"])} | row["measures"]
            self._sums[arm, None].update(figures)
            self._sums[arm, group].update(figures)
            if row["error"] and (row["error"] in self._errors or len(self._errors) < _LISTED):
                self._errors[row["error"]] += 1
        self.arms: tuple[str, ...] = tuple(arm for arm in self._marks if any(self._marks[arm]))
        """The arms that have results."""
        self.groups: tuple[str, ...] = tuple(sorted(first, key=first.__getitem__))
        """The levels, in the task's order."""

    def _totals(self, arm: str, group: str | None) -> Counter[str]:
        if (arm, group) not in self._sums:
            raise KeyError(f"There are no results for arm {arm!r} and group {group!r}.")
        return self._sums[arm, group]

    def accuracy(self, arm: str = "images", *, group: str | None = None) -> Estimate:
        """The share of right answers. Errors count as wrong."""
        totals = self._totals(arm, group)
        return proportion(int(totals["right"]), totals["n"])

    def difference(self, arm: str, other: str) -> Estimate:
        """The accuracy of `arm` minus that of `other`, on the questions that both have run."""
        pairs = Counter(zip(self._marks[arm], self._marks[other], strict=True))
        total = sum(count for marks, count in pairs.items() if all(marks))
        if not total:
            raise KeyError(f"The arms {arm!r} and {other!r} have no question in common.")
        return paired_difference(pairs[_RIGHT, _WRONG], pairs[_WRONG, _RIGHT], total)

    def mean(self, figure: str, arm: str = "images", *, group: str | None = None) -> float:
        """The mean of `pictures`, `tokens`, `input_tokens`, `calls`, `seconds`, `errors`, or a
        `Task.measure` figure."""
        totals = self._totals(arm, group)
        if figure not in totals:
            raise KeyError(f"There is no figure {figure!r}.")
        return totals[figure] / totals["n"]

    def __str__(self) -> str:
        """The tables, for a terminal."""
        lines = [self._settings["task"]]
        for rows in self._tables().values():
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            lines += ["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]
        lines += ["", *self._notes(), *(f"{n} × error: {text}" for text, n in self._errors.items())]
        lines += [f"{n} × warning: {text}" for text, n in self._warnings.most_common(5)]
        lines += [""] * bool(lines[-1]) + [self._verdict()]
        return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in lines).rstrip()

    def to_html(self, path: StrPath) -> None:
        """Write one offline page: charts, tables, and failures that open to their pictures."""
        levels: Sequence[str | None] = (None, *self.groups) if len(self.groups) > 1 else (None,)
        chart = {
            group: {a: self.accuracy(a, group=group) for a in self.arms if (a, group) in self._sums}
            for group in levels
        }
        page = render(
            "report.html", settings=self._settings, names=ARMS, chart=chart, tables=self._tables(),
            paper=PAPER.get(self._settings["task"], {}), notes=self._notes(), errors=self._errors,
            warnings=self._warnings, verdict=self._verdict(),
            failures={arm: self._failures(arm) for arm in self.arms},
        )  # fmt: skip
        with atomic_write(path) as file:
            file.write(page.encode())

    def to_csv(self, path: StrPath) -> None:
        """Write every result. Text that a spreadsheet would run gets a `'` in front."""
        with atomic_write(path) as file:
            text = io.TextIOWrapper(file, "utf-8-sig", "replace", newline="", write_through=True)
            writer = csv.writer(text)
            writer.writerow(COLUMNS)
            for row in read_rows(self._folder):
                row |= {name: " | ".join(row[name]) for name in ("expected", "warnings")}
                writer.writerow(_inert(row[name]) for name in COLUMNS)
            text.detach()

    def _failures(self, arm: str) -> list[tuple[dict[str, Any], Chain | None]]:
        wrong = (row for row in read_rows(self._folder) if row["arm"] == arm and not row["right"])
        found = []
        for row in islice(wrong, _LISTED):
            path = self._folder / "chains" / f"{arm}-{row['number']}.chain"
            found.append((row, Chain.load(path) if row["chain"] and path.exists() else None))
        return found

    def _tables(self) -> dict[str, list[list[str]]]:
        def cell(arm: str, group: str | None) -> str:
            return str(self.accuracy(arm, group=group)) if (arm, group) in self._sums else ""

        arms = [
            [
                "Arm",
                "Accuracy % [95% CI]",
                "n",
                "Errors",
                "Pictures",
                "Tokens",
                "Of them read",
                "Calls",
                "Seconds",
            ]
        ]
        for arm in self.arms:
            counts = [str(self._sums[arm, None][name] + 0) for name in ("n", "errors")]
            means = [f"{round(self.mean(name, arm), 3):g}" for name in _COSTS]
            arms.append([ARMS[arm], cell(arm, None), *counts, *means])

        pairs = [["Paired difference", "Points [95% CI]", "n", "p"]]
        order = sorted(self.arms, key=lambda arm: arm != "images")
        for place, arm in enumerate(order):
            for other in order[place + 1 :]:
                if any(map(min, self._marks[arm], self._marks[other])):
                    gap = self.difference(arm, other)
                    pairs.append([f"{arm} - {other}", str(gap), str(gap.n), f"{gap.p:.2g}"])

        paper = PAPER.get(self._settings["task"], {})
        levels = [
            ["Level", "n", *self.arms, *self._measures, *(f"paper: {name}" for name in paper)]
        ]
        groups = (
            [*self.groups, None] if any(self.groups) else [None] * bool(paper or self._measures)
        )
        for group in groups:
            name = "all" if group is None else group or "(none)"
            totals = self._sums.get(("images", group), Counter())
            count = max(
                (self._sums.get((arm, group), Counter())["n"] for arm in self.arms), default=0
            )
            row = [name, str(count), *(cell(arm, group) for arm in self.arms)]
            row += [f"{totals[measure] / max(totals['n'], 1):.4f}" for measure in self._measures]
            levels.append(row + [str(figures.get(name, "")) for figures in paper.values()])
        tables = {"Arms": arms, "Differences": pairs, "Levels": levels}
        return {title: rows for title, rows in tables.items() if len(rows) > 1}

    def _verdict(self) -> str:
        marks = self._marks
        others = [
            a
            for a in ("text", "blank", "swapped")
            if "images" in marks and any(map(min, marks.get(a, b""), marks["images"]))
        ]
        if not others:
            return (
                "This run cannot say whether pictures helped: that takes the images arm and "
                "another."
            )
        gap, against = self.difference("images", others[0]), ARMS[others[0]].lower()
        sure = gap.p is not None and gap.p < 0.05 and not gap.low <= 0 <= gap.high
        finding = "Pictures helped" if gap.value > 0 else "Pictures did harm"
        way = "lower" if gap.value < 0 else "higher"
        return (
            f"{finding if sure else 'It is not clear whether pictures helped'}: accuracy was "
            f"{abs(100 * gap.value):.1f} points {way} than with {against} on {gap.n:,} questions, "
            f"and with 95% confidence the true difference is between {100 * gap.low:+.1f} and "
            f"{100 * gap.high:+.1f}."
        )

    def _notes(self) -> list[str]:
        notes = [f"{ARMS[arm]} was not run: {why}." for arm, why in self._skipped.items()]
        if judge := self._settings["judge"]:
            notes.append(f"These scores are model-judged, by {judge}.")
        if missing := sum(marks.count(0) for marks in self._marks.values()):
            notes.append(f"The run is unfinished: {missing} results are missing.")
        if self._unserved:
            notes.append(
                f"{self._unserved} errors were not the model's answer. Run again to retry them."
            )
        return notes


def _inert(value: object) -> object:
    risky = isinstance(value, str) and re.match(r"\s*[-+=@＝＋－＠]|[\t\r]", value)
    return f"'{value}" if risky else value
