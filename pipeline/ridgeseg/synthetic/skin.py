"""Broad skin that a sensor's small prints do not show: rolled ink, palms, and fingers in photographs."""

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask, Rng, Size, as_grey, as_mask
from ridgeseg.synthetic import fields
from ridgeseg.synthetic.clutter import stroke
from ridgeseg.synthetic.fields import anywhere, between, blob, blur, feather, noise, step
from ridgeseg.synthetic.ridges import lift_ridges

LEAST_REACH = 40
BLURRED_CHANCE = 0.3


def inner_square(image: Grey, mask: Mask) -> Grey | None:
    """The largest square that is all print, or None if that is too small to tile with."""
    depth = cv2.distanceTransform(np.pad(mask[::4, ::4], 1), cv2.DIST_C, 3)[1:-1, 1:-1]
    reach, (x, y) = 4 * int(depth.max()) - 4, 4 * np.array(cv2.minMaxLoc(depth)[3])
    return image[y - reach : y + reach, x - reach : x + reach] if reach >= LEAST_REACH else None


def tiled(rng: Rng, square: Field, size: Size, zoom: float) -> Field:
    """The square mirrored over a whole picture, at any angle."""
    matrix = fields.placement(square.shape, anywhere(rng, size), rng.uniform(0, 360), zoom, False)
    return fields.warp(square, matrix, size, cv2.BORDER_REFLECT)


def broad_print(rng: Rng, square: Grey, size: Size) -> tuple[Field, Mask]:
    """A rolled print or part of a palm, tiled from `square`, with creases that belong to it."""
    if rng.random() < 0.4:  # one side of a palm has long, nearly straight ridges
        side = max(2 * LEAST_REACH, len(square) // 2)
        square = np.rot90(square, int(rng.integers(4)))[:side, :side].copy()
    ridges = tiled(rng, square, size, between(rng, 0.9, 1.3))
    area = blob(rng, size, anywhere(rng, size, 0.3), tuple(rng.uniform(170, 420, 2)), 0.1)
    creases = np.zeros(size, np.uint8)
    for _ in range(rng.integers(4)):
        ends = anywhere(rng, size) + np.outer([-1, 0, 1], fields.heading(rng.uniform(0, np.pi))) * 400
        path = cv2.resize(ends + rng.normal(0, 25, (3, 2)), (2, 24), interpolation=cv2.INTER_CUBIC)
        stroke(creases, path, between(rng, 3, 28))
    paper = np.float32(min(255, np.percentile(square[::4, ::4], 97) * rng.uniform(1, 1.25)))
    ink = feather(area & ~creases, between(rng, 1, 6))
    return paper + (ridges - paper) * ink, area


def smudge(rng: Rng, grey: Field, mask: Mask) -> None:
    """Blur and fade parts of a print in place, as too much or too little ink does. They stay print."""
    size, tone = grey.shape, blur(grey, 6)
    where = step(noise(rng, size, between(rng, 90, 400)) + rng.uniform(-0.7, 1), between(rng, 0.3, 1))
    if rng.random() < 0.6:
        where *= feather(mask, 6)
        smooth = tone * rng.uniform(0.5, 1.05) if rng.random() < 0.5 else tone
        grainy = smooth * (1 + between(rng, 0.01, 0.07) * noise(rng, size, between(rng, 1.5, 5)))
        grey += (grainy - grey) * where * rng.uniform(0.6, 0.95)
    else:
        paper = np.float32(np.percentile(grey[::6, ::6], 97))
        grey += (paper - grey) * where * rng.uniform(0.5, 0.85)


def photographed_finger(rng: Rng, square: Grey, backdrop: Field) -> tuple[Field, Mask]:
    """A finger before `backdrop` (0 to 1). Its ridges span a few grey levels, where they are in focus.

    Some are nowhere in focus, and so hold no print: otherwise any smooth, pale shape would pass for one.
    """
    size, turn = backdrop.shape, rng.uniform(0, 2 * np.pi)
    tip = anywhere(rng, size, 0.3)
    half_width = rng.uniform(90, 190)
    along = fields.half_plane(size, tip, turn)
    across = fields.half_plane(size, tip, turn + np.pi / 2)
    depth = half_width - cv2.magnitude(across, np.minimum(along, 0) * np.float32(0.8))
    roundness = np.sqrt(np.clip(depth / half_width, 0, 1))
    shade = rng.uniform(0.1, 0.45) * (1 - roundness) + 0.05 * noise(rng, size, 150)
    focus = np.minimum(depth - rng.uniform(0, 14), rng.uniform(120, 600) - along)
    if rng.random() < BLURRED_CHANCE:
        focus[:] = -1000
    amplitude = between(rng, 2.5, 12) * (0.4 + 0.6 * step(noise(rng, size, 110) + 0.6))
    ridges = tiled(rng, lift_ridges(square), size, between(rng, 0.75, 1.2))
    skin = rng.uniform(100, 220) * (1 - shade) - amplitude * ridges * step(focus, 12)
    grey = blur(1 - backdrop, between(rng, 1, 12)) * rng.uniform(40, 255)
    grey += (skin - grey) * step(depth, between(rng, 1, 4))
    return as_grey(grey + between(rng, 0.4, 1.5) * noise(rng, size)).astype(np.float32), as_mask(focus > 0)
