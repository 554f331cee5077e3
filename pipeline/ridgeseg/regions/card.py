"""Pages of prints: a ten-print card, or prints in no known order."""

import cv2
import numpy as np

from ridgeseg.regions.layout import LEFT_SLAP, RIGHT_SLAP, THUMBS
from ridgeseg.regions.patch import Patch, turn
from ridgeseg.regions.region import Found
from ridgeseg.regions.slap import read_slap
from ridgeseg.regions.tips import Tip, find_tips, finger_wide, is_fingertip

LEAST_ROLLED_MM2, LEAST_LOOSE_MM2 = 200, 80
BOXES, FEWEST_IN_ROW = 5, 3
HALF_ROW_MM = 18  # a rolled print's box is 38 mm high
BOX_PITCH_MM, ROW_PITCH_MM = (30, 48), (28, 60)
HALF_THUMBS = 0.55  # the two plain thumbs' boxes together are about as wide as one rolled box
LEAST_EVIDENCE, LEAST_ROLLED_EVIDENCE = -1.0, -3.0
FROM_LAYOUT = ("position-from-layout",)


def read_card(pads: list[Patch]) -> list[Found] | None:
    """The prints of a ten-print card, or None if the pads do not lie as on one.

    The card has a row of rolled prints for the right hand and one for the left, each from the thumb.
    Below them are the left slap, the left and right thumbs, and the right slap.
    """
    large = [pad for pad in pads if pad.area > LEAST_ROLLED_MM2]
    if not large:
        return None
    places = Patch.joined(large).places
    skew = -cv2.minAreaRect(np.column_stack([places.real, places.imag]).astype(np.float32))[2]
    angle = _most_arched(large, skew)
    pads = finger_wide(pads, angle)
    centres = np.array([pad.centre * turn(angle) for pad in pads])
    rolled = np.array([pad.area > LEAST_ROLLED_MM2 for pad in pads])

    rows, levels, below = [], [], np.ones(len(pads), bool)
    for _ in range(2):
        highest = np.sort(centres.imag[rolled & below])[:BOXES]
        if len(highest) < FEWEST_IN_ROW:
            return None
        levels.append(np.median(highest))
        rows.append(rolled & below & (abs(centres.imag - levels[-1]) < HALF_ROW_MM))
        below = centres.imag >= levels[-1] + HALF_ROW_MM
    if min(row.sum() for row in rows) < FEWEST_IN_ROW:
        return None
    across = centres.real[rows[0] | rows[1]]
    pitch = np.ptp(across) / (BOXES - 1)
    if not (
        BOX_PITCH_MM[0] < pitch < BOX_PITCH_MM[1]
        and ROW_PITCH_MM[0] < levels[1] - levels[0] < ROW_PITCH_MM[1]
    ):
        return None

    def chosen(which: np.ndarray) -> list[Patch]:
        return [pads[index] for index in np.flatnonzero(which)]

    boxes = (centres.real - across.min()) / pitch
    found = []
    for first, row in zip((1, 6), rows, strict=True):
        for box in range(BOXES):
            if inside := chosen(row & (np.rint(boxes) == box)):
                found.append(Found(Patch.joined(inside), angle, first + box, FROM_LAYOUT))
    sides = np.digitize(boxes - (BOXES - 1) / 2, (-HALF_THUMBS, HALF_THUMBS))
    for side, group in enumerate((LEFT_SLAP, THUMBS, RIGHT_SLAP)):
        fingers = read_slap(chosen(below & (sides == side)), group, angle)
        found += [finger._replace(flags=FROM_LAYOUT + finger.flags) for finger in fingers]
    above = chosen(centres.imag <= levels[0] - HALF_ROW_MM)
    return found + [
        Found(tip.patch, angle, None) for tip in find_tips(above, angle) if is_fingertip(tip.patch, tip.angle)
    ]


def loose_prints(pads: list[Patch]) -> list[Tip]:
    """Every print on a page, from the top down, without the lower joints of any."""
    angle = _most_arched([pad for pad in pads if pad.area > LEAST_LOOSE_MM2], 0)
    tips = find_tips(finger_wide(pads, angle), angle)
    return [tip for tip in tips if _is_print(tip)]


def _is_print(tip: Tip) -> bool:
    if is_fingertip(tip.patch, tip.angle):
        return True
    # No lower joint is as wide as a rolled print, so one of those needs no arch.
    return tip.evidence > (LEAST_ROLLED_EVIDENCE if tip.patch.area > 2 * LEAST_ROLLED_MM2 else LEAST_EVIDENCE)


def _most_arched(pads: list[Patch], skew: float) -> float:
    """Which side of a page is its top: `skew`, or that and some quarter turns."""
    return max(
        (skew + quarter for quarter in (0, 90, 180, 270)), key=lambda a: sum(pad.arch(a) for pad in pads)
    )
