"""A report's tables, as rows of text with a header first."""

import math
from collections.abc import Mapping
from itertools import combinations

from chainofimages.evaluation._arms import title_of
from chainofimages.evaluation._scoring.statistics import proportion
from chainofimages.evaluation._tally import COSTS, Tally

Rows = list[list[str]]
Published = Mapping[str, Mapping[str, float]]  # by method, and then by level

_COSTS = ("Pictures", "Tokens", "Of them read", "Calls", "Seconds")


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
