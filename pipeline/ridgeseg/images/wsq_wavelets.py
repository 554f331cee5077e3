"""WSQ's wavelet transform, undone: 64 subbands become one image.

It follows the FBI's specification, IAFIS-IC-0110. Every sum is taken in float32, low band first and in
order of position, since that gives the very pixels of NIST's reference images.

A `path` names a part of the transform by the quarters that lead to it, each numbered 0 to 3 row by row.
A `band` is the `LOW` or `HIGH` half of a row or column.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ridgeseg.arrays import Field, Grey, Size
from ridgeseg.compiling import compiled

LOW, HIGH = 0, 1
ACROSS, DOWN = 1, 2  # the bits of a quarter's number
GROUP = 5  # taps that are applied in one pass; the usual filters need no more
LEAST_SIDE = 32  # any shorter, and some subbands might be empty

Path = tuple[int, ...]


class Filters(NamedTuple):
    """The two filters that join a low band and a high one."""

    # (2, 2, a multiple of GROUP) float32: by band, then by the parity of the place that is being filled,
    # what each of the band's samples around that place adds to it
    weights: Field
    is_even: bool  # whether the filters have an even length, and so are centred between two places


def joining_filters(low_half: Field, high_half: Field, longest: int) -> Filters:
    """The inverse of the filters that split an image, each of which is given from its centre outwards.

    `longest` is the number of taps in the longer of them.
    """
    is_even = longest % 2 == 0
    reach = (longest + 1) // 4
    weights = np.zeros((2, 2, (2 * reach // GROUP + 1) * GROUP), np.float32)
    for band, parity, index in np.ndindex(weights.shape):
        # Each band is restored by the other's filter, with every second tap negated.
        half = high_half if band == LOW else low_half
        ahead = parity - 2 * (index - weights.shape[2] // 2) - (0 if is_even else band)
        tap = ahead - 1 if is_even and ahead > 0 else abs(ahead)
        starts_negated = is_even and (band == LOW or ahead <= 0)
        if tap < len(half):
            weights[band, parity, index] = -half[tap] if (tap + starts_negated) % 2 else half[tap]
    return Filters(weights, is_even)


@lru_cache(maxsize=4096)  # a collection has few sizes
def subband_sizes(size: Size, path: Path = ()) -> tuple[Size, ...]:
    """The size of each subband of an image, in the order in which a file holds them."""
    if not _is_split(path):
        return (size,)
    sizes: list[Size] = []
    for quarter in range(4):
        down, across = divmod(quarter ^ _low_quarter(path), 2)
        sizes += subband_sizes(((size[0] + 1 - down) // 2, (size[1] + 1 - across) // 2), (*path, quarter))
    return tuple(sizes)


def rebuild(subbands: Iterator[Field], filters: Filters, path: Path = ()) -> Field:
    """The (height, width) float32 image, from float32 subbands that have exactly its `subband_sizes`."""
    if not _is_split(path):
        return next(subbands)
    quarters = [rebuild(subbands, filters, (*path, quarter)) for quarter in range(4)]
    low = _low_quarter(path)
    down, across = low ^ DOWN, low ^ ACROSS
    return _join(quarters[low], quarters[down], quarters[across], quarters[down ^ ACROSS], filters)


def _is_split(path: Path) -> bool:
    return len(path) < 2 or (len(path) < 4 and path[0] == 0 and path[1] < 3) or path == (0, 0, 0, 0)


def _low_quarter(path: Path) -> int:
    """The quarter that is low both ways. A high band's spectrum is mirrored, so its halves change places."""
    return path[-1] if path else 0


@compiled
def _join(low: Field, high_down: Field, high_across: Field, high_both: Field, filters: Filters) -> Field:
    """Four quarters as one part of twice the size: each row is joined down the columns, then across."""
    height, width = len(low) + len(high_down), low.shape[1] + high_across.shape[1]
    low_rows, high_rows = _mirrors(height, filters)
    low_columns, high_columns = _mirrors(width, filters)
    left = _extended(low, low_rows), _extended(high_down, high_rows)
    right = _extended(high_across, low_rows), _extended(high_both, high_rows)
    lows, highs, margin = low.shape[1], high_across.shape[1], filters.weights.shape[2] // 2
    lines = np.empty(lows + 2 * margin, np.float32), np.empty(lows + 2 * margin, np.float32)
    evens, odds = np.empty(lows, np.float32), np.empty(highs, np.float32)
    joined = np.empty((height, width), np.float32)
    for y in range(height):
        _filter(left, y // 2 * lows, lows, filters.weights, y % 2, lines[LOW][margin : margin + lows])
        _filter(right, y // 2 * highs, highs, filters.weights, y % 2, lines[HIGH][margin : margin + highs])
        _fill_margins(lines[LOW], margin, lows, low_columns)
        _fill_margins(lines[HIGH], margin, highs, high_columns)
        for parity in range(2):
            _filter(lines, 0, 1, filters.weights, parity, odds if parity else evens)
        for x in range(highs):
            joined[y, 2 * x], joined[y, 2 * x + 1] = evens[x], odds[x]
        if lows > highs:
            joined[y, width - 1] = evens[highs]
    return joined


class Mirror(NamedTuple):
    """How a band goes on past its ends. There is an entry for each of its samples and of its margins'."""

    sources: NDArray[np.uint64]  # the sample that is repeated here
    signs: Field  # by which it is multiplied: 1, 0 or -1


@compiled
def _mirrors(length: int, filters: Filters) -> tuple[Mirror, Mirror]:
    """Those of the low and the high band of a line that is itself mirrored at its ends."""
    margin = filters.weights.shape[2] // 2
    count = (length + 1) // 2 + 2 * margin
    sources, signs = np.empty((2, count), np.uint64), np.empty((2, count), np.float32)
    first, last = -1 if filters.is_even else 0, length - 1
    for band in range(2):
        is_antisymmetric = filters.is_even and band == HIGH
        for index in range(count):
            place, sign = 2 * (index - margin) + (0 if filters.is_even else band), 1
            while place < 0 or place > last:
                place = 2 * (first if place < 0 else last) - place
                sign = -sign if is_antisymmetric else sign
            if is_antisymmetric and place == last:  # it is its own opposite, so the band leaves it out
                place = sign = 0
            sources[band, index], signs[band, index] = place // 2, sign
    return Mirror(sources[LOW], signs[LOW]), Mirror(sources[HIGH], signs[HIGH])


@compiled
def _extended(quarter: Field, mirror: Mirror) -> Field:
    """Its rows one after another, with margins above and below."""
    width = quarter.shape[1]
    extended = np.empty(len(mirror.sources) * width, np.float32)
    for row in range(len(mirror.sources)):
        source, sign = mirror.sources[row], mirror.signs[row]
        for x in range(width):
            extended[np.uint64(row * width + x)] = sign * quarter[source, x]
    return extended


@compiled
def _fill_margins(line: Field, margin: int, samples: int, mirror: Mirror) -> None:
    for index in range(margin):
        line[index] = mirror.signs[index] * line[margin + np.int64(mirror.sources[index])]
    for index in range(margin + samples, len(line)):
        line[index] = mirror.signs[index] * line[margin + np.int64(mirror.sources[index])]


@compiled
def _filter(
    bands: tuple[Field, Field], start: int, step: int, weights: Field, parity: int, out: Field
) -> None:
    """Make `out[x]` the weighted sum of each band's samples from `start + x` on, `step` apart."""
    for x in range(len(out)):
        out[x] = 0
    for band in range(2):
        samples = bands[band]
        for first in range(0, weights.shape[2], GROUP):
            at = start + first * step
            taps = weights[band, parity, first:]
            group = taps[0], taps[1], taps[2], taps[3], taps[4]  # a tuple stays in registers
            for x in range(len(out)):
                total = out[x]
                for tap in range(GROUP):
                    # Unsigned, so that numba need not check the index for counting from the end.
                    total += samples[np.uint64(at + tap * step + x)] * group[tap]
                out[x] = total


@compiled
def to_grey(image: Field, scale: np.float32, shift: np.float32) -> Grey:
    """`image * scale + shift`, rounded and clipped to uint8."""
    grey = np.empty(image.shape, np.uint8)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            level = image[y, x] * scale + shift + np.float32(0.5)
            grey[y, x] = np.int32(min(level, np.float32(255)) if level > 0 else np.float32(0))
    return grey
