"""The compiled chain of Zhan et al. 2005: curves, their score, proposals and splicing.

It is one file because numba's cache does not notice changes in the files that a function calls.
A curve is an (n, 2) float64 array of x and y with positive area; edge i runs to point i + 1.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from ridgeseg.arrays import Field, Points, Rng

Function = TypeVar("Function", bound=Callable[..., Any])

LENGTH, AREA, OUTER, RIDGES, INNER = range(5)  # the sums that add over edges
SUMS = 5
TINY = 1e-9
SNAPSHOTS = 6


def compiled(function: Function) -> Function:
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # no folder for the cache is writable
        return cast(Function, numba.njit(nogil=True, error_model="numpy")(function))


@compiled
def _sample(maps: Field, x: float, y: float, channel: int) -> float:
    rows, columns, _ = maps.shape
    x, y = min(max(x, 0.0), columns - 1.0), min(max(y, 0.0), rows - 1.0)
    left, top = int(x), int(y)
    right, bottom = min(left + 1, columns - 1), min(top + 1, rows - 1)
    upper = maps[top, left, channel] + (x - left) * (maps[top, right, channel] - maps[top, left, channel])
    lower = maps[bottom, left, channel] + (x - left) * (
        maps[bottom, right, channel] - maps[bottom, left, channel]
    )
    return float(upper + (y - top) * (lower - upper))


@compiled
def _add_edge(sums: Field, first: Points, i: int, second: Points, j: int, scene: Any) -> None:
    """Add the stretch of both rings beside the edge from first[i] to second[j]."""
    maps, cell, ring, width, height, _ = scene
    x0, y0, x1, y1 = first[i, 0], first[i, 1], second[j, 0], second[j, 1]
    length = np.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2) + TINY
    out_x, out_y = (y1 - y0) / length * ring / 2, (x0 - x1) / length * ring / 2
    x, y = (x0 + x1 + 1) / 2, (y0 + y1 + 1) / 2
    # The share of the outer ring beyond the image counts as perfect background.
    room = min(x + out_x, y + out_y, width - x - out_x, height - y - out_y)
    seen = min(max(0.5 + room / ring, 0.0), 1.0)
    sums[LENGTH] += length
    sums[AREA] += (x0 * y1 - x1 * y0) / 2
    sums[OUTER] += length * seen * _sample(maps, (x + out_x) / cell - 0.5, (y + out_y) / cell - 0.5, 0)
    sums[RIDGES] += length * _sample(maps, (x - out_x) / cell - 0.5, (y - out_y) / cell - 0.5, 1)
    sums[INNER] += length * _sample(maps, (x - out_x) / cell - 0.5, (y - out_y) / cell - 0.5, 2)


@compiled
def _log_probability(sums: Field, scene: Any) -> float:
    """log PL = log Pin + log Pout (equations 3 to 5) as means over the rings, less raggedness."""
    if sums[AREA] <= 0:
        return -np.inf
    balance = 1 - abs(1 - 2 * sums[RIDGES] / sums[LENGTH])
    inner = np.log(max(balance, TINY)) + sums[INNER] / (sums[RIDGES] + TINY)
    raggedness = sums[LENGTH] / np.sqrt(4 * np.pi * sums[AREA]) - 1
    return float(inner + sums[OUTER] / sums[LENGTH] - scene[5] * raggedness)


@compiled
def score(curve: Points, scene: Any) -> float:
    sums = np.zeros(SUMS)
    for i in range(len(curve)):
        _add_edge(sums, curve, i, curve, (i + 1) % len(curve), scene)
    return _log_probability(sums, scene)


@compiled
def _side(curve: Points, a: int, b: int, c: int) -> float:
    return float(
        (curve[b, 0] - curve[a, 0]) * (curve[c, 1] - curve[a, 1])
        - (curve[b, 1] - curve[a, 1]) * (curve[c, 0] - curve[a, 0])
    )


@compiled
def first_crossing(curve: Points) -> tuple[int, int]:
    """Two edges that cross or touch without being neighbours, or (-1, -1)."""
    n = len(curve)
    for i in range(n - 2):
        left, right = min(curve[i, 0], curve[i + 1, 0]), max(curve[i, 0], curve[i + 1, 0])
        top, bottom = min(curve[i, 1], curve[i + 1, 1]), max(curve[i, 1], curve[i + 1, 1])
        for j in range(i + 2, n if i else n - 1):
            k = j + 1 if j + 1 < n else 0
            if min(curve[j, 0], curve[k, 0]) > right or max(curve[j, 0], curve[k, 0]) < left:
                continue
            if min(curve[j, 1], curve[k, 1]) > bottom or max(curve[j, 1], curve[k, 1]) < top:
                continue
            straddles = _side(curve, i, i + 1, j) * _side(curve, i, i + 1, k) <= 0
            if straddles and _side(curve, j, k, i) * _side(curve, j, k, i + 1) <= 0:
                return i, j
    return -1, -1


@compiled
def signed_area(curve: Points) -> float:
    twice = 0.0
    for i in range(len(curve)):
        twice += curve[i - 1, 0] * curve[i, 1] - curve[i, 0] * curve[i - 1, 1]
    return twice / 2


@compiled
def resample(curve: Points, count: int) -> Points:
    """`count` points evenly spaced along the curve."""
    n = len(curve)
    lengths = np.empty(n)
    for i in range(n):
        lengths[i] = np.hypot(curve[(i + 1) % n, 0] - curve[i, 0], curve[(i + 1) % n, 1] - curve[i, 1]) + TINY
    spacing, even = lengths.sum() / count, np.empty((count, 2))
    edge, along = 0, 0.0
    for point in range(count):
        while along > lengths[edge] and edge < n - 1:
            along -= lengths[edge]
            edge += 1
        for axis in range(2):
            run = curve[(edge + 1) % n, axis] - curve[edge, axis]
            even[point, axis] = curve[edge, axis] + run * min(along / lengths[edge], 1.0)
        along += spacing
    return even


@compiled
def remove_loops(curve: Points) -> Points:
    """Cut off inward and outward loops (the paper's figure 4), keeping the number of points."""
    count = len(curve)
    i, j = first_crossing(curve)
    while i >= 0:
        between, around = curve[i + 1 : j + 1].copy(), np.concatenate((curve[j + 1 :], curve[: i + 1]))
        curve = between if signed_area(between) > signed_area(around) else around
        i, j = first_crossing(curve)
    # Halving edges adds points without changing the shape, so it cannot make a new loop.
    while len(curve) < count:
        longest, most = 0, -1.0
        for i in range(len(curve)):
            length = abs(curve[i, 0] - curve[i - 1, 0]) + abs(curve[i, 1] - curve[i - 1, 1])
            if length > most:
                longest, most = i, length
        middle = np.empty((1, 2))
        for axis in range(2):
            middle[0, axis] = (curve[longest, axis] + curve[longest - 1, axis]) / 2
        curve = np.concatenate((curve[:longest], middle, curve[longest:]))
    return curve


@compiled
def brownian(curve: Points, step: float, scene: Any, rng: Rng) -> Points:
    """Every point takes a random step across the curve; neighbours' steps are correlated."""
    n, width, height = len(curve), scene[3], scene[4]
    kicks, moved = np.empty(n), np.empty((n, 2))
    for i in range(n):
        kicks[i] = rng.standard_normal()
    for i in range(n):
        after = i + 1 if i + 1 < n else 0
        along_x, along_y = curve[after, 0] - curve[i - 1, 0], curve[after, 1] - curve[i - 1, 1]
        span = along_x**2 + along_y**2 + TINY
        across = step * (kicks[i] + 2 * kicks[i - 1] + 2 * kicks[i - 2] + kicks[i - 3]) / np.sqrt(10 * span)
        # Sliding towards the middle of its neighbours keeps the points evenly spread.
        behind = (curve[i, 0] - curve[i - 1, 0]) * along_x + (curve[i, 1] - curve[i - 1, 1]) * along_y
        slide = 0.2 * min(max(0.5 - behind / span, -0.5), 0.5)
        moved[i, 0] = min(max(curve[i, 0] + across * along_y + slide * along_x, 0.0), width - 1)
        moved[i, 1] = min(max(curve[i, 1] - across * along_x + slide * along_y, 0.0), height - 1)
    return moved


@compiled
def best_splice(
    current: Points, moved: Points, arcs: int, samples: int, scene: Any, rng: Rng
) -> tuple[Points, float]:
    """The best of `samples` curves spliced from the arcs of two parents (section 3.2), and its score.

    Sums add over edges, so a splice is scored from its parents' arcs and the joints between them.
    """
    n, shift = len(current), int(rng.random() * len(current))
    parents = np.empty((2, n, 2))
    for i in range(n):  # the cuts fall somewhere new each time
        for axis in range(2):
            parents[0, i, axis], parents[1, i, axis] = current[i - shift, axis], moved[i - shift, axis]
    pieces = np.zeros((arcs, 2, 2, SUMS))  # an arc of either parent with its joint to either parent
    for arc in range(arcs):
        last = (arc + 1) * n // arcs - 1
        for own in range(2):
            parent, body = parents[own], pieces[arc, own, 0]
            for i in range(arc * n // arcs, last):
                _add_edge(body, parent, i, parent, i + 1, scene)
            for term in range(SUMS):
                pieces[arc, own, 1, term] = body[term]
            for following in range(2):
                _add_edge(
                    pieces[arc, own, following], parent, last, parents[following], (last + 1) % n, scene
                )
    best, best_genes, sums = -np.inf, 0, np.empty(SUMS)
    for sample in range(samples):
        # The first splices are drawn at random; the rest are mutations of the best so far.
        drawn = 1 + int(rng.random() * (2**arcs - 1))
        genes = drawn if sample < max(1, samples - arcs) else best_genes ^ (1 << (sample % arcs))
        sums[:] = 0
        for arc in range(arcs):
            own, following = (genes >> arc) & 1, (genes >> ((arc + 1) % arcs)) & 1
            for term in range(SUMS):
                sums[term] += pieces[arc, own, following, term]
        value = _log_probability(sums, scene)
        if genes and value > best:
            best, best_genes = value, genes
    child = np.empty((n, 2))
    for arc in range(arcs):
        for i in range(arc * n // arcs, (arc + 1) * n // arcs):
            for axis in range(2):
                child[i, axis] = parents[(best_genes >> arc) & 1, i, axis]
    return child, best


@compiled
def run(curve: Points, scene: Any, plan: Any, rng: Rng) -> tuple[Points, Field, Field, int]:
    """Metropolis steps (section 3.1), with splicing when `arcs` is not zero.

    Returns the best curve met, snapshots of it, the best score by each iteration from zero, and
    the number of moves accepted.
    """
    iterations, step, temperature, patience, arcs, samples = plan
    value = score(curve, scene)
    best, scores, snapshots = curve, np.full(iterations + 1, value), np.empty((SNAPSHOTS, len(curve), 2))
    accepted = refusals = done = shots = 0
    while done < iterations and refusals <= patience:
        if done * (SNAPSHOTS - 1) ** 2 >= shots**2 * iterations:  # denser early, when more happens
            for i in range(len(best)):
                snapshots[shots, i, 0], snapshots[shots, i, 1] = best[i, 0], best[i, 1]
            shots += 1
        proposal = brownian(curve, step, scene, rng)
        if arcs:
            proposal, proposed = best_splice(curve, proposal, arcs, samples, scene, rng)
        if first_crossing(proposal)[0] >= 0:
            proposal = remove_loops(proposal)
            proposed = score(proposal, scene)
        elif not arcs:
            proposed = score(proposal, scene)
        refusals += 1
        if rng.random() < np.exp(min((proposed - value) / temperature, 0.0)):  # equation 6
            curve, value, accepted, refusals = proposal, proposed, accepted + 1, 0
        if value > scores[done]:
            best = curve
        scores[done + 1] = max(value, scores[done])
        done += 1
    return best, snapshots[:shots], scores[: done + 1], accepted
