"""Samples of any depth, colour and transparency to 8-bit grey."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ridgeseg.arrays import Grey, Mask, as_grey
from ridgeseg.errors import BadImage
from ridgeseg.images.levels import SENSOR_DEPTHS, in_bands, to_8_bits
from ridgeseg.images.record import Pixels

PALE_INK = 230
OUTLINE_SIDE = 512  # transparency is judged at no more than this size


def to_pixels(samples: NDArray[Any]) -> Pixels:
    """An image as 8-bit grey, with its transparent parts white.

    `samples` is (height, width), or (height, width, channels) of grey, grey and alpha, RGB or RGBA,
    as bools, integers or floats. Ordinary 8-bit grey comes back as it is.
    """
    if samples.dtype.kind not in "buif":
        raise BadImage(f"pixels of type {samples.dtype} are not grey levels")
    if samples.ndim == 2:
        return Pixels(to_8_bits(samples))
    if samples.shape[-1] % 2:
        return Pixels(to_8_bits(luma(samples)))
    return over_white(to_8_bits(luma(samples)), samples[..., -1])


def luma(samples: NDArray[Any]) -> NDArray[Any]:
    """The (height, width) brightness of grey or RGB samples, on their own scale. Alpha is passed over."""
    if samples.shape[-1] < 3 or samples.dtype == bool:
        return samples[..., 0]
    dtype = samples.dtype.type if samples.dtype.type in (np.uint8, np.uint16) else np.float32

    def convert(band: NDArray[Any]) -> NDArray[Any]:
        grey = cv2.cvtColor(np.ascontiguousarray(band[..., :4], dtype), cv2.COLOR_RGB2GRAY)
        return grey if samples.dtype.kind == "f" or dtype is not np.float32 else grey.round()

    return in_bands(convert, samples, dtype if samples.dtype.kind == "f" else samples.dtype.type)


def over_white(grey: Grey, alpha: NDArray[Any], premultiplied: bool = False) -> Pixels:
    """Lay `grey` over white paper. `alpha` has its shape, and any type."""
    alpha = _opacity(alpha)
    least, most = int(alpha.min()), int(alpha.max())
    # Much software writes an alpha of zero throughout when it means none.
    if least == 255 or (most == 0 and grey.min() < grey.max()):
        return Pixels(grey)
    if premultiplied:
        grey = cv2.divide(grey, alpha, scale=255)
    painted = cv2.threshold(alpha, most // 2, 255, cv2.THRESH_BINARY)[1]
    if cv2.minMaxLoc(grey, painted)[0] >= PALE_INK:
        flat = cv2.bitwise_not(alpha)  # white ink, made for a dark screen, would vanish
    else:
        flat = cv2.bitwise_not(grey)
        cv2.bitwise_not(cv2.multiply(flat, alpha, flat, scale=1 / 255), flat)
    return Pixels(to_8_bits(flat), painted if _is_outline(painted) else None, alpha)


def _opacity(alpha: NDArray[Any]) -> Grey:
    if alpha.dtype == np.uint8:
        return np.ascontiguousarray(alpha)
    top = float(alpha.max())
    if not np.isfinite(top):
        raise BadImage("the image holds NaN or infinite values")
    full = next((2**bits - 1 for bits in (1, *SENSOR_DEPTHS) if top <= 2**bits - 1), top)
    return in_bands(lambda band: as_grey(band * np.float32(255 / full)), alpha)


def _is_outline(painted: Mask) -> bool:
    """Whether the opaque part is a plain shape, and not ink with transparent valleys between its ridges."""
    step = -(-max(painted.shape) // OUTLINE_SIDE)
    small = np.ascontiguousarray(painted[::step, ::step])
    gap = min(small.shape) // 40 * 2 + 5
    closed = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))
    return cv2.countNonZero(closed) <= 1.005 * cv2.countNonZero(small)
