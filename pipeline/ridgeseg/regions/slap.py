"""The fingertips of one slap, with their positions."""

import math
from collections.abc import Sequence

from ridgeseg.regions.layout import LEFT_SLAP, RIGHT_SLAP, THUMBS, Group, Reading, readings
from ridgeseg.regions.patch import Patch
from ridgeseg.regions.region import Found
from ridgeseg.regions.tips import Tip, find_tips, finger_wide, hand_axis

ANY_SLAP = (RIGHT_SLAP, LEFT_SLAP, THUMBS)
OTHER_HAND: dict[Group, Group] = {RIGHT_SLAP: LEFT_SLAP, LEFT_SLAP: RIGHT_SLAP}

# Log odds.
UPSIDE_DOWN, NO_HAND = -5.0, -7.0  # before looking
BEYOND_DOUBT = 24.0  # so good a reading that the other way up is not tried
CONTRADICTION, NEGLIGIBLE = 4.0, 8.0  # between two readings

SURE = 0.85  # the probability from which a position is given
SAME_TIP_MM = 8
STEEP = 45  # degrees


def read_slap(pads: list[Patch], named: Group | None, angle: float | None = None) -> list[Found]:
    """The fingertips among some pads, from the hand's own left to its right.

    Args:
        pads: of one hand, or of two thumbs.
        named: the fingers that should be there, if the record or the card says.
        angle: roughly where the fingers point, if known; otherwise any way.
    """
    groups: Sequence[Group] = ANY_SLAP
    if named is not None:
        groups = [named, OTHER_HAND[named]] if named in OTHER_HAND else [named]
    every = sorted(_readings_both_ways(pads, groups, angle), key=lambda reading: -reading.score)
    allowed = [reading for reading in every if named in (None, reading.group)]
    if not allowed:
        return []
    best = allowed[0]
    reversed_score = max((r.score for r in allowed if r.angle != best.angle), default=-math.inf)
    raised = {
        "position-from-layout": named is None,
        "fingers-missing": len(best.positions) < len(best.group),
        "hand-in-doubt": every[0].score > best.score + CONTRADICTION,
        "direction-in-doubt": best.score - reversed_score < -UPSIDE_DOWN,
    }
    flags = tuple(flag for flag, is_raised in raised.items() if is_raised)
    rivals = [reading for reading in allowed if reading.score > best.score - NEGLIGIBLE]
    # With no record, these could also be separate prints that merely lie side by side.
    no_hand = NO_HAND + sum(tip.evidence for tip in best.tips) if named is None else -math.inf
    return [
        Found(tip.patch, tip.angle, position if _is_sure(tip, position, rivals, no_hand) else None, flags)
        for tip, position in zip(best.tips, best.positions, strict=True)
    ]


def _readings_both_ways(pads: list[Patch], groups: Sequence[Group], angle: float | None) -> list[Reading]:
    """Readings with the fingers pointing along their axis one way, and then the other."""
    axis = hand_axis(pads)
    parted = finger_wide(pads, axis)
    if abs(axis) > STEEP and len(upright := finger_wide(pads, 0)) > len(parted):
        parted = upright  # two short tips that touch look like one long one on its side
    if parted is not pads:
        axis = hand_axis(parted)
    found: list[Reading] = []
    for direction in (axis, axis + 180):
        downward = (1 - math.cos(math.radians(direction - (angle or 0)))) / 2
        if angle is not None and downward > 0.5:
            continue
        for reading in readings(find_tips(parted, direction), direction, groups):
            found.append(reading._replace(score=reading.score + UPSIDE_DOWN * downward))
        if any(len(reading.tips) > 2 and reading.score > BEYOND_DOUBT for reading in found):
            break
    return found


def _is_sure(tip: Tip, position: int, rivals: Sequence[Reading], no_hand: float) -> bool:
    """Whether the readings that hold this tip, best first, mostly agree on its position."""
    agreeing, total = 0.0, math.exp(no_hand - rivals[0].score)
    for reading in rivals:
        weight = math.exp(reading.score - rivals[0].score)
        for other, its_position in zip(reading.tips, reading.positions, strict=True):
            if abs(other.patch.centre - tip.patch.centre) < SAME_TIP_MM:
                total += weight
                if its_position == position:
                    agreeing += weight
    return agreeing > SURE * total
