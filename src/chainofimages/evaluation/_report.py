"""What a results file says: as figures, tables, a page, and a verdict that claims no more."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from itertools import combinations, islice
from pathlib import Path
from typing import Any

from chainofimages import Chain, ChainOfImagesError, StrPath
from chainofimages._core.chain import render
from chainofimages._core.errors import excerpt
from chainofimages._core.storage.files import atomic_write
from chainofimages._core.text import printable
from chainofimages.evaluation._arms import ARMS, CONTROLS, title_of
from chainofimages.evaluation._results import (
    COLUMNS,
    COSTS,
    Estimate,
    Tally,
    chain_path,
    proportion,
    read_header,
    read_rows,
)

_SHAPES = [f"{count} shapes" for count in range(2, 7)]
_MOVES = [f"{start + 1}–{start + 10} moves" for start in range(0, 100, 10)]
Rows = list[list[str]]
Published = Mapping[str, Mapping[str, float]]  # by method, and then by level
_COSTS = ("Pictures", "Tokens", "Of them read", "Calls", "Seconds")
_SIGNIFICANT = 0.05
_UNCLEAR = "It is not clear whether pictures helped"
_FAILURES_ON_THE_PAGE, _WARNINGS_IN_TEXT = 50, 5
_LIKE_A_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]|[\t\r]")


def _row(levels: list[str], *figures: float) -> dict[str, float]:
    return dict(zip(levels, figures, strict=True))


PAPER = {
    "intersect_geometry": {
        "text": _row(_SHAPES, 90.75, 48.25, 27.75, 23.25, 16.0),
        "images": _row(_SHAPES, 95.5, 85.75, 64.25, 47.75, 33.25),
    },
    "checkmate_in_one": {
        "text": _row(_MOVES, 19.71, 29.03, 26.3, 28.47, 35.15, 33.01, 36.94, 50.0, 50.0, 33.33),
        "images": _row(_MOVES, 41.73, 39.94, 32.9, 40.28, 40.36, 53.59, 68.47, 83.33, 75.0, 66.66),
    },
    "location": {"text": {"all": 73.63}, "SDXL": {"all": 77.78}, "DALL·E 3": {"all": 82.29}},
    "unusual": {"text": {"all": 90.4}, "SDXL": {"all": 100.0}, "DALL·E 3": {"all": 100.0}},
}


def tables_of(tally: Tally, paper: Published) -> dict[str, Rows]:
    tables = {
        "Arms": _arms(tally),
        "Differences": _differences(tally),
        "Drawing and seeing": _drawings(tally),
        "Levels": _levels(tally, paper),
    }
    return {title: rows for title, rows in tables.items() if len(rows) > 1}


def _arms(tally: Tally) -> Rows:
    rows = [["Arm", "Accuracy % [95% CI]", "n", "Errors", *_COSTS]]
    for arm in tally.arms:
        totals = tally.totals(arm)
        means = [totals[name] / totals["n"] for name in COSTS]
        costs = ["unknown" if math.isnan(mean) else f"{round(mean, 3):g}" for mean in means]
        rows.append(
            [
                title_of(arm),
                str(tally.accuracy(arm)),
                str(totals["n"]),
                str(totals["errors"]),
                *costs,
            ]
        )
    return rows


def _differences(tally: Tally) -> Rows:
    rows = [["Paired difference", "Points [95% CI]", "n", "p"]]
    for arm, other in combinations(sorted(tally.arms, key=lambda arm: arm != "images"), 2):
        if gap := tally.difference(arm, other):
            rows.append([f"{arm} - {other}", str(gap), str(gap.n), f"{gap.p:.2g}"])
    return rows


def _drawings(tally: Tally) -> Rows:
    """A wrong answer from a right drawing is an error of seeing."""
    rows = [["The drawing was", "Share % [95% CI]", "n", "Right answers", "Wrong answers"]]
    if total := tally.drawings.total():
        for name, is_right in (("right", True), ("wrong", False)):
            answers = [tally.drawings[is_right, answered] for answered in (True, False)]
            share = proportion(sum(answers), total)
            rows.append([name, str(share), str(sum(answers)), *map(str, answers)])
    return rows


def _levels(tally: Tally, paper: Published) -> Rows:
    rows = [["Level", "n", *tally.arms, *tally.measures, *(f"paper: {method}" for method in paper)]]
    if any(tally.groups):
        rows += [_level(tally, group, paper) for group in tally.groups]
    if tally.arms and (any(tally.groups) or paper or tally.measures):
        rows.append(_level(tally, None, paper))
    return rows


def _level(tally: Tally, group: str | None, paper: Published) -> list[str]:
    name = "all" if group is None else group or "(none)"
    totals = {arm: tally.totals(arm, group) for arm in tally.arms if tally.has(arm, group)}
    row = [name, str(max(sums["n"] for sums in totals.values()))]
    row += [str(tally.accuracy(arm, group)) if arm in totals else "" for arm in tally.arms]
    drawn = totals.get("images")
    row += [f"{drawn[measure] / drawn['n']:.4f}" if drawn else "" for measure in tally.measures]
    return row + [str(figures.get(name, "")) for figures in paper.values()]


def verdict(tally: Tally) -> str:
    """Pictures helped only if they beat every other arm, among which are the text and a control."""
    others = [arm for arm in ARMS if arm not in ("images", "gold") and tally.has(arm)]
    if not others or not tally.has("images"):
        return "This run cannot say whether pictures helped: that takes the images arm and another."
    gaps = {arm: gap for arm in others if (gap := tally.difference("images", arm, settled=True))}
    if len(gaps) < len(others):
        return "This run cannot yet say whether pictures helped: its failures must be tried again."
    first = _in_words(others[0], gaps[others[0]])
    unbeaten = [arm for arm, gap in gaps.items() if not (_is_sure(gap) and gap.value > 0)]
    if _is_sure(gaps[others[0]]) and gaps[others[0]].value < 0:
        return f"Pictures did harm: {first}."
    if others[0] in unbeaten:
        return f"{_UNCLEAR}: {first}."
    if unbeaten:
        return (
            f"{_UNCLEAR}: {first}. But {_in_words(unbeaten[0], gaps[unbeaten[0]])}, so the gain "
            "may not come from what the pictures show."
        )
    if not gaps.keys() & {"text", "thinking"}:
        return f"{_UNCLEAR}: {first}. But nothing was asked without pictures; add the arm text."
    if not gaps.keys() & CONTROLS:
        return f"{_UNCLEAR}: {first}. But no control was run; add the arm blank or swapped."
    return f"Pictures helped: {first}."


def _is_sure(gap: Estimate) -> bool:
    return gap.p is not None and gap.p < _SIGNIFICANT and not gap.low <= 0 <= gap.high


def _in_words(arm: str, gap: Estimate) -> str:
    return (
        f"accuracy was {abs(100 * gap.value):.1f} points {'lower' if gap.value < 0 else 'higher'} "
        f"than with {ARMS[arm].lower()} on {gap.n:,} questions, and with 95% confidence the true "
        f"difference is between {100 * gap.low:+.1f} and {100 * gap.high:+.1f}"
    )


class Report:
    """The results in a folder that `evaluate` wrote, whether or not the run has finished."""

    def __init__(self, folder: StrPath) -> None:
        self._folder = Path(folder)
        header = read_header(self._folder)
        self._settings, self._skipped = header["settings"], header["skipped"]
        self._tally = Tally(
            read_rows(self._folder), self._settings["arms"], self._settings["count"]
        )
        self._paper = PAPER.get(self._settings["task"], {})
        self.arms: tuple[str, ...] = self._tally.arms
        """The arms that have results."""
        self.groups: tuple[str, ...] = self._tally.groups
        """The levels, in the task's order."""

    def accuracy(self, arm: str = "images", *, group: str | None = None) -> Estimate:
        """The share of right answers. Errors count as wrong."""
        return self._tally.accuracy(arm, group)

    def difference(self, arm: str, other: str) -> Estimate:
        """The accuracy of `arm` minus that of `other`, on the questions that both have run."""
        if gap := self._tally.difference(arm, other):
            return gap
        raise KeyError(f"The arms {arm!r} and {other!r} have no question in common.")

    def mean(self, figure: str, arm: str = "images", *, group: str | None = None) -> float:
        """The mean of a figure over the questions. It is `nan` where a VLM's tokens are unknown.

        Args:
            figure: `pictures`, `tokens`, `input_tokens`, `calls`, `seconds`, `errors`, or one of
                the `Task.measure` figures.
        """
        totals = self._tally.totals(arm, group)
        if figure not in totals:
            raise KeyError(f"There is no figure {figure!r}.")
        return totals[figure] / totals["n"]

    def chains(self, arm: str = "images", *, right: bool | None = None) -> Sequence[Chain]:
        """The chain of every question in order, or of those that were `right` or not.

        It needs a run with `keep="all"`. Each chain is loaded when it is used.
        """
        self._tally.totals(arm)
        rows = (row for row in read_rows(self._folder) if row["arm"] == arm and not row["retry"])
        paths = {}
        for row in rows:
            if right is not None and row["right"] != right:
                continue
            if row["chain"]:
                paths[row["number"]] = chain_path(self._folder, row)
            elif not self._settings.get("keep"):
                raise ChainOfImagesError(
                    'This run did not store those chains. Evaluate with keep="all".'
                )
        return _StoredChains([paths[number] for number in sorted(paths)])

    def __str__(self) -> str:
        """The tables, for a terminal."""
        lines = [self._settings["task"]]
        for rows in tables_of(self._tally, self._paper).values():
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            lines += ["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]
        lines += ["", *self._notes()]
        lines += [f"{count} × error: {text}" for text, count in self._tally.errors.items()]
        commonest = self._tally.warnings.most_common(_WARNINGS_IN_TEXT)
        lines += [f"{count} × warning: {text}" for text, count in commonest]
        lines += ["", verdict(self._tally)]
        return "\n".join(printable(line).replace("\n", " ") for line in lines)

    def to_html(self, path: StrPath) -> None:
        """Write one offline page: charts, tables, and failures that open to their pictures."""
        tally = self._tally
        levels: Sequence[str | None] = (None, *self.groups) if len(self.groups) > 1 else (None,)
        page = render(
            "report.html",
            settings=self._settings,
            names={arm: title_of(arm) for arm in self.arms},
            chart={
                group: {
                    arm: tally.accuracy(arm, group) for arm in self.arms if tally.has(arm, group)
                }
                for group in levels
            },
            tables=tables_of(tally, self._paper),
            paper=self._paper,
            notes=self._notes(),
            errors=tally.errors,
            warnings=tally.warnings,
            verdict=verdict(tally),
            failures={arm: self._failures(arm) for arm in self.arms},
        )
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
                writer.writerow(_escape_formula(row[name]) for name in COLUMNS)
            text.detach()

    def _failures(self, arm: str) -> list[tuple[dict[str, Any], Chain | None]]:
        wrong = (row for row in read_rows(self._folder) if row["arm"] == arm and not row["right"])
        found = []
        for row in islice(wrong, _FAILURES_ON_THE_PAGE):
            path = chain_path(self._folder, row)
            found.append((row, Chain.load(path) if row["chain"] and path.exists() else None))
        return found

    def _notes(self) -> list[str]:
        notes = [f"{title_of(arm)} was not run: {why}." for arm, why in self._skipped.items()]
        if commonest := self._tally.commonest_answer():
            answer, score = commonest
            notes.append(
                f"Always giving the commonest answer, {excerpt(answer, 40)}, scores {score}."
            )
        if judge := self._settings["judge"]:
            notes.append(f"These scores are model-judged, by {judge}.")
        if self._tally.missing:
            notes.append(f"The run is unfinished: {self._tally.missing} results are missing.")
        if count := len(self._tally.to_retry):
            notes.append(
                f"{count} errors were not the model's answer, and the verdict leaves them out. "
                "Run again to retry them."
            )
        return notes


class _StoredChains(Sequence[Chain]):
    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _StoredChains(self._paths[index])
        return Chain.load(self._paths[index])


def _escape_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _LIKE_A_FORMULA.match(value) else value
