"""Scenes that contradict a shortcut which ordinary ones allow."""

import cv2
import numpy as np

from ridgeseg.arrays import Field, Mask, Points, Size
from ridgeseg.synthetic import fields
from ridgeseg.synthetic.fields import anywhere, between, feather
from ridgeseg.synthetic.flawless import flawless_print
from ridgeseg.training.scenes import GHOST_CONTRAST, LOOKALIKES, Example, Scenes

SEEN_PIXELS = 3000  # a neighbour with less than this in the picture is no evidence of a slap


def decoy(scenes: Scenes, size: Size) -> Example:
    """A patch of pattern with a print's size, on an empty page: a shape alone proves nothing."""
    rng = scenes.rng
    grey, mask = scenes.blank(size)
    if rng.random() < 0.7:
        grey[:] = rng.uniform(150, 255)
    ink = scenes.sheets.ink(rng, size, "small_print" if rng.random() < 0.4 else str(rng.choice(LOOKALIKES)))
    centre, radii = anywhere(rng, size, 0.4), rng.uniform(0.2, 0.45, 2) * size[::-1]
    patch = fields.blob(rng, size, centre, tuple(radii), 0.08)
    if rng.random() < 0.5:
        first, last = np.array([centre - radii, centre + radii], int).tolist()
        patch = cv2.rectangle(np.zeros(size, np.uint8), first, last, 255, cv2.FILLED)
    ink = fields.blur(ink * feather(patch, between(rng, 0.5, 6)), between(rng, 0.3, 1.5))
    return scenes.exposed(grey * (1 - ink * between(rng, 0.25, 1))), mask


def flawless(scenes: Scenes, size: Size) -> Example:
    """Ridges as regular as a decoy's, which are still a print."""
    rng = scenes.rng
    radii = np.minimum(rng.uniform(0.3, 0.46, 2) * size[::-1], (190, 240))
    return flawless_print(rng, size, anywhere(rng, size, 0.45), (radii[0], radii[1]))


def ribbed(scenes: Scenes, size: Size) -> Example:
    """A page of ribs as smooth as a flawless print's ridges, but straight or rippling, as in cloth."""
    rng = scenes.rng
    y, x = np.mgrid[: size[0], : size[1]].astype(np.float32)
    east, south = fields.heading(rng.uniform(0, 2 * np.pi))
    across, along = x * east + y * south, y * east - x * south
    if rng.random() < 0.4:
        across += between(rng, 3, 30) * np.sin(along / between(rng, 8, 40))
    ribs = np.cos(across * 2 * np.pi / between(rng, 5, 15))
    ribs += rng.uniform(0, 0.6) * np.cos(along * 2 * np.pi / between(rng, 3, 12))
    grey = rng.uniform(110, 210) + between(rng, 12, 70) * ribs + between(rng, 1, 14) * fields.noise(rng, size)
    return scenes.exposed(grey.astype(np.float32)), np.zeros(size, np.uint8)


def squeezed(scenes: Scenes, size: Size) -> Example:
    """A pale finger of a slap between two dark ones. A ghost is as pale, but has only one neighbour."""
    rng = scenes.rng
    centre, half_width = anywhere(rng, size, 0.45), rng.uniform(0.24, 0.36) * min(size[1], 420)
    across = fields.heading(rng.normal(0, 0.3))

    def finger(place: Points) -> tuple[Field, Mask]:
        ink, area = scenes.another(size, scenes.pick(), place, rng.uniform(1, 1.2))
        pad = fields.blob(rng, size, place, (half_width, half_width * rng.uniform(1.3, 1.9)), 0.04, 0.3)
        return ink * feather(pad, 2), cv2.bitwise_and(area, pad)

    (left, left_mask), (right, right_mask) = (
        finger(centre + side * across * half_width * rng.uniform(1.8, 2.1) + (0, rng.normal(0, 55)))
        for side in (-1, 1)
    )
    middle, mask = finger(centre)
    both_seen = min(cv2.countNonZero(left_mask), cv2.countNonZero(right_mask)) > SEEN_PIXELS
    contrast = between(rng, 0.13, 0.45) if both_seen else between(rng, 1.4 * GHOST_CONTRAST[1], 1)
    ink = np.maximum(np.maximum(left, right), middle * contrast)
    return scenes.exposed(rng.uniform(190, 255) * (1 - ink)), mask | left_mask | right_mask
