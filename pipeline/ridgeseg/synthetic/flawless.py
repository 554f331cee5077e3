"""Prints without a flaw, as enhancement, reconstruction from minutiae and simple generators draw them.

A network that has learned to pass over security printing would otherwise take regularity for a sign of it.
"""

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask, Points, Rng, Size, as_grey
from ridgeseg.synthetic import fields
from ridgeseg.synthetic.fields import between, noise


def _distance_across_ridges(rng: Rng, place: Field) -> Field:
    """In pixels, for a whorl or a loop. `place` is x + iy from the print's middle.

    Flawless ridges without a core cannot be told from twill or security printing.
    """
    turned = (place - complex(*rng.normal(0, 15, 2))) * np.complex64(np.exp(1j * rng.uniform(0, 2 * np.pi)))
    x, y = turned.real, turned.imag
    return np.hypot(x, y * between(rng, 0.7, 1.4) if rng.random() < 0.8 else np.minimum(y, 0))


def flawless_print(rng: Rng, size: Size, centre: Points, radii: tuple[float, float]) -> tuple[Grey, Mask]:
    """Even ridges in an ellipse on a plain page, with or without minutiae; and its exact mask."""
    y, x = np.mgrid[: size[0], : size[1]].astype(np.float32)
    place = (x - np.float32(centre[0])) + 1j * (y - np.float32(centre[1]))
    phase = _distance_across_ridges(rng, place) * np.float32(2 * np.pi / between(rng, 7, 13))
    for _ in range(int(rng.integers(20)) if rng.random() < 0.5 else 0):  # each spiral adds a minutia
        phase += int(rng.choice([-1, 1])) * np.angle(place - complex(*(rng.uniform(-0.7, 0.7, 2) * radii)))
    ridges = np.cos(phase)
    if rng.random() < 0.3:  # binarised
        ridges = np.clip(ridges * between(rng, 1.5, 8), -1, 1)
    mask = np.zeros(size, np.uint8)
    cv2.ellipse(mask, (centre.tolist(), (2 * radii[0], 2 * radii[1]), rng.normal(0, 8)), 255, cv2.FILLED)
    paper = min(255, rng.uniform(190, 275))
    valley = paper * min(1, rng.uniform(0.8, 1.1))
    grey = valley * (1 - between(rng, 0.4, 1) * (0.5 + 0.5 * ridges))
    page = paper + (grey - paper) * fields.feather(mask, between(rng, 0.3, 4))
    return as_grey(page + (between(rng, 1, 12) if rng.random() < 0.5 else 0) * noise(rng, size)), mask
