"""A report's tables, beside the paper's figures, and a verdict that claims no more."""

import math
from collections.abc import Mapping
from itertools import combinations

from chainofimages.evaluation._arms import ARMS, CONTROLS, title_of
from chainofimages.evaluation._tally import COSTS, Estimate, Tally, proportion

_SHAPES = [f"{count} shapes" for count in range(2, 7)]
_MOVES = [f"{start + 1}–{start + 10} moves" for start in range(0, 100, 10)]
Rows = list[list[str]]
Published = Mapping[str, Mapping[str, float]]  # by method, and then by level
_COSTS = ("Pictures", "Tokens", "Of them read", "Calls", "Seconds")
_SIGNIFICANT = 0.05
_UNCLEAR = "It is not clear whether pictures helped"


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
