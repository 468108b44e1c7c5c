"""A speed is always a ratio to a baseline of the same run, so that a slow machine passes too."""

import statistics
import time


def seconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def ratio(call, baseline, repeats):
    """The median of their times' ratios. They take turns, so that both meet the same load."""
    return statistics.median(seconds(call) / seconds(baseline) for _ in range(repeats))
