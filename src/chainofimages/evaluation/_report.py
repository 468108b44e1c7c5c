"""What a results file says: as figures, a table, a page and a spreadsheet."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._core.html import render
from chainofimages._core.storage.files import atomic_write
from chainofimages._core.values import StrPath
from chainofimages.evaluation._arms import title_of
from chainofimages.evaluation._results import COLUMNS, chain_path, read_header, read_rows
from chainofimages.evaluation._summary import PAPER, tables_of, verdict
from chainofimages.evaluation._tally import Estimate, Tally

_FAILURES_ON_THE_PAGE, _WARNINGS_IN_TEXT = 50, 5
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LIKE_A_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]|[\t\r]")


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
        return "\n".join(_CONTROL_CHARACTER.sub(" ", line) for line in lines)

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
