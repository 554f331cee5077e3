"""Equal error rates, with intervals from resampling fingers."""

import numpy as np

from ridgeseg.arrays import Rng
from ridgeseg.evaluation.statistics import Numbers

RESAMPLES = 1000


def equal_error_rate(scores: Numbers, genuine: Numbers, weights: Numbers) -> float:
    """Where false matches equal false non-matches, interpolated between whole scores."""
    below = []  # the share of each kind of pair that scores under 0, 1, 2, ...
    for kind in (genuine, ~genuine):
        counts = np.bincount(scores, weights * kind)
        if not counts.any():
            return float("nan")
        below.append(np.append(0, counts.cumsum() / counts.sum()))
    rejected, accepted = below[0], 1 - below[1]
    return float(np.interp(0, rejected - accepted, rejected))


def resampled_rates(scores: Numbers, fingers: Numbers, rng: Rng) -> Numbers:
    """(1 + RESAMPLES, systems) rates, the first as measured, from (systems, n) scores of (n, 2) fingers.

    Every system meets the same resamples, so their differences are paired.
    """
    kinds, codes = np.unique(fingers, return_inverse=True)
    first, second = codes.reshape(fingers.shape).T
    genuine = first == second
    draws = [
        np.ones(len(kinds)),
        *rng.multinomial(len(kinds), np.full(len(kinds), 1 / len(kinds)), RESAMPLES),
    ]
    weights = (np.where(genuine, times[first], times[first] * times[second]) for times in draws)
    return np.array([[equal_error_rate(system, genuine, weight) for system in scores] for weight in weights])
