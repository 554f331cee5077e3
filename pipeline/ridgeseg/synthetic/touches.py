"""What one touch of a finger leaves on a surface, once powder or a reagent has developed it.

A readable touch and a ridge-free smudge come from the same routine, with the same tones, textures and
outlines, so that only periodic, flowing ridges tell them apart. Lengths are in pixels at 250 dpi.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask, Rng, as_mask
from ridgeseg.synthetic import fields
from ridgeseg.synthetic.clutter import stroke
from ridgeseg.synthetic.fields import between, blob, blur, feather, noise, step
from ridgeseg.synthetic.ridges import lift_ridges

SIZE = (300, 300)
MIDDLE = np.array(SIZE) / 2
DONOR_RIM = np.ones((15, 15), np.uint8)  # a donor's own edge would be a seam to learn


class Donors:
    """Ridges lifted from 500 dpi prints. Large prints are picked more often, since they fill a touch."""

    def __init__(self, prints: Sequence[tuple[Grey, Mask]]) -> None:
        self._ridges = [(127 * blur(lift_ridges(image), 0.6)).astype(np.int16) for image, _ in prints]
        self._areas = [cv2.erode(mask, DONOR_RIM, borderValue=0) for _, mask in prints]
        sizes = np.array([min(cv2.countNonZero(area), 160_000) + 1 for area in self._areas], float)
        self._chances = sizes**2 / np.sum(sizes**2)

    def draw(self, rng: Rng, degrees: float, zoom: float) -> tuple[Field, Mask]:
        """Ridges (+1) and valleys (-1) about the middle of a touch, and where there are any."""
        index = rng.choice(len(self._chances), p=self._chances)
        ridges, area = self._ridges[index], self._areas[index]
        matrix = fields.placement(area.shape, np.zeros(2), degrees, zoom / 2, rng.random() < 0.5)
        spread = 0.09 * np.sqrt(cv2.countNonZero(area))
        matrix[:, 2] = MIDDLE - matrix[:, :2] @ (fields.centroid(area) + rng.normal(0, spread, 2))
        return fields.warp(ridges, matrix, SIZE) * np.float32(1 / 110), fields.warp(area, matrix, SIZE)


@dataclass(frozen=True)
class Development:
    """How a lift was developed, which all its touches share."""

    dotted: bool  # ninhydrin stains the sweat at the pores, so ridges are rows of dots
    dot_size: float
    graininess: float
    hardness: float  # of the step from valley to ridge
    zoom: float

    @classmethod
    def random(cls, rng: Rng) -> "Development":
        return cls(
            dotted=rng.random() < 0.45,
            dot_size=rng.uniform(0.85, 1.5),
            graininess=between(rng, 0.08, 0.6),
            hardness=between(rng, 0.6, 2.2),
            zoom=between(rng, 0.72, 1.45) if rng.random() < 0.35 else between(rng, 0.88, 1.15),
        )


class Touch(NamedTuple):
    """What one finger left on a surface."""

    deposit: Field  # 0 (none) to 1 (opaque)
    patch: Mask  # the part whose flow an examiner could follow


def dots(rng: Rng, density: Field, size: float) -> Field:
    """Spots of uneven weight, from 0 to about 1; `density` of 0 gives a few and 1 gives many."""
    seeds = np.maximum(noise(rng, density.shape) + 1.9 * density - 2.9, 0)
    return blur(seeds * (0.6 + seeds), size) * np.float32(5 * size * size)


def touch(rng: Rng, donors: Donors, style: Development, radius: float, clarity: float) -> Touch:
    """One touch of about `radius`. A `clarity` of 1 gives plain ridges, and 0 a smudge."""
    degrees = rng.normal(0, 18) if rng.random() < 0.85 else rng.uniform(0, 360)
    ridges, available = donors.draw(rng, degrees, style.zoom * between(rng, 0.93, 1.08))
    oval = _oval(rng, radius, available)
    patch = _without_a_side(rng, oval, radius) if rng.random() < 0.5 else oval
    contact = _contact(rng, oval if rng.random() < 0.7 else patch, radius)

    if rng.random() < 0.2:
        ridges = cv2.filter2D(ridges, -1, _drag(rng, rng.uniform(1, 3.5)))
    # Examiners follow ridges well into where they fade, so the fading lies inside the patch.
    worn = noise(rng, SIZE, between(rng, 14, 70)) + _slope(rng, radius) + rng.uniform(0.2, 2)
    visible = feather(patch, between(rng, 2, 8)) * (0.25 + 0.75 * step(worn, 1.2)) * clarity
    # Beside a clear patch, though, they leave out ridges that are much poorer.
    visible = np.maximum(visible, np.float32(rng.uniform(0, 0.3) * max(0, clarity - 0.6)))
    rough = noise(rng, SIZE, between(rng, 1.3, 4.5))
    if rng.random() < 0.3:
        rough = 1.6 * cv2.filter2D(rough, -1, _drag(rng, between(rng, 2.5, 8)))
    texture = ridges * visible + rough * between(rng, 0.04, 0.45) * (1 - 0.6 * np.minimum(visible, 1))

    pressure = rng.uniform(0.1, 0.6) * (noise(rng, SIZE, between(rng, 20, 80)) + _slope(rng, radius))
    pressure += rng.uniform(-0.7, 0.5) if style.dotted else rng.uniform(-0.6, 0.8)
    pressure -= rng.uniform(0, 1.4) * (1 - contact)
    powder = style.graininess * noise(rng, SIZE, rng.uniform(0.8, 2.2))
    deposit = (0.5 + 0.5 * np.tanh((texture + pressure + powder) * style.hardness)) * contact
    if style.dotted:
        on_ridges = np.minimum(2 * visible, 1) * (np.minimum(ridges, 0.8) - 0.35)
        density = contact * (rng.uniform(0.4, 0.8) + 0.2 * pressure + 0.75 * on_ridges) - (1 - contact) / 2
        spots = np.minimum(dots(rng, density, style.dot_size) * between(rng, 0.7, 2), 1)
        deposit = 1 - (1 - deposit * rng.uniform(0.35, 1)) * (1 - spots * step(contact - 0.1, 0.1))
    return Touch(deposit, patch)


def _oval(rng: Rng, radius: float, available: Mask) -> Mask:
    """A finger's pad, mostly upright, as far as there are ridges to fill it."""
    slim = between(rng, 0.5, 1) ** 0.5
    tilt = 0.5 if rng.random() < 0.8 else np.pi
    oval = blob(rng, SIZE, MIDDLE, (radius * slim, min(radius / slim, 125)), rng.uniform(0.05, 0.25), tilt)
    return as_mask(feather(oval & available, 6) > 0.5)


def _without_a_side(rng: Rng, oval: Mask, radius: float) -> Mask:
    turn = rng.uniform(0, 2 * np.pi)
    edge = MIDDLE + rng.uniform(0.2, 0.85) * radius * fields.heading(turn)
    return oval & as_mask(fields.half_plane(SIZE, edge, turn) + 5 * noise(rng, SIZE, 50) < 0)


def _contact(rng: Rng, patch: Mask, radius: float) -> Field:
    """Where skin met the surface, from 0 to 1: the patch, and often a smear beyond it."""
    if rng.random() < 0.65:
        around = min(rng.uniform(0.55, 1.25) * radius, 80)
        centre = MIDDLE + rng.uniform(-1, 1, 2) * min(0.7 * radius, 120 - around)
        patch = patch | blob(rng, SIZE, centre, (around * 0.8, around * 1.1), 0.25)
    soft = feather(patch, between(rng, 3, 12))
    return step(soft - rng.uniform(0.3, 0.55) + 0.25 * noise(rng, SIZE, 18) * np.minimum(soft * 3, 1), 0.3)


def _slope(rng: Rng, radius: float) -> Field:
    """A ramp across the touch, as when a finger pressed harder on one side."""
    return fields.half_plane(SIZE, MIDDLE, rng.uniform(0, 2 * np.pi)) * (rng.uniform(0, 1.5) / radius)


def _drag(rng: Rng, length: float) -> Field:
    """The blur of a finger that slid."""
    kernel = np.zeros((2 * int(length / 2) + 3,) * 2, np.uint8)
    ends = np.outer([-0.5, 0.5], fields.heading(rng.uniform(0, np.pi))) * length + len(kernel) // 2
    stroke(kernel, ends, 1)
    return kernel.astype(np.float32) / np.float32(kernel.sum())
