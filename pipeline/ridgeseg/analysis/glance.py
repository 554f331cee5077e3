"""The everyday test of a claimed resolution: a few patches' spectra, and no network."""

from functools import lru_cache

import cv2

from ridgeseg.analysis.spectrum import PATCH, Wave, strongest_wave
from ridgeseg.arrays import WORKING_DPI, Grey, Size

Periods = tuple[float, float]  # the shortest and longest, in pixels at 500 dpi

TYPICAL = (6.2, 11.7)  # so far from either limit that the rest of a finger cannot be beyond them
LONGEST_WAVE = 24  # a longer one is an edge or shading, which says nothing about ridges
STRAY = 1.07  # parts of a finger are this much coarser than the whole
NOISE_CLARITY, FULL_CLARITY = 0.01, 0.03  # a wave has no vote, and a whole one
PATCHES_PER_VOTE, MOST_VOTES = 80, 6  # a larger picture holds more that is not the print
DOUBT = -3  # votes at which to give up
MOST_WAVES, MOST_PLACES = 24, 400


def ridges_fit(grey: Grey, dpi: float, believed: Periods) -> bool:
    """Whether patches from the middle outwards, taken at `dpi`, show ridges of a `believed` period.

    Patches vote until there is a majority; for most prints the first one is enough. False says only
    that a closer look is needed: the ridges may be faint, or there may be none.
    """
    side = round(PATCH * dpi / WORKING_DPI)
    needed = min(1 + grey.size // (PATCHES_PER_VOTE * side**2), MOST_VOTES)
    votes, seen = 0.0, 0
    for top, left in _places(grey.shape, side):
        patch = grey[top : top + side, left : left + side]
        wave = strongest_wave(patch if side == PATCH else _resampled(patch))
        if wave is None:
            continue
        seen += 1
        vote = _vote(wave, believed)
        votes += vote if needed == 1 else _in_a_scene(vote, wave)
        if votes >= needed or votes <= DOUBT or seen == MOST_WAVES:
            break
    return votes >= needed


def _vote(wave: Wave, believed: Periods) -> float:
    """From 1, for clear ridges of typical spacing, to -1, for clear ones that contradict the claim."""
    if wave.period > LONGEST_WAVE or wave.clarity < NOISE_CLARITY:
        return 0
    weight = min(1, (wave.clarity - NOISE_CLARITY) / (FULL_CLARITY - NOISE_CLARITY))
    finest, coarsest = believed
    if not finest < wave.period < coarsest:
        return -weight / 3 if coarsest <= wave.period < coarsest * STRAY else -weight
    return weight if TYPICAL[0] < wave.period < TYPICAL[1] else weight / 2


def _in_a_scene(vote: float, wave: Wave) -> float:
    """A large picture may hold other fine patterns, so dissent counts double, and text not at all."""
    return 0 if wave.on_axis else min(vote, 2 * vote)


def _resampled(patch: Grey) -> Grey:
    averaging = cv2.INTER_AREA if len(patch) >= 2 * PATCH else cv2.INTER_LINEAR
    return cv2.resize(patch, (PATCH, PATCH), interpolation=averaging)


@lru_cache(maxsize=64)
def _places(size: Size, side: int) -> list[tuple[int, int]]:
    """Top left corners of patches all over the image, nearest first to a point just above the middle.

    Ridges are plainest there: at the core they turn, and below it lies the crease.
    """
    height, width = size
    if min(size) < side:
        return []
    step = max(side * 3 // 4, round((height * width / MOST_PLACES) ** 0.5))
    first_top, first_left = (height - side) * 2 // 5, (width - side) // 2
    tops = range(first_top % step, height - side + 1, step)
    lefts = range(first_left % step, width - side + 1, step)
    corners = [(top, left) for top in tops for left in lefts]
    return sorted(corners, key=lambda corner: (corner[0] - first_top) ** 2 + (corner[1] - first_left) ** 2)
