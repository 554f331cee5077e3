"""Scenes that contradict a shortcut which ordinary ones allow."""

import cv2
import numpy as np

from ridgeseg.arrays import Field, Mask, Points, Size
from ridgeseg.synthetic import fields, skin
from ridgeseg.synthetic.fields import anywhere, between, feather
from ridgeseg.synthetic.flawless import flawless_print
from ridgeseg.training.scenes import GHOST_CONTRAST, LOOKALIKES, Example, Scenes

SEEN_PIXELS = 3000  # a neighbour with less than this in the picture is no evidence of a slap
TWO_FINGERS_WIDE = 470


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


def filled(scenes: Scenes, size: Size) -> Example:
    """Ridges from edge to edge, as inside a rolled print. Cloth has no outline either."""
    rng = scenes.rng
    source = scenes.generated if rng.random() < 0.4 else scenes.examples
    if (square := skin.inner_square(*source[int(rng.integers(len(source)))])) is None:
        return flawless(scenes, size)
    grey = skin.tiled(rng, square, size, between(rng, 0.85, 1.3)).astype(np.float32)
    mask = np.full(size, 255, np.uint8)
    if rng.random() < 0.35:
        skin.smudge(rng, grey, mask)
    return scenes.exposed(grey), mask


def pale_neighbour(scenes: Scenes, size: Size) -> Example:
    """A pale finger of a slap, against one dark finger or between two.

    A ghost is as pale, but lies partly under its print, whereas this keeps its own rounded outline.
    """
    rng = scenes.rng
    wide = size[1] >= TWO_FINGERS_WIDE
    sides = (int(rng.choice([-1, 1])),) if wide and rng.random() < 0.7 else (-1, 1)
    half_width = rng.uniform(0.27, 0.38) * min(size[1], 440)
    across = fields.heading(rng.normal(0, 0.3))
    centre = anywhere(rng, size, 0.45) - sum(sides) * across * (size[1] / 2 - half_width) * rng.uniform(
        0.5, 1
    )

    def finger(place: Points) -> tuple[Field, Mask]:
        ink, area = scenes.another(size, scenes.pick(), place, rng.uniform(1, 1.2))
        pad = fields.blob(rng, size, place, (half_width, half_width * rng.uniform(1.3, 1.9)), 0.04, 0.3)
        return ink * feather(pad, 2), cv2.bitwise_and(area, pad)

    pale, mask = finger(centre)
    dark = [
        finger(centre + side * across * half_width * rng.uniform(1.75, 2.05) + (0, rng.normal(0, 70)))
        for side in sides
    ]
    is_plain = all(cv2.countNonZero(area) > SEEN_PIXELS for _, area in dark)
    ink = pale * (between(rng, 0.13, 0.45) if is_plain else between(rng, 1.4 * GHOST_CONTRAST[1], 1))
    for their_ink, area in dark:
        ink, mask = np.maximum(ink, their_ink), mask | area
    return scenes.exposed(rng.uniform(190, 255) * (1 - ink)), mask
