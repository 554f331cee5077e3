"""Turns a picture of a mask into a mask, and refuses a picture of a print."""

import cv2
import numpy as np

from ridgeseg.arrays import Grey, Mask
from ridgeseg.errors import BadImage
from ridgeseg.images.record import Pixels

MOST_STRAY_LEVELS = 4  # with more levels that fill no area, the picture is lossy or smoothed
LOSSY_ERROR = 24  # in such a picture, levels this near to the ground are the ground
LEAST_LOSSY_LABEL = 0.02  # and a level with less of the foreground than this is part of an edge
LEAST_EVEN = 0.05  # of the picture, that has no noise at all
MOST_BLURRED = 0.25  # of the picture, that lies between labels
MOST_TEXTURED = 0.005  # of the picture, that is uneven and far from any outline
LONGEST_PLAIN_OUTLINE = 1500  # pixels; a sliver or a few specks are thin too, but short
MOST_EDGE = 0.15  # pixels of outline to each of area; ridges have 0.5 at 500 dpi, and 0.25 at 1000
DARK = 16


def two_levels(pixels: Pixels, black_is_foreground: bool) -> Mask:
    """The mask that a picture shows: (height, width) uint8, 255 = fingerprint.

    The darkest level is the ground and every other label or colour is fingerprint, or the other way
    round if `black_is_foreground`. On a transparent layer, the paint is the fingerprint. Soft edges are
    cut half way. Raises `BadImage` if the picture is not of a mask.
    """
    grey, _, alpha = pixels
    mask = _above_ground(grey)
    if black_is_foreground:
        mask = cv2.bitwise_not(mask)
    if alpha is not None and 2 * int(alpha.min()) <= (most := int(alpha.max())):
        painted = _brighter(alpha, most // 2)
        mask = mask & painted if _has_own_ground(grey[alpha == most]) else painted
    if _is_striped(mask):
        raise BadImage("it shows ridges, so it is not a mask")
    return mask


def _brighter(grey: Grey, level: int) -> Mask:
    return cv2.threshold(grey, level, 255, cv2.THRESH_BINARY)[1]


def _has_own_ground(paint: Grey) -> bool:
    """Whether the opaque part is itself black and white, as in a mask with a corner rubbed out."""
    return 0.01 < float(np.mean(paint < DARK)) < 0.99


def _above_ground(grey: Grey) -> Mask:
    brightest = int(grey.max())
    mask = _brighter(grey, 0)
    if np.array_equal(mask & brightest, grey):  # black and one other level
        return mask
    counts = _histogram(grey)
    even_counts = _histogram(grey, cv2.bitwise_not(_brighter(_local_range(grey, 3), 0)))
    ground, labels = _ground_and_labels(counts, even_counts)
    if ground > brightest // 2 and not labels:
        mask = _brighter(grey, brightest // 2)  # fingerprint throughout
    else:
        mask = _brighter(grey, (ground + min(labels, default=brightest)) // 2)

    tolerance = (brightest - ground) // 5
    between = np.abs(np.arange(256)[:, None] - [ground, *labels, brightest]).min(axis=1) > tolerance
    is_noise = np.count_nonzero(counts) > MOST_STRAY_LEVELS and even_counts.sum() < LEAST_EVEN * grey.size
    is_shaded = counts[between].sum() > MOST_BLURRED * grey.size
    if is_noise or is_shaded or _is_textured(grey, mask, tolerance // 2):
        raise BadImage("it has many grey levels, so it is not a mask")
    return mask


def _ground_and_labels(counts: Grey, even_counts: Grey) -> tuple[int, list[int]]:
    """From the histograms of all pixels, and of those whose eight neighbours have the same level."""
    # A label fills areas. The levels of a soft edge or of JPEG's ripples lie in lines and specks.
    fills = even_counts > counts / 3
    is_lossy = np.count_nonzero(counts) - np.count_nonzero(fills) > MOST_STRAY_LEVELS
    darkest = int(np.flatnonzero(counts)[0])
    if is_lossy:
        fills &= even_counts >= LEAST_LOSSY_LABEL * even_counts[darkest + LOSSY_ERROR :].sum()
    levels: list[int] = np.flatnonzero(fills).tolist()
    ground = levels[0] if levels and levels[0] - darkest <= LOSSY_ERROR else darkest
    return ground, [level for level in levels if level > ground + (LOSSY_ERROR if is_lossy else 0)]


def _histogram(grey: Grey, where: Mask | None = None) -> Grey:
    return cv2.calcHist([grey], [0], where, [256], [0, 256]).ravel()


def _local_range(grey: Grey, side: int) -> Grey:
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))


def _is_textured(grey: Grey, mask: Mask, tolerance: int) -> bool:
    """Whether whole areas are uneven, beyond the reach of JPEG's ripples round the outline."""
    uneven = cv2.subtract(_brighter(_local_range(grey, 5), tolerance), _local_range(mask, 17))
    areas = cv2.morphologyEx(uneven, cv2.MORPH_OPEN, np.ones((13, 13), np.uint8))
    return cv2.countNonZero(areas) > MOST_TEXTURED * grey.size


def _is_striped(mask: Mask) -> bool:
    """Whether the outline is long and runs all through the shape, as in a black-and-white print."""
    height, width = mask.shape
    if min(height, width) < 2:
        return False
    edges = (
        cv2.norm(mask[1:], mask[:-1], cv2.NORM_L1) + cv2.norm(mask[:, 1:], mask[:, :-1], cv2.NORM_L1)
    ) / 255
    if edges < LONGEST_PLAIN_OUTLINE + height + width:
        return False
    inside = cv2.countNonZero(mask)
    return edges > MOST_EDGE * min(inside, mask.size - inside)
