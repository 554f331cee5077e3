"""Impressions of a generated finger on a generated sensor."""

from dataclasses import dataclass

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask, Rng, Size, as_grey
from ridgeseg.synthetic import fields
from ridgeseg.synthetic.fields import blob, blur, feather, noise, step
from ridgeseg.synthetic.ridges import grow_ridges

FINGER_SIZE = (560, 480)


@dataclass(frozen=True)
class Conditions:
    """How an impression is taken. Strengths run from 0 (none) to 1."""

    wetness: float = 0.0  # -1 is dry skin, whose ridges break up; +1 is wet, whose ridges merge
    paper: float = 235.0  # the background's grey level
    shading: float = 0.2
    dirt: float = 0.2
    ghost: float = 0.0  # contrast of an earlier print beside this one, relative to it
    peeling: float = 0.0
    creases: int = 1

    @classmethod
    def random(cls, rng: Rng) -> "Conditions":
        return cls(
            wetness=rng.uniform(-0.9, 0.9),
            paper=min(255, rng.uniform(150, 290)),
            shading=rng.random() ** 2,
            dirt=rng.random() ** 2,
            ghost=rng.uniform(0.08, 0.25) * (rng.random() < 0.3),
            peeling=rng.random() * (rng.random() < 0.3),
            creases=int(rng.integers(5)),
        )


def new_finger(rng: Rng) -> Field:
    return grow_ridges(rng, FINGER_SIZE)


def _contact(rng: Rng, finger: Field, size: Size, offset: float, wetness: float) -> tuple[Field, Mask]:
    """Ink left by one touch (0 to 1), and the area touched."""
    extent = np.array(size[::-1])
    centre = extent * (0.5 + rng.normal(0, 0.03, 2) + offset * np.array([rng.choice([-1, 1]), 0.3]))
    radii = min(190, extent[0] * rng.uniform(0.3, 0.42)), min(240, extent[1] * rng.uniform(0.34, 0.46))
    mask = blob(rng, size, centre, radii, wobble=0.05, tilt=0.3)
    matrix = fields.placement(FINGER_SIZE, centre + rng.normal(0, 10, 2), rng.normal(0, 8), 1, False)
    ridges = fields.warp(finger, matrix, size, cv2.BORDER_REFLECT)
    pressure = 0.7 * wetness + 0.2 * noise(rng, size, 70) - 0.8 * (1 - feather(mask, 12))
    pores = (0.3 - 0.25 * min(wetness, 0)) * noise(rng, size, 2.5)
    return step(ridges + pressure + pores, 0.55) * feather(mask, 1.5), mask


def impression(rng: Rng, finger: Field, size: Size, conditions: Conditions) -> tuple[Grey, Mask]:
    """A print and its exact mask. Creases and peeled skin are foreground; a ghost is not."""
    ink, mask = _contact(rng, finger, size, 0, conditions.wetness)
    bare = np.zeros(size, np.uint8)
    for _ in range(conditions.creases):
        start = fields.anywhere(rng, size, 0.15)
        end = start + rng.normal(0, (110, 35))
        cv2.line(bare, start.astype(int).tolist(), end.astype(int).tolist(), 255, int(rng.integers(2, 5)))
    inside = cv2.erode(mask, np.ones((25, 25), np.uint8))
    for _ in range(round(8 * conditions.peeling)):
        radii = rng.uniform(10, 45), rng.uniform(8, 28)
        bare |= blob(rng, size, fields.anywhere(rng, size, 0.25), radii, 0.4) & inside
    ink *= 1 - 0.93 * feather(bare, 1.5)
    if conditions.ghost:
        ink = np.maximum(ink, conditions.ghost * _contact(rng, finger[:, ::-1], size, 0.25, -0.2)[0])
    specks = step(noise(rng, size, 4) + 0.5 * noise(rng, size, 60) - 3.1 + conditions.dirt, 0.4)
    ink = np.maximum(ink * (0.8 + 0.06 * noise(rng, size, 50)), 0.4 * conditions.dirt * specks)
    light = 1 - conditions.shading * 0.3 * step(noise(rng, size, max(size) / 1.5), 1.5)
    grey = conditions.paper * light * (1 - blur(ink, 0.8))
    return as_grey(grey + (1 + 4 * conditions.dirt) * noise(rng, size)), mask


def random_print(
    seed: int, size: Size = (400, 320), conditions: Conditions | None = None
) -> tuple[Grey, Mask]:
    rng = np.random.default_rng(seed)
    return impression(rng, new_finger(rng), size, conditions or Conditions.random(rng))
