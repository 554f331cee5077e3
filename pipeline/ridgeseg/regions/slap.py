"""The fingertips of one slap, with their positions."""

import math
from collections.abc import Sequence

from ridgeseg.regions.layout import LEFT_SLAP, RIGHT_SLAP, THUMBS, Group, Reading, readings
from ridgeseg.regions.patch import Patch
from ridgeseg.regions.region import Found
from ridgeseg.regions.tips import Tip, find_tips, finger_wide, hand_axis

ANY_SLAP = (RIGHT_SLAP, LEFT_SLAP, THUMBS)
OTHER_HAND: dict[Group, Group] = {RIGHT_SLAP: LEFT_SLAP, LEFT_SLAP: RIGHT_SLAP}
UPSIDE_DOWN = -5.0  # log odds
TAPER_WEIGHT = 12
SURE = 0.85  # the probability from which a position is given
CONTRADICTION = 4.0  # log odds
SAME_TIP_MM = 8


def read_slap(pads: list[Patch], named: Group | None, angle: float | None = None) -> list[Found]:
    """The fingertips among some pads, from the hand's own left to its right.

    Parameters:
        pads: of one hand, or of two thumbs.
        named: the fingers that should be there, if the record or the card says.
        angle: roughly where the fingers point, if known; otherwise any way.
    """
    pads = finger_wide(pads, hand_axis(pads))
    axis = hand_axis(pads)
    groups = ANY_SLAP if named is None else [named, *filter(None, [OTHER_HAND.get(named)])]
    every: list[Reading] = []
    for direction in (axis, axis + 180):
        downward = (1 - math.cos(math.radians(direction - (angle or 0)))) / 2
        if angle is None or downward <= 0.5:
            found = readings(find_tips(pads, direction), direction, groups)
            every += [r._replace(score=r.score + UPSIDE_DOWN * downward + _egg_shape(r)) for r in found]
    allowed = [reading for reading in every if named in (None, reading.group)]
    if not allowed:
        return []
    best = max(allowed, key=lambda reading: reading.score)
    flags = []
    if named is None:
        flags.append("position-from-layout")
    if len(best.positions) < len(best.group):
        flags.append("fingers-missing")
    if max(reading.score for reading in every) > best.score + CONTRADICTION:
        flags.append("hand-in-doubt")
    return [
        Found(
            tip.patch,
            tip.angle,
            position if _probability(tip, position, allowed, best.score) > SURE else None,
            tuple(flags),
        )
        for tip, position in zip(best.tips, best.positions, strict=True)
    ]


def _egg_shape(reading: Reading) -> float:
    """Log odds from thumbs narrowing to their tips. Their whorls look much the same either way up."""
    if reading.group != THUMBS:
        return 0
    return TAPER_WEIGHT * sum(tip.patch.taper(tip.angle) for tip in reading.tips)


def _probability(tip: Tip, position: int, rivals: Sequence[Reading], best_score: float) -> float:
    """That this tip is this finger, given that it is a fingertip."""
    agreeing = total = 0.0
    for reading in rivals:
        weight = math.exp(reading.score - best_score)
        for other, its_position in zip(reading.tips, reading.positions, strict=True):
            if abs(other.patch.centre - tip.patch.centre) < SAME_TIP_MM:
                total += weight
                agreeing += weight if its_position == position else 0
    return agreeing / total
