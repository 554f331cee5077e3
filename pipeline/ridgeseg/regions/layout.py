"""Names the fingers of a slap by how they lie, from a statistical model of the hand.

Each finger is three numbers: x and y of its tip's centre in the upright hand, and the logarithm of
its size. They are jointly Student's t, so a missing finger is merely left out of the mean and the
covariance. Every way of naming the tips is scored, and what the good ones disagree on is unknown.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ridgeseg.arrays import Field
from ridgeseg.regions.patch import turn
from ridgeseg.regions.tips import Tip


class UsualTip(NamedTuple):
    """Where a finger's tip lies in a slap, and how much that varies by itself. In millimetres."""

    x: float
    y: float
    size: float  # the square root of its area
    x_spread: float
    y_spread: float


# The middle finger is the longest; the little one ends near the ring finger's first crease.
_RIGHT_HAND = {
    2: UsualTip(-18, 10, 15.3, 2.5, 3.5),
    3: UsualTip(0, 0, 15.6, 1.5, 2),
    4: UsualTip(17.5, 6, 15.3, 1.5, 2.5),
    5: UsualTip(35, 27, 13, 2.5, 5.5),
}
FINGERS = {
    **_RIGHT_HAND,
    **{position + 5: finger._replace(x=-finger.x) for position, finger in _RIGHT_HAND.items()},
    6: UsualTip(-13, 0, 18.5, 3.5, 3.5),
    1: UsualTip(13, 0, 18.5, 3.5, 3.5),
}
# A group is the positions that one impression should hold, from left to right.
Group = tuple[int, ...]
RIGHT_SLAP, LEFT_SLAP, THUMBS, INDEXES = (2, 3, 4, 5), (10, 9, 8, 7), (6, 1), (7, 2)

# What varies for the whole hand at once.
SHIFT_MM, SCALE, SPLAY, TURN = 20, 0.12, 0.12, math.radians(6)
SIZE_SPREAD = 0.08
FREEDOM = 12  # degrees of freedom: real hands stray further than a normal distribution allows
MISSING_FINGER = -3.5  # log odds
STRAY_DENSITY = -math.log(2500 * 1.0)  # of a patch that is no tip: anywhere in 2,500 mm^2, of any size
MOST_TIPS = 7  # only the likeliest are tried


class Reading(NamedTuple):
    """One way of naming some of the tips."""

    score: float  # log odds against there being no finger at all
    group: Group
    positions: Group
    tips: tuple[Tip, ...]
    angle: float  # the hand's


def readings(tips: list[Tip], angle: float, groups: Sequence[Group]) -> list[Reading]:
    """For each group, and each choice of its fingers to be present, the tips that fit best."""
    likeliest = sorted(tips, key=lambda tip: -tip.evidence)[:MOST_TIPS]
    likeliest.sort(key=lambda tip: (tip.patch.centre * turn(angle)).real)
    places = [tip.patch.centre * turn(angle) for tip in likeliest]
    centre = sum(places) / max(1, len(places))
    sizes = [math.log(tip.patch.area) / 2 for tip in likeliest]
    features = np.array(
        [[(p - centre).real, (p - centre).imag, s] for p, s in zip(places, sizes, strict=True)]
    )
    evidence = np.array([tip.evidence for tip in likeliest])
    found = []
    for count in range(1, min(len(likeliest), max(map(len, groups))) + 1):
        choices = np.array(list(combinations(range(len(likeliest)), count)))
        models = _models(tuple(groups), count)
        scores = models.log_odds(features[choices]) + evidence[choices].sum(1)
        for (group, positions), row in zip(models.names, scores, strict=True):
            best = row.argmax()
            found.append(
                Reading(float(row[best]), group, positions, tuple(likeliest[i] for i in choices[best]), angle)
            )
    return found


class _Models(NamedTuple):
    """The distribution of each of m sets of k fingers."""

    names: list[tuple[Group, Group]]  # the group, and those of its fingers that are present
    means: Field  # (m, 3k)
    precisions: Field  # (m, 3k, 3k)
    constants: Field  # (m,)

    def log_odds(self, features: Field) -> Field:
        """(m, n), for n choices of tips given as (n, k, 3)."""
        centred = features.copy()
        centred[..., :2] -= features[..., :2].mean(1, keepdims=True)
        errors = centred.reshape(len(features), -1) - self.means[:, None]
        distances = (errors @ self.precisions * errors).sum(2)
        return self.constants[:, None] - (FREEDOM + self.means.shape[1]) / 2 * np.log1p(distances / FREEDOM)


@cache
def _models(groups: tuple[Group, ...], count: int) -> _Models:
    names = [(group, present) for group in groups for present in combinations(group, count)]
    means, covariances = map(np.array, zip(*(_distribution(*name) for name in names), strict=True))
    dimensions = 3 * count
    normaliser = math.lgamma((FREEDOM + dimensions) / 2) - math.lgamma(FREEDOM / 2)
    normaliser -= dimensions / 2 * math.log(FREEDOM * math.pi) + count * STRAY_DENSITY
    missing = np.array([len(group) - count for group, _ in names])
    constants = normaliser - np.linalg.slogdet(covariances)[1] / 2 + MISSING_FINGER * missing
    return _Models(names, means, np.linalg.inv(covariances), constants)


def _distribution(group: Group, present: Group) -> tuple[Field, Field]:
    """The mean and covariance of these fingers' features."""
    fingers = [FINGERS[position] for position in present]
    if group == INDEXES:  # of two hands, so they lie as thumbs do
        fingers = [FINGERS[p - 1]._replace(size=FINGERS[p].size) for p in present]
    x, y, size, x_spread, y_spread = np.array(fingers).T
    x, y, zero, one = x - x.mean(), y - y.mean(), np.zeros_like(x), np.ones_like(x)
    shared = [
        SHIFT_MM * np.column_stack([one, zero, zero]),
        SHIFT_MM * np.column_stack([zero, one, zero]),
        SCALE * np.column_stack([x, y, one]),
        SPLAY * np.column_stack([x, zero, zero]),
        TURN * np.column_stack([-y, x, zero]),
        SIZE_SPREAD * np.column_stack([zero, zero, one]),  # pressure
    ]
    own = np.column_stack([x_spread, y_spread, SIZE_SPREAD * one]).ravel()
    covariance = np.diag(own**2) + sum(np.outer(change, change) for change in shared)
    return np.column_stack([x, y, np.log(size)]).ravel(), covariance
