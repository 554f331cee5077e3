"""The compiled chain of Zhan et al. 2005: curves, their score, proposals and splicing.

It is one file because numba's cache does not notice changes in the files that a function calls.
A curve is an (n, 2) float64 array of x and y with positive area; edge i runs to point i + 1.
"""

from typing import NamedTuple

import numpy as np

from ridgeseg.arrays import Field, Points, Rng
from ridgeseg.compiling import compiled

BACKGROUND, RIDGE_SHARE, RIDGE_DENSITY, CONTRAST = range(4)  # the maps of a scene
LENGTH, AREA, OUTER, REMAINS, RIDGES, INNER, INNER_CONTRAST = range(7)  # the sums that add over edges
SUMS = 7
TINY = 1e-9
SNAPSHOTS = 6
TRIAL_SHARE = 1 / 6  # of the iterations, for which every start is tried

# Chosen on FVC's training fingers and the Neurotechnology sets; docs/methods.md gives the reasons.
INNER_WEIGHT = 0.5  # of log Pin, against log Pout
UNSEEN_COST = 0.3  # for the outer ring beyond the image; clean background costs 0 and ridges about 5
REMAINS_COST = 0.15  # for supposing that there was an earlier print at all
# The contrast outside a curve over that inside: remains up to the first, the same print from the second.
SURELY_REMAINS, SURELY_NOT_REMAINS = 0.5, 0.65


class Scene(NamedTuple):
    """Everything that a curve's score depends on. Lengths are in pixels."""

    maps: Field  # (rows, columns, 4) float32, averaged over a ring's width; at least 2 by 2
    cell: float  # the side of a cell of the maps
    ring_width: float
    width: float
    height: float
    compactness: float


class Moves(NamedTuple):
    """How a chain moves and when it stops, as in `ChainParameters`. With no arcs it does not splice."""

    iterations: int
    step: float
    temperature: float
    patience: int
    arcs: int = 0
    splices: int = 0


class Walk(NamedTuple):
    """What came of one chain."""

    best: Points  # the best curve met
    snapshots: Field  # (up to SNAPSHOTS, n, 2): the best curve so far, from the start onwards
    scores: Field  # the best score by each iteration, from zero
    accepted: int  # moves


@compiled
def _sample(scene: Scene, x: float, y: float) -> tuple[float, float, float, float]:
    """The four maps at a point of the image, by bilinear interpolation."""
    maps, per_pixel = scene.maps, 1 / scene.cell
    x = min(max(x * per_pixel - 0.5, 0.0), maps.shape[1] - 1.001)
    y = min(max(y * per_pixel - 0.5, 0.0), maps.shape[0] - 1.001)
    # Unsigned, so that numba need not check each index for counting from the end.
    left, top, right, bottom = np.uint32(x), np.uint32(y), np.uint32(x + 1), np.uint32(y + 1)
    across, down = np.float32(x - left), np.float32(y - top)

    def read(which: int) -> float:
        upper = maps[top, left, which] + across * (maps[top, right, which] - maps[top, left, which])
        lower = maps[bottom, left, which] + across * (maps[bottom, right, which] - maps[bottom, left, which])
        return float(upper + down * (lower - upper))

    return read(BACKGROUND), read(RIDGE_SHARE), read(RIDGE_DENSITY), read(CONTRAST)


@compiled
def _add_edge(sums: Field, x0: float, y0: float, x1: float, y1: float, scene: Scene) -> None:
    """Add the stretch of both rings beside the edge from (x0, y0) to (x1, y1)."""
    length = np.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2) + TINY
    half_ring = scene.ring_width / 2 / length
    out_x, out_y = (y1 - y0) * half_ring, (x0 - x1) * half_ring
    x, y = (x0 + x1 + 1) / 2, (y0 + y1 + 1) / 2
    inner, outer = _sample(scene, x - out_x, y - out_y), _sample(scene, x + out_x, y + out_y)
    beyond = _sample(scene, x + 2 * out_x, y + 2 * out_y)
    room = min(x + out_x, y + out_y, scene.width - x - out_x, scene.height - y - out_y)
    seen = min(max(0.5 + room / scene.ring_width, 0.0), 1.0)  # the outer ring's share in the image
    # Ridges outside are an earlier print's if the contrast falls at once and they then carry on.
    # A print's own pale side fades slowly, and its margin soon ends.
    ratio = (max(outer[CONTRAST], beyond[CONTRAST]) + 0.03) / (inner[CONTRAST] + 0.03)
    remains = min(max((SURELY_NOT_REMAINS - ratio) * (1 / (SURELY_NOT_REMAINS - SURELY_REMAINS)), 0.0), 1.0)
    sums[LENGTH] += length
    sums[AREA] += (x0 * y1 - x1 * y0) / 2
    sums[OUTER] += length * (seen * outer[BACKGROUND] - (1 - seen) * UNSEEN_COST)
    sums[REMAINS] -= length * seen * remains * max(outer[BACKGROUND], beyond[BACKGROUND])
    sums[RIDGES] += length * inner[RIDGE_SHARE]
    sums[INNER] += length * inner[RIDGE_DENSITY]
    sums[INNER_CONTRAST] += length * inner[CONTRAST]


@compiled
def _log_probability(sums: Field, compactness: float) -> float:
    """log PL = log Pin + log Pout (equations 3 to 5) as means over the rings, less raggedness."""
    if sums[AREA] <= 0:
        return -np.inf
    length = sums[LENGTH]
    balance = 1 - abs(1 - 2 * sums[RIDGES] / length)
    inner = INNER_WEIGHT * (np.log(max(balance, TINY)) + sums[INNER] / (sums[RIDGES] + TINY))
    paleness = 1 - sums[INNER_CONTRAST] / length  # about 0 on a print's clearest ridges
    # The likelier of two accounts of the outer ring: bare background, or background with remains on it.
    outer = sums[OUTER] / length + max(sums[REMAINS] / length - REMAINS_COST, 0.0)
    raggedness = length / np.sqrt(4 * np.pi * sums[AREA]) - 1
    return float(inner - paleness + outer - compactness * raggedness)


@compiled
def score(curve: Points, scene: Scene) -> float:
    """The curve's log PL: the higher, the more like a print's boundary."""
    sums = np.zeros(SUMS)
    for i in range(len(curve)):
        _add_edge(sums, curve[i - 1, 0], curve[i - 1, 1], curve[i, 0], curve[i, 1], scene)
    return _log_probability(sums, scene.compactness)


@compiled
def _side(curve: Points, a: int, b: int, c: int) -> float:
    return float(
        (curve[b, 0] - curve[a, 0]) * (curve[c, 1] - curve[a, 1])
        - (curve[b, 1] - curve[a, 1]) * (curve[c, 0] - curve[a, 0])
    )


@compiled
def _circles_once(curve: Points) -> bool:
    """Whether it goes once round its middle and never turns back, so that it cannot cross itself."""
    middle_x, middle_y, turns = curve[:, 0].mean(), curve[:, 1].mean(), 0
    for i in range(len(curve)):
        x0, y0 = curve[i - 1, 0] - middle_x, curve[i - 1, 1] - middle_y
        x1, y1 = curve[i, 0] - middle_x, curve[i, 1] - middle_y
        if x0 * y1 - x1 * y0 <= TINY:
            return False
        turns += y0 < 0 <= y1
    return turns == 1


@compiled
def first_crossing(curve: Points) -> tuple[int, int]:
    """Two edges that cross or touch without being neighbours, or (-1, -1)."""
    if _circles_once(curve):  # most do, which saves trying every pair
        return -1, -1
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
def brownian(curve: Points, step: float, scene: Scene, rng: Rng) -> Points:
    """Every point takes a random step across the curve; neighbours' steps are correlated."""
    n, width, height = len(curve), scene.width, scene.height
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
    current: Points, moved: Points, arcs: int, samples: int, scene: Scene, rng: Rng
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
        first, end = arc * n // arcs, (arc + 1) * n // arcs
        for own in range(2):
            body = pieces[arc, own, 0]
            x, y = parents[own, first, 0], parents[own, first, 1]
            for i in range(first + 1, end):
                _add_edge(body, x, y, parents[own, i, 0], parents[own, i, 1], scene)
                x, y = parents[own, i, 0], parents[own, i, 1]
            for term in range(SUMS):
                pieces[arc, own, 1, term] = body[term]
            for following in range(2):
                next_x, next_y = parents[following, end % n, 0], parents[following, end % n, 1]
                _add_edge(pieces[arc, own, following], x, y, next_x, next_y, scene)
    best, best_genes, sums = -np.inf, 0, np.empty(SUMS)
    for sample in range(samples):
        # The first splices are drawn at random; the rest are mutations of the best so far.
        drawn = 1 + int(rng.random() * (2**arcs - 1))
        genes = drawn if sample < max(1, samples - arcs) else best_genes ^ (1 << (sample % arcs))
        sums[:] = 0
        for arc in range(arcs):
            own, following = (genes >> arc) & 1, (genes >> (arc + 1 if arc + 1 < arcs else 0)) & 1
            for term in range(SUMS):
                sums[term] += pieces[arc, own, following, term]
        value = _log_probability(sums, scene.compactness)
        if genes and value > best:
            best, best_genes = value, genes
    child = np.empty((n, 2))
    for arc in range(arcs):
        for i in range(arc * n // arcs, (arc + 1) * n // arcs):
            for axis in range(2):
                child[i, axis] = parents[(best_genes >> arc) & 1, i, axis]
    return child, best


@compiled
def run(curve: Points, scene: Scene, moves: Moves, rng: Rng) -> Walk:
    """Metropolis steps from `curve` (section 3.1), each with splicing if `moves` has arcs."""
    value = score(curve, scene)
    best, scores = curve, np.full(moves.iterations + 1, value)
    snapshots = np.empty((SNAPSHOTS, len(curve), 2))
    accepted = refusals = done = shots = 0
    while done < moves.iterations and refusals <= moves.patience:
        if done * (SNAPSHOTS - 1) ** 2 >= shots**2 * moves.iterations:  # denser early, when more happens
            for i in range(len(best)):
                snapshots[shots, i, 0], snapshots[shots, i, 1] = best[i, 0], best[i, 1]
            shots += 1
        proposal = brownian(curve, moves.step, scene, rng)
        if moves.arcs:
            proposal, proposed = best_splice(curve, proposal, moves.arcs, moves.splices, scene, rng)
        if first_crossing(proposal)[0] >= 0:
            proposal = remove_loops(proposal)
            proposed = score(proposal, scene)
        elif not moves.arcs:
            proposed = score(proposal, scene)
        refusals += 1
        if rng.random() < np.exp(min((proposed - value) / moves.temperature, 0.0)):  # equation 6
            curve, value, accepted, refusals = proposal, proposed, accepted + 1, 0
        if value > scores[done]:
            best = curve
        scores[done + 1] = max(value, scores[done])
        done += 1
    return Walk(best, snapshots[:shots], scores[: done + 1], accepted)


@compiled
def run_fittest(starts: Field, scene: Scene, moves: Moves, rng: Rng) -> Walk:
    """The whole chain from the one of the (starts, n, 2) curves that does best in a short trial.

    A curve round a print and its ghost is a local best that small moves never leave, so there are
    several starts. Their own scores say too little, as a threshold places each only roughly.
    """
    trial = Moves(int(moves.iterations * TRIAL_SHARE), *moves[1:])
    fittest, best = 0, -np.inf
    for which in range(len(starts)):
        reached = run(starts[which], scene, trial, rng).scores[-1]
        if reached > best:
            fittest, best = which, reached
    return run(starts[fittest], scene, moves, rng)
