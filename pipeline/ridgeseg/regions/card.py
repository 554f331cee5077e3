"""Pages of prints: a ten-print card, or prints in no known order."""

from collections import defaultdict
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from ridgeseg.regions.layout import LEFT_SLAP, RIGHT_SLAP, THUMBS, Group
from ridgeseg.regions.pads import have_waist
from ridgeseg.regions.patch import Patch, turn
from ridgeseg.regions.region import Found
from ridgeseg.regions.slap import read_slap
from ridgeseg.regions.tips import SMALL_TIP_MM2, find_tips, finger_wide, is_fingertip

LEAST_ROLLED_MM2, WIDEST_ROLLED_MM = 200, 36
BOXES, FEWEST_IN_ROW, MOST_IN_ROW = 5, 3, 7
HALF_ROW_MM = 18  # a rolled print's box is 38 mm high
BOX_PITCH_MM, ROW_PITCH_MM = (30, 48), (28, 60)
HALF_THUMBS = 0.55  # the two plain thumbs' boxes together are about as wide as one rolled box
LEAST_EVIDENCE = -1.0
INKED_PLAIN, INKED_ROLLED = 2, 3  # impression types
UPRIGHT_ARCH = 0.12  # how much better the ridges must arch another way for a page to be turned


def read_card(pads: list[Patch]) -> list[Found]:
    """The prints of a ten-print card, any way up; none if the pads do not lie as on one.

    The card has a row of rolled prints for the right hand and one for the left, each from the thumb.
    Below them are the left slap, the left and right thumbs, and the right slap.
    """
    large = [pad for pad in pads if pad.area > LEAST_ROLLED_MM2]
    if len(large) < 2 * FEWEST_IN_ROW:
        return []
    places = Patch.joined(large).places
    tilt = cv2.minAreaRect(np.column_stack([places.real, places.imag]).astype(np.float32))[2]
    for angle in _likely_tops(large, (45 - tilt) % 90 - 45):
        upright = finger_wide(pads, angle)
        if form := _fit_form(upright, angle):
            return _read_form(upright, form)
    return []


class _Form(NamedTuple):
    """Where a card's boxes are, in millimetres once it is stood upright."""

    angle: float
    levels: tuple[float, float]  # y of each row of rolled prints
    first: float  # x of the thumbs' boxes
    pitch: float

    def row(self, pad: Patch) -> int:
        """0 or 1 for the rolled rows, 2 below them, and -1 anywhere else."""
        y = (pad.centre * turn(self.angle)).imag
        nearest = int(y > sum(self.levels) / 2)
        if abs(y - self.levels[nearest]) < HALF_ROW_MM:
            return nearest
        return 2 if y > self.levels[1] else -1

    def column(self, pad: Patch) -> float:
        """From 0 at the thumbs to 4 at the little fingers."""
        return ((pad.centre * turn(self.angle)).real - self.first) / self.pitch


def _fit_form(pads: list[Patch], angle: float) -> _Form | None:
    """The form whose rolled rows are the two highest rows of large pads, if they are spaced like them."""
    large = [pad for pad in pads if pad.area > LEAST_ROLLED_MM2]
    waiting = sorted((pad.centre * turn(angle) for pad in large), key=lambda centre: centre.imag)
    levels, across = [], []
    for _ in range(2):
        if not waiting:
            return None
        level = median(centre.imag for centre in waiting[:BOXES])
        row = [centre.real for centre in waiting if abs(centre.imag - level) < HALF_ROW_MM]
        if not FEWEST_IN_ROW <= len(row) <= MOST_IN_ROW:
            return None
        levels.append(level)
        across += row
        waiting = [centre for centre in waiting if centre.imag >= level + HALF_ROW_MM]
    form = _Form(angle, (levels[0], levels[1]), min(across), (max(across) - min(across)) / (BOXES - 1))
    if not BOX_PITCH_MM[0] < form.pitch < BOX_PITCH_MM[1]:
        return None
    if not ROW_PITCH_MM[0] < levels[1] - levels[0] < ROW_PITCH_MM[1]:
        return None
    # Upside down, the plain prints would be taken for a rolled row, and a rolled row left over.
    areas = [[pad.area for pad in large if form.row(pad) == row] for row in range(3)]
    return None if areas[2] and median(areas[2]) > 1.3 * median(areas[0]) else form


def _read_form(pads: list[Patch], form: _Form) -> list[Found]:
    rolled: dict[int, list[Patch]] = defaultdict(list)
    plain: dict[Group, list[Patch]] = {LEFT_SLAP: [], THUMBS: [], RIGHT_SLAP: []}
    elsewhere = []
    for pad in pads:
        row, column = form.row(pad), form.column(pad)
        if row == 2:
            side = column - (BOXES - 1) / 2
            plain[THUMBS if abs(side) < HALF_THUMBS else LEFT_SLAP if side < 0 else RIGHT_SLAP].append(pad)
        elif row == -1 or not 0 <= round(column) < BOXES:
            elsewhere.append(pad)
        elif pad.area > LEAST_ROLLED_MM2 or is_fingertip(pad, form.angle):
            rolled[1 + BOXES * row + round(column)].append(pad)
    found = [
        Found(Patch.joined(rolled[position]), form.angle, position, impression_type=INKED_ROLLED)
        for position in sorted(rolled)
    ]
    for group, its_pads in plain.items():
        found += [tip._replace(impression_type=INKED_PLAIN) for tip in read_slap(its_pads, group, form.angle)]
    found += [Found(pad, form.angle, None) for pad in elsewhere if is_fingertip(pad, form.angle)]
    return [finger._replace(flags=("position-from-layout", *finger.flags)) for finger in found]


def loose_prints(pads: list[Patch]) -> list[Found]:
    """Every print on a page, from the top down, without the lower joints of any."""
    angle = _likely_tops([pad for pad in pads if pad.area > SMALL_TIP_MM2], 0)[0]
    found = []
    for patch, its_angle, evidence in find_tips(_rejoined(finger_wide(pads, angle)), angle):
        if patch.area > 2 * LEAST_ROLLED_MM2:  # too large for a plain joint, and too square to show an angle
            if patch.arch(angle) > 0:
                found.append(Found(patch, angle, None))
        elif evidence > LEAST_EVIDENCE or is_fingertip(patch, its_angle):
            found.append(Found(patch, its_angle, None))
    return found


def _rejoined(pads: list[Patch]) -> list[Patch]:
    """The pads, with the halves of any rolled print that a crease parted put together again."""
    whole: list[Patch] = []
    for pad in sorted(pads, key=lambda pad: -pad.area):
        for index, other in enumerate(whole):
            near = abs(pad.centre - other.centre) < WIDEST_ROLLED_MM / 2
            if near and not have_waist(pad, other):
                whole[index] = Patch.joined([other, pad])
                break
        else:
            whole.append(pad)
    return whole


def _likely_tops(pads: list[Patch], skew: float) -> list[float]:
    """The angles of a page's four sides, the likeliest top first. A whorl arches every way."""

    def likelihood(quarter: int) -> float:
        arch = sum(pad.arch(skew + quarter) for pad in pads) / max(1, len(pads))
        return arch + (UPRIGHT_ARCH if quarter == 0 else 0)

    return [skew + quarter for quarter in sorted((0, 90, 180, 270), key=likelihood, reverse=True)]
