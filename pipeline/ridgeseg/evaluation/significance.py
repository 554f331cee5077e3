"""A mean's 95 % interval and p-value, for observations that come in groups."""

from typing import NamedTuple

import numpy as np

from ridgeseg.evaluation.statistics import Numbers

# With two groups Student's t is 12.7, and the spread that it multiplies is itself a guess.
LEAST_GROUPS = 5
LEVEL = 0.05


class Mean(NamedTuple):
    """A mean, with no margin or p-value if it rests on under `LEAST_GROUPS` groups."""

    value: float
    groups: int
    margin: float | None = None  # half the width of the 95 % interval
    p_value: float | None = None  # two-sided, against a true mean of zero


def mean_of(values: Numbers, groups: Numbers) -> Mean:
    """The mean, and how far to trust it, given that the values of one group are alike.

    This is Student's t with a cluster-robust standard error. For groups of equal size it is the
    ordinary t-test on the groups' means.

    Args:
        values: (n,) floats; for a paired test, the differences.
        groups: (n,) whole numbers, equal within a group.
    """
    mean = float(values.mean())
    residuals = np.bincount(np.unique(groups, return_inverse=True)[1], values - mean)
    count = len(residuals)
    if count < LEAST_GROUPS:
        return Mean(mean, count)
    from scipy.special import stdtr, stdtrit  # slow to load, and only comparisons need them

    error = float(np.sqrt(count / (count - 1) * (residuals @ residuals))) / len(values)
    if error == 0:
        return Mean(mean, count, 0.0, 0.0 if mean else 1.0)
    margin = float(stdtrit(count - 1, 1 - LEVEL / 2)) * error
    return Mean(mean, count, margin, float(2 * stdtr(count - 1, -abs(mean) / error)))
