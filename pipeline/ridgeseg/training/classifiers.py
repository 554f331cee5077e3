"""The two papers' ways of fitting a linear classifier, and Chen et al.'s measure of one feature."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ridgeseg.arrays import Field, Rng

PERCEPTRON_STEPS, PERCEPTRON_BATCH = 6000, 256


class Threshold(NamedTuple):
    value: float
    foreground_above: bool
    err: float


def _signed_rows(features: Field, foreground: Field) -> tuple[Field, Field]:
    """X of equations 9 and 12 with standardised columns, and the matrix that undoes that on w."""
    mean, spread = features.mean(0, dtype=float), features.std(0, dtype=float) + 1e-9
    rows = np.column_stack([(features - mean) / spread, np.ones(len(features))])
    rows[~foreground] *= -1
    undo = np.diag([*(1 / spread), 1.0])
    undo[-1, :-1] = -mean / spread
    return rows, undo


def fit_least_misclassified(features: Field, foreground: Field) -> list[float]:
    """Minimise J(w) = ||(Xw - 1) - |Xw - 1|||^2 (equation 15) by conjugate gradient."""
    rows, undo = _signed_rows(features, foreground)

    def criterion(weights: Field) -> tuple[float, Field]:
        shortfall = 2 * np.minimum(rows @ weights - 1, 0)
        return shortfall @ shortfall / len(rows), 4 * (shortfall @ rows) / len(rows)

    return [float(w) for w in undo @ minimize(criterion, np.zeros(4), jac=True, method="CG").x]


def fit_perceptron(features: Field, foreground: Field, rng: Rng) -> list[float]:
    """Rosenblatt's rule. It never settles on classes that overlap, so its later weights are averaged."""
    rows, undo = _signed_rows(features, foreground)
    weights, total = np.zeros(4), np.zeros(4)
    for step in range(PERCEPTRON_STEPS):
        batch = rows[rng.integers(len(rows), size=PERCEPTRON_BATCH)]
        weights = weights + batch[batch @ weights <= 0].sum(0)
        total += weights * (step >= PERCEPTRON_STEPS / 2)
    return [float(w) for w in undo @ (total / (np.linalg.norm(total) or 1))]


def best_threshold(values: Field, foreground: Field) -> Threshold:
    """The cut on one feature with the least Err (the paper's Table 3)."""
    levels, level_of = np.unique(values, return_inverse=True)
    missed = np.bincount(level_of, foreground).cumsum()
    rejected = np.bincount(level_of, ~foreground).cumsum()
    err = (missed + rejected[-1] - rejected) / len(values)  # if foreground lies above each level
    above = err.min() <= 1 - err.max()
    best = err.argmin() if above else err.argmax()
    return Threshold(float(levels[best]), bool(above), float(err[best] if above else 1 - err[best]))
