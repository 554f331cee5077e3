"""How the mask is used in extraction. docs/minutiae.md says why the obvious ways are not."""

from typing import NamedTuple

import cv2
import numpy as np

from ridgeseg.arrays import WORKING_DPI, Field, Grey, Mask, Points, as_grey, as_mask
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.minutiae.nist import MOST_MINUTIAE, mindtct
from ridgeseg.minutiae.templates import MINUTIA, rescaled
from ridgeseg.pictures import depth_inside, fade_background

# Lengths are in pixels at 500 dpi.
MARGIN = 24  # round the mask's box, since mindtct is blind near an image's edge
BLOCK = 8  # mindtct's; a box that starts on one gives the minutiae that the whole image would
LOOK_AHEAD = 14  # one and a half ridge periods
ENOUGH_MINUTIAE = 30
ONE_VALLEY = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
BLANK_CONTRAST = 0.1  # as a share of the print's usual contrast
HOLE_DEPTH = 24  # nearer the mask's edge, a blank is only where the print fades out
LEAST_HOLE = 300  # in area; true minutiae lie beside the smaller blanks of a dry or wet print
HOLE_RIM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (21, 21))
CLIPPED_PERCENT = 1  # of the print's pixels, at each end of its range of grey
LEAST_ROLLED_AREA = 270_000  # 700 mm^2. So large a print usually reaches the limit on minutiae
LEAST_RANGE = 32  # stretching a narrower one fully would only raise noise


class Extracted(NamedTuple):
    """One finger's minutiae, and what was left out."""

    minutiae: Points  # in the image's own coordinates
    rejected: int  # how many more mindtct found, which the mask ruled out
    at_limit: bool  # nbis-py kept only its best


def stretched(image: Grey, mask: Mask) -> Grey:
    """The image with the print's own greys spread from black to white, since mindtct skips pale blocks."""
    below = cv2.calcHist([image], [0], mask, [256], [0, 256]).cumsum()
    darkest, lightest = np.searchsorted(
        below, below[-1] * np.array([CLIPPED_PERCENT, 100 - CLIPPED_PERCENT]) / 100
    )
    return cv2.LUT(image, as_grey((np.arange(256) - darkest) * 255 / max(lightest - darkest, LEAST_RANGE)))


def _holes_in(image: Grey, mask: Mask, depth: Field) -> Mask:
    """The holes, scars and blots that a mask filled, with their rims: large blanks deep inside it."""
    contrast = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, ONE_VALLEY)
    usual = cv2.mean(contrast, mask)[0]
    blank = as_mask((contrast < BLANK_CONTRAST * usual) & (depth > HOLE_DEPTH))
    if cv2.countNonZero(blank) < LEAST_HOLE:  # as in most prints
        return np.zeros_like(blank)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(blank)
    holes = np.flatnonzero(statistics[:, cv2.CC_STAT_AREA] >= LEAST_HOLE)
    return cv2.dilate(as_mask(np.isin(labels, holes[holes > 0])), HOLE_RIM)  # label 0 is all the rest


def trusted(minutiae: Points, image: Grey, mask: Mask) -> Points:
    """Which minutiae lie in the mask, clear of holes, and would still if their ridge ran a little further.

    A ridge that stops because the print does makes a false ending that faces outwards. A fixed
    margin would drop those, but also the true minutiae that lie along the edge. A poor print keeps
    its best doubtful ones, since a matcher can do nothing with a handful.
    """
    (height, width), depth = mask.shape, depth_inside(mask)
    angle = np.radians(minutiae["angle"])

    def depth_ahead(share: float) -> Points:
        x = np.clip(minutiae["x"] - share * LOOK_AHEAD * np.cos(angle), 0, width - 1).astype(int)
        y = np.clip(minutiae["y"] + share * LOOK_AHEAD * np.sin(angle), 0, height - 1).astype(int)
        return depth[y, x]

    inside = (depth_ahead(0) > 0) & (_holes_in(image, mask, depth)[minutiae["y"], minutiae["x"]] == 0)
    kept = inside & (depth_ahead(1) > 0)
    doubtful = np.flatnonzero(inside & ~kept)
    best_first = np.lexsort((-depth_ahead(0)[doubtful], -depth_ahead(0.5)[doubtful]))
    kept[doubtful[best_first[: max(0, ENOUGH_MINUTIAE - int(kept.sum()))]]] = True
    return kept


def find_minutiae(image: Grey, mask: Mask | None, dpi: float) -> Extracted:
    """The minutiae of one finger.

    Args:
        image: (height, width) uint8.
        mask: The same size, 255 on that finger; with None, all of the image is used as it is.
        dpi: The image's.

    Returns:
        The minutiae as (n,) `MINUTIA`, with counts of what was left out.
    """
    if mask is None:
        found = mindtct(to_working(image, dpi))
        return Extracted(_in_image(found, image, dpi), 0, len(found) >= MOST_MINUTIAE)
    if not mask.any():
        return Extracted(np.zeros(0, MINUTIA), 0, False)
    x, y, width, height = cv2.boundingRect(mask)
    margin = round(MARGIN * dpi / WORKING_DPI)
    left, top = (max(0, start - margin) // BLOCK * BLOCK for start in (x, y))
    box = np.s_[top : y + height + margin, left : x + width + margin]
    working = to_working(image[box], dpi)
    own = resize_mask(mask[box], working.shape)
    found, is_trusted = _judged_minutiae(working, own)
    kept = _in_image(found[is_trusted], image[box], dpi)
    kept["x"] += left
    kept["y"] += top
    return Extracted(kept, len(found) - len(kept), len(found) >= MOST_MINUTIAE)


def _judged_minutiae(image: Grey, mask: Mask) -> tuple[Points, Points]:
    """mindtct's minutiae at 500 dpi, and which are trusted.

    Fading the background matches worse, so it is done only where its minutiae would crowd out the print's.
    """
    clearer = stretched(image, mask)
    if cv2.countNonZero(mask) < LEAST_ROLLED_AREA:
        found = mindtct(clearer)
        is_trusted = trusted(found, image, mask)
        if len(found) < MOST_MINUTIAE or is_trusted.all():
            return found, is_trusted
    found = mindtct(fade_background(clearer, mask, WORKING_DPI))
    return found, trusted(found, image, mask)


def _in_image(found: Points, image: Grey, dpi: float) -> Points:
    """From 500 dpi back to the image's own resolution."""
    found = rescaled(found, dpi / WORKING_DPI)
    return found[(found["x"] < image.shape[1]) & (found["y"] < image.shape[0])]
