"""Samples of any depth, colour and orientation to upright 8-bit grey."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ridgeseg.arrays import Grey, Size, as_grey, as_mask
from ridgeseg.errors import BadImage
from ridgeseg.images.record import Pixels

ORIENTATION_TAG = 274
SENSOR_DEPTHS = (8, 10, 12, 14, 16)


def to_8_bits(samples: NDArray[Any]) -> Grey:
    """Wide integers are taken at the least sensor depth that holds them; floats run to 1 or 255."""
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype == bool:
        return as_mask(samples != 0)
    if samples.dtype.kind not in "uif":
        raise BadImage(f"pixels of type {samples.dtype} are not grey levels")
    low, high = float(samples.min()), float(samples.max())
    if not np.isfinite(low + high):
        raise BadImage("the image holds NaN or infinite values")
    is_float = samples.dtype.kind == "f"
    # Resampling leaves floats a little outside their range.
    if low < (-0.25 * high if is_float else 0) or high >= 2**16:
        raise BadImage(f"values from {low:g} to {high:g} fit none of 0-1, 0-255 and 0-65535")
    if is_float and high < 1.5 * 255:
        return as_grey(samples.astype(np.float32) * (255 if high < 1.5 else 1))
    depth = next(bits for bits in SENSOR_DEPTHS if high < 2**bits)
    return (samples.clip(0, None).astype(np.uint16) >> (depth - 8)).astype(np.uint8)


def to_pixels(samples: NDArray[Any]) -> Pixels:
    """From grey, grey and alpha, RGB or RGBA, channels last. Transparent parts become white."""
    if samples.ndim == 2:
        return Pixels(np.ascontiguousarray(to_8_bits(samples)))
    channels = samples.shape[-1]
    if channels >= 3:
        grey = cv2.cvtColor(np.ascontiguousarray(to_8_bits(samples[..., :3])), cv2.COLOR_RGB2GRAY)
    else:
        grey = np.ascontiguousarray(to_8_bits(samples[..., 0]))
    if channels % 2 or (alpha := to_8_bits(samples[..., -1])).min() == 255:
        return Pixels(grey)
    alpha = np.ascontiguousarray(alpha)
    return Pixels(
        cv2.bitwise_not(cv2.multiply(cv2.bitwise_not(grey), alpha, scale=1 / 255)), as_mask(alpha > 127)
    )


def upright_size(size: Size, orientation: int) -> Size:
    return size[::-1] if 5 <= orientation <= 8 else size


def upright(samples: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Apply a TIFF or Exif orientation, as a picture viewer would."""
    if 5 <= orientation <= 8:
        samples = samples.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        samples = samples[:, ::-1]
    if orientation in (3, 4, 7, 8):
        samples = samples[::-1]
    return samples
