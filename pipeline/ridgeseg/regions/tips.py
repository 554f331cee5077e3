"""Finds which way the fingers lie, and what could be their top joints."""

import math
from typing import NamedTuple

import numpy as np

from ridgeseg.regions.pads import part_sideways
from ridgeseg.regions.patch import MIDDLE_THIRD, Patch, axis_angle, turn

WIDEST_FINGER_MM = 20  # a wider pad may be two fingers; a thumb survives the attempt to part it
WIDEST_THUMB_MM = 26
UPRIGHT_PULL = 8  # mm^2 of elongation: decides the axis only where the pads are round
FULL_VOTE_MM2 = 250  # smaller pads have much less say in the axis
LEAST_TIP_MM2 = 30
WIDEST_FAN = 40  # degrees between a finger and its hand
HAND_PULL = 0.08  # the elongation at which a finger's own axis counts as much as its hand's

# The top joint of a finger 14 mm wide leaves a print about 24 mm long.
USUAL_WIDTH_MM, USUAL_LENGTH_MM, LENGTH_GROWTH = 14, 24, 0.5
SHORTER_BY, LONGER_BY = 0.5, 0.33  # shares of that length which cost as much as cutting through skin
WIDEST_CREASE_MM = 2.5

CLEAR_ARCH = 0.15
SMALL_TIP_MM2, FULL_SIZE_MM2 = 110, 160

# The evidence for a fingertip, in log odds.
JOINT_ARCH, ARCH_WEIGHT, ARCH_EVIDENCE = 0.1, 22, (-2.5, 6.0)  # its zero, slope and limits
SAG_WEIGHT, MOST_SAG = 35, 0.2
SIZE_WEIGHT = 4
FULL_SIZE, BELOW_ANOTHER, TOP_CUT_OFF = 1.5, -7.0, -1.0
LEAST_COVER = -3.0  # with less, a patch does not make those below it lower joints

CUT_TOP_MM = 4
COLUMN_SPREAD = 0.04  # allows for an error of a few degrees in a finger's angle


class Tip(NamedTuple):
    """What may be the top joint of a finger."""

    patch: Patch
    angle: float  # its own, which may differ from its hand's
    evidence: float  # log odds that it is a fingertip, wherever it lies in the hand


def is_fingertip(patch: Patch, angle: float, least_arch: float = CLEAR_ARCH) -> bool:
    """Whether a patch is clearly the print of a fingertip at this angle, whatever lies round it."""
    return patch.area > SMALL_TIP_MM2 and patch.arch(angle) > least_arch


def hand_axis(pads: list[Patch]) -> float:
    """The angle along which the fingers lie, from -90 to 90 degrees: each joint is longer than wide."""
    single = [pad for pad in pads if pad.least_width < WIDEST_THUMB_MM]
    # A pad that the image's edge cut is long in the direction of that edge.
    votes = (
        pad.elongation * min(pad.area, FULL_VOTE_MM2) ** 2 / FULL_VOTE_MM2 * _wholeness(pad) for pad in single
    )
    return axis_angle(sum(votes, complex(UPRIGHT_PULL)))


def _wholeness(pad: Patch) -> float:
    """1 for a pad clear of the image's edge, falling to 0.1 for half a pad."""
    return max(0.1, 1 - int(pad.at_edge.sum()) * pad.grid.mm / math.sqrt(pad.area))


def finger_wide(pads: list[Patch], angle: float) -> list[Patch]:
    """The pads, with those that are too wide for a finger at this angle parted where they can be."""
    wide = [pad for pad in pads if pad.width(angle) > WIDEST_FINGER_MM]
    if not wide:
        return pads
    return [pad for pad in pads if pad not in wide] + part_sideways(wide, angle)


def find_tips(pads: list[Patch], angle: float) -> list[Tip]:
    """Everything that could be a fingertip if the hand is at this angle, from the top down."""
    waiting = sorted(pads, key=lambda pad: pad.upright(angle).imag.min())
    tips: list[Tip] = []
    while waiting:
        parts = [waiting.pop(0)]
        for pad in waiting:
            if _continues(Patch.joined(parts), pad, angle):
                parts.append(pad)
        finger = Patch.joined(parts)
        if finger.area < LEAST_TIP_MM2:
            continue
        patch = _top_joint(finger, own_angle(finger, angle))
        # A pad that lies mostly below the cut may yet be a tip, if what is above it is not.
        taken = patch.drawn().ravel()
        waiting = [pad for pad in waiting if pad not in parts or taken[pad.cells].mean() < 0.25]
        if patch.area >= LEAST_TIP_MM2:
            tips.append(_judged(patch, angle, tips))
    return tips


def own_angle(finger: Patch, hand_angle: float) -> float:
    """A finger's angle: its own long axis, as far as its shape shows one."""
    lean = finger.elongation * turn(-2 * hand_angle)
    if abs(axis_angle(lean)) > WIDEST_FAN:
        return hand_angle
    return hand_angle + axis_angle(lean * _wholeness(finger) + HAND_PULL)


def _continues(upper: Patch, lower: Patch, angle: float) -> bool:
    """Whether two pads may be one joint, parted by a scar or by dry skin."""
    offset = (lower.centre - upper.centre) * turn(angle)
    if abs(offset.real) > max(upper.width(angle), lower.width(angle)) / 2:
        return False
    above, below = upper.upright(angle).imag, lower.upright(angle).imag
    start = below.min()
    return start - above.max() < WIDEST_CREASE_MM and start - above.min() < USUAL_LENGTH_MM * 0.8


def _top_joint(finger: Patch, angle: float) -> Patch:
    """A finger down to its first crease: where there is least skin, near the usual length."""
    mm, down = finger.grid.mm, finger.upright(angle).imag
    rows = ((down - down.min()) / mm + 0.5).astype(int)
    counted = np.bincount(rows, 0.5 + 0.5 * finger.grid.inked.ravel()[finger.cells])
    skin = np.convolve(counted, [0.25, 0.5, 0.25])[1:-1]
    # A cut past the end crosses no skin, unless the finger goes on beyond the image.
    runs_off = finger.at_edge[rows == rows.max()].any()
    skin = np.append(skin, skin[-2:].mean() if runs_off else 0)
    upper = finger.part(rows * mm < USUAL_LENGTH_MM)
    width = upper.width(angle)
    usual = USUAL_LENGTH_MM * (width / USUAL_WIDTH_MM) ** LENGTH_GROWTH
    excess = np.arange(len(skin)) * mm / usual - 1
    cost = skin * mm / width + (excess / np.where(excess < 0, SHORTER_BY, LONGER_BY)) ** 2
    cost[:-1][excess[:-1] < -SHORTER_BY] = np.inf
    return finger.part(rows < cost.argmin())


def _judged(patch: Patch, hand_angle: float, higher: list[Tip]) -> Tip:
    """A patch with the evidence for it, given the tips that were found above it."""
    angle = own_angle(patch, hand_angle)
    arch = patch.arch(angle)
    evidence = min(max(ARCH_WEIGHT * (arch - JOINT_ARCH), ARCH_EVIDENCE[0]), ARCH_EVIDENCE[1])
    # A whorl arches both ways from its core. But a core lies low, so the middle sags only if upside down.
    evidence -= SAG_WEIGHT * min(max(0, -patch.arch(angle, MIDDLE_THIRD)), MOST_SAG)
    evidence += SIZE_WEIGHT * min(0, math.log(patch.area / SMALL_TIP_MM2))
    if patch.area > FULL_SIZE_MM2 and not patch.is_cut_off:
        evidence += FULL_SIZE
    if patch.area > SMALL_TIP_MM2 and _top_is_cut_off(patch, angle):
        evidence = max(evidence, 0) + TOP_CUT_OFF  # its arch may lie outside the image
    # A scrap above a finger, such as the end of a print in a card's next row, is not its tip.
    above = [tip for tip in higher if tip.evidence > LEAST_COVER and 2 * tip.patch.area > patch.area]
    if any(lies_below(patch, tip.patch, (tip.angle + hand_angle) / 2) for tip in above):
        evidence += BELOW_ANOTHER
    return Tip(patch, angle, evidence)


def _top_is_cut_off(patch: Patch, angle: float) -> bool:
    down = patch.upright(angle).imag
    return int(patch.at_edge[down < down.min() + CUT_TOP_MM].sum()) * patch.grid.mm > CUT_TOP_MM


def lies_below(patch: Patch, tip: Patch, angle: float) -> bool:
    """Whether a patch is where the lower joints of a tip at this angle would be."""
    offset = (patch.centre - tip.centre) * turn(angle)
    return offset.imag > 0 and abs(offset.real) < 0.55 * tip.width(angle) + COLUMN_SPREAD * offset.imag
