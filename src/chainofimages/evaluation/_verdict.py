"""Whether pictures helped, in a few sentences that claim no more than the evidence does."""

from chainofimages.evaluation._arms import ARMS, CONTROLS
from chainofimages.evaluation._scoring.statistics import Estimate
from chainofimages.evaluation._tally import Tally

_SIGNIFICANT = 0.05
_UNCLEAR = "It is not clear whether pictures helped"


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
