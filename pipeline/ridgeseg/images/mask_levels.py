"""Turns a picture of a mask into a mask, and refuses a picture of a print."""

import cv2
import numpy as np

from ridgeseg.arrays import Grey, Mask
from ridgeseg.errors import BadImage
from ridgeseg.images.record import Pixels

MOST_LABELS = 40  # with more levels than this, the picture is lossy or smoothed
LOSSY_ERROR = 24  # in such a picture, levels this near to the ground are the ground
MOST_BLURRED = 0.25  # of the picture, that lies between labels
MOST_TEXTURED = 0.005  # of the picture, that is uneven and far from any outline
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
    mask = _brighter(grey, 0)
    if cv2.norm(mask, grey, cv2.NORM_INF) == 0:
        return mask
    counts = _histogram(grey)
    # A label fills areas. The levels of a soft edge or of JPEG's ripples lie in lines and specks.
    even = cv2.bitwise_not(_brighter(_local_range(grey, 3), 0))
    labels = np.flatnonzero(_histogram(grey, even) > counts / 3)
    levels = np.flatnonzero(counts)
    ground, brightest = int(levels[0]), int(levels[-1])
    is_lossy = len(levels) > MOST_LABELS
    if len(labels) and labels[0] - ground <= LOSSY_ERROR:
        ground = int(labels[0])
    labels = labels[labels > ground + (LOSSY_ERROR if is_lossy else 0)]
    if ground == brightest or (ground > brightest // 2 and not len(labels)):
        mask = _brighter(grey, brightest // 2)  # all fingerprint
    else:
        mask = _brighter(grey, (ground + int(labels[0] if len(labels) else brightest)) // 2)

    tolerance = (brightest - ground) // 5
    between = np.abs(np.arange(256)[:, None] - [ground, *labels, brightest]).min(axis=1) > tolerance
    if counts[between].sum() > MOST_BLURRED * grey.size or _is_textured(grey, mask, tolerance // 2):
        raise BadImage("it has many grey levels, so it is not a mask")
    return mask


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
    if edges < 8 * (height + width):  # four rounded shapes, each of the picture's size, have less
        return False
    inside = cv2.countNonZero(mask)
    return edges > 0.15 * min(inside, mask.size - inside)
