"""Ridge patterns: grown from an orientation field, or lifted from a real print."""

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Rng, Size
from ridgeseg.synthetic.fields import blur, noise

DIRECTIONS = 12
GROWTH_ROUNDS = 10


def _flow(rng: Rng, size: Size) -> Field:
    """Ridge directions of an arch, a loop or a whorl, by Sherlock and Monro's zero-pole model."""
    height, width = size
    y, x = np.mgrid[:height, :width]
    z = (x - width / 2 + 1j * (y - height / 2)) / width

    def near(point: complex) -> complex:
        return point + complex(*rng.normal(0, 0.03, 2))

    side = rng.choice([-1, 1])
    cores, deltas = [
        ([], []),
        ([near(-0.06j)], [near(0.22 * side + 0.25j)]),
        ([near(-0.08j), near(0.04j)], [near(-0.27 + 0.27j), near(0.27 + 0.27j)]),
    ][rng.choice(3, p=[0.12, 0.55, 0.33])]
    angle = np.zeros(size) if cores else np.arctan(1.2 * np.sin(4 * z.real) * np.clip(0.45 - z.imag, 0, 1))
    for core, delta in zip(cores, deltas, strict=True):
        angle += (np.angle(z - core) - np.angle(z - delta)) / 2
    return angle + 0.06 * noise(rng, size, width / 3)


def grow_ridges(rng: Rng, size: Size) -> Field:
    """A finger's ridges (+1) and valleys (-1), with minutiae where growing fronts meet."""
    half = (size[0] // 2, size[1] // 2)  # half size resolves the ridges and is much quicker
    direction = np.round(_flow(rng, half) / np.pi * DIRECTIONS).astype(int) % DIRECTIONS
    period = rng.uniform(3.8, 5.2)
    filters = [
        cv2.getGaborKernel((11, 11), 2.2, np.pi * d / DIRECTIONS + np.pi / 2, period, 1, 0, cv2.CV_32F)
        for d in range(DIRECTIONS)
    ]
    pattern = (rng.random(half) < 0.004).astype(np.float32)
    for _ in range(GROWTH_ROUNDS):
        responses = np.stack([cv2.filter2D(pattern, -1, f - f.mean()) for f in filters])
        pattern = np.tanh(0.3 * np.take_along_axis(responses, direction[None], 0)[0])
    return np.clip(cv2.resize(pattern, size[::-1], interpolation=cv2.INTER_CUBIC), -1, 1)


def lift_ridges(image: Grey) -> Field:
    """A real print's ridges (+1) and valleys (-1), without its sensor's tone and contrast."""
    grey = image.astype(np.float32)
    detail = blur(grey, 5) - grey
    return np.clip(detail / (1.3 * np.sqrt(blur(detail * detail, 7)) + 3), -1, 1)
