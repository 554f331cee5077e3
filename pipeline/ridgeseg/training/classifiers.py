"""The two papers' ways of fitting a linear classifier, and Chen et al.'s measure of one feature."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ridgeseg.arrays import Field, Rng

PERCEPTRON_STEPS, PERCEPTRON_BATCH = 6000, 256


class Threshold(NamedTuple):
    """A cut on one feature, the side on which foreground lies, and the share of rows it gets wrong."""

    value: float
    foreground_above: bool
    err: float


def _signed_rows(features: Field, foreground: Field) -> tuple[Field, Field]:
    """X of equations 9 and 12, scaled, and the matrix that undoes the columns' scaling on w.

    Var grows with the square of the contrast, so a few blocks of very high contrast would decide
    the fit. Columns are therefore scaled by medians, and each row to unit length, which cannot move
    it to the other side of any plane.
    """
    centre = np.median(features, 0).astype(float)
    # The share of the deviation is for a feature that has one value in most rows.
    spread = np.median(np.abs(features - centre), 0) + 0.05 * features.std(0, dtype=float) + 1e-9
    rows = np.column_stack([(features - centre) / spread, np.ones(len(features))])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    rows[~foreground] *= -1
    undo = np.diag([*(1 / spread), 1.0])
    undo[-1, :-1] = -centre / spread
    return rows, undo


def fit_least_misclassified(features: Field, foreground: Field) -> list[float]:
    """Minimise J(w) = ||(Xw - 1) - |Xw - 1|||^2 (equation 15) by conjugate gradient.

    `features` is (n, 3) and `foreground` (n,) bool. Returns the three weights, then the bias.
    """
    rows, undo = _signed_rows(features, foreground)

    def criterion(weights: Field) -> tuple[float, Field]:
        shortfall = 2 * np.minimum(rows @ weights - 1, 0)
        return shortfall @ shortfall / len(rows), 4 * (shortfall @ rows) / len(rows)

    return [float(w) for w in undo @ minimize(criterion, np.zeros(4), jac=True, method="CG").x]


def fit_perceptron(features: Field, foreground: Field, rng: Rng) -> list[float]:
    """Rosenblatt's rule. It never settles on classes that overlap, so its later weights are averaged.

    Takes and returns what `fit_least_misclassified` does; `rng` draws the rows of each step.
    """
    rows, undo = _signed_rows(features, foreground)
    weights, total = np.zeros(4), np.zeros(4)
    for step in range(PERCEPTRON_STEPS):
        batch = rows[rng.integers(len(rows), size=PERCEPTRON_BATCH)]
        weights = weights + batch[batch @ weights <= 0].sum(0)
        if step >= PERCEPTRON_STEPS / 2:
            total += weights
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
