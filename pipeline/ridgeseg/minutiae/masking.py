"""How the mask is used in extraction. docs/minutiae.md says why the obvious ways are not."""

import numpy as np

from ridgeseg.arrays import WORKING_DPI, Grey, Mask, Points
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.minutiae.nist import MOST_MINUTIAE, mindtct
from ridgeseg.pictures import depth_inside, fade_background

LOOK_AHEAD = 14  # pixels at 500 dpi, one and a half ridge periods
ENOUGH_MINUTIAE = 30


def rescaled(minutiae: Points, factor: float) -> Points:
    scaled = minutiae.copy()
    for axis in "xy":
        scaled[axis] = np.floor((minutiae[axis] + 0.5) * factor)
    return scaled


def trusted(minutiae: Points, mask: Mask, dpi: float) -> Points:
    """Which minutiae lie in the mask, and would still if their ridge ran a little further.

    A ridge that stops because the print does makes a false ending that faces outwards. A fixed
    margin would drop those, but also the true minutiae that lie along the edge. A poor print keeps
    its best doubtful ones, since a matcher can do nothing with a handful.
    """
    (height, width), depth = mask.shape, depth_inside(mask)
    angle = np.radians(minutiae["angle"])

    def depth_ahead(share: float) -> Points:
        reach = share * LOOK_AHEAD * dpi / WORKING_DPI
        x = np.clip(minutiae["x"] - reach * np.cos(angle), 0, width - 1).astype(int)
        return depth[np.clip(minutiae["y"] + reach * np.sin(angle), 0, height - 1).astype(int), x]

    inside = depth_ahead(0) > 0
    kept = inside & (depth_ahead(1) > 0)
    doubtful = np.flatnonzero(inside & ~kept)
    best_first = np.lexsort((-depth_ahead(0)[doubtful], -depth_ahead(0.5)[doubtful]))
    kept[doubtful[best_first[: max(0, ENOUGH_MINUTIAE - int(kept.sum()))]]] = True
    return kept


def find_minutiae(image: Grey, mask: Mask | None, dpi: float) -> tuple[Points, int]:
    """Minutiae in the image's own coordinates, and how many the mask rejected."""

    def extract(working: Grey) -> Points:
        found = rescaled(mindtct(working), dpi / WORKING_DPI)
        return found[(found["x"] < image.shape[1]) & (found["y"] < image.shape[0])]

    working = to_working(image, dpi)
    found = extract(working)
    if mask is None:
        return found, 0
    kept = found[trusted(found, mask, dpi)]
    rejected = len(found) - len(kept)
    if len(found) >= MOST_MINUTIAE and rejected:  # the background has crowded out part of the print
        found = extract(fade_background(working, resize_mask(mask, working.shape), WORKING_DPI))
        kept = found[trusted(found, mask, dpi)]
    return kept, rejected
