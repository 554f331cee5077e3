"""Random smooth fields, shapes and placements that the generators are built from."""

from functools import cache

import cv2
import numpy as np

from ridgeseg.arrays import Field, Mask, Points, Rng, Size

NOISE_SIDE = 1536


def between(rng: Rng, low: float, high: float) -> float:
    """A log-uniform number, for sizes and strengths that span a wide range."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@cache
def _noise_sheet() -> Field:
    return np.random.default_rng(0).standard_normal((NOISE_SIDE, NOISE_SIDE), np.float32)


def noise(rng: Rng, size: Size, scale: float = 1) -> Field:
    """Zero-mean noise of about unit spread whose features are `scale` pixels across."""
    height, width = size
    rows, columns = (height, width) if scale <= 1 else (int(height / scale) + 3, int(width / scale) + 3)
    if max(rows, columns) >= NOISE_SIDE:
        grid = rng.standard_normal((rows, columns), np.float32)
    else:  # cutting from one sheet is twenty times quicker than drawing afresh
        top, left = rng.integers(NOISE_SIDE - rows), rng.integers(NOISE_SIDE - columns)
        grid = _noise_sheet()[top : top + rows, left : left + columns]
    return grid if scale <= 1 else cv2.resize(grid, (width, height), interpolation=cv2.INTER_CUBIC)


def step(values: Field, softness: float = 1) -> Field:
    """A soft threshold at zero, from 0 to 1."""
    return np.clip(values * np.float32(0.5 / softness) + np.float32(0.5), 0, 1)


def blur(values: Field, sigma: float) -> Field:
    if sigma < 6:
        return cv2.GaussianBlur(values, (0, 0), sigma)
    height, width = values.shape
    small = cv2.resize(values, (width // 4 + 1, height // 4 + 1), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / 4), (width, height))


def blob(
    rng: Rng, size: Size, centre: Points, radii: tuple[float, float], wobble: float, tilt: float = np.pi
) -> Mask:
    """A rounded shape between an ellipse and a box, with an uneven edge."""
    turn = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    power = rng.uniform(2, 3.2)
    radius = (np.abs(np.cos(turn)) ** power + np.abs(np.sin(turn)) ** power) ** (-1 / power)
    for harmonic in range(2, 7):
        radius *= 1 + wobble * rng.normal() / harmonic * np.cos(harmonic * turn + rng.uniform(0, 7))
    outline = radius * (radii[0] * np.cos(turn) + 1j * radii[1] * np.sin(turn))
    outline = outline * np.exp(1j * rng.uniform(-tilt, tilt)) + complex(*centre)
    corners = np.stack([outline.real, outline.imag], 1).round().astype(np.int32)
    return cv2.fillPoly(np.zeros(size, np.uint8), [corners], 255)


def feather(mask: Mask, sigma: float) -> Field:
    return blur(mask.astype(np.float32) / 255, sigma)


def anywhere(rng: Rng, size: Size, margin: float = 0) -> Points:
    """A point of the image, at least the share `margin` of its sides from the edge."""
    return rng.uniform(margin, 1 - margin, 2) * size[::-1]


def half_plane(size: Size, point: Points, radians: float) -> Field:
    """Each pixel's signed distance beyond the line through `point` whose normal is at `radians`."""
    across = (np.arange(size[1]) - point[0]) * np.cos(radians)
    down = (np.arange(size[0]) - point[1]) * np.sin(radians)
    return across.astype(np.float32) + down.astype(np.float32)[:, None]


def heading(radians: float) -> Points:
    """The unit step (x, y) in a direction."""
    return np.array([np.cos(radians), np.sin(radians)])


def centroid(mask: Mask) -> Points:
    """The middle (x, y) of a mask, to within a few pixels."""
    moments = cv2.moments(mask[::4, ::4], binaryImage=True)
    return 4 * np.array([moments["m10"], moments["m01"]]) / max(moments["m00"], 1)


def placement(source: Size, target: Points, degrees: float, zoom: float, mirror: bool) -> Points:
    """The affine matrix that turns, zooms and moves an image's centre to `target`."""
    centre = (np.array(source[::-1]) - 1) / 2
    matrix = cv2.getRotationMatrix2D((0, 0), degrees, zoom)
    matrix[:, 0] *= -1 if mirror else 1
    matrix[:, 2] = target - matrix[:, :2] @ centre
    return matrix


def warp(values: Field, matrix: Points, size: Size, border: int = cv2.BORDER_CONSTANT) -> Field:
    return cv2.warpAffine(values, matrix, size[::-1], borderMode=border)
