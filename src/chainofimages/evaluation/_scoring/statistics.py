"""Proportions and paired differences, with 95% confidence intervals."""

import math
from dataclasses import dataclass

from chainofimages._runtime.extras import needs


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
