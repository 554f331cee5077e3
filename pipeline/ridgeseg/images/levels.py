"""Grey samples of any type and range to 8 bits, with the ridges at a usable contrast."""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ridgeseg.arrays import Grey, as_grey, as_mask
from ridgeseg.errors import BadImage

SENSOR_DEPTHS = (8, 10, 12, 14, 16)
NARROW = 64  # ridges that span fewer of the 256 levels than this are stretched
STRAY_PERCENT = 0.5  # so many of the brightest and darkest samples may be faults of the sensor
BAND_PIXELS = 1 << 20
PATCH, PATCHES_A_SIDE, SOBEL = 32, 24, 7
PATCH_STEPS = (1, 3)  # every pixel, for prints of up to about 1000 dpi, then every third
LEAST_RIDGE_PATCHES = 3


def in_bands(
    convert: Callable[[NDArray[Any]], NDArray[Any]], samples: NDArray[Any], dtype: type = np.uint8
) -> NDArray[Any]:
    """The (height, width) result of `convert`, made a few rows at a time so that temporaries stay small."""
    result: NDArray[Any] = np.empty(samples.shape[:2], dtype)
    rows = max(1, BAND_PIXELS // samples.shape[1])
    for top in range(0, len(samples), rows):
        result[top : top + rows] = convert(samples[top : top + rows])
    return result


def to_8_bits(samples: NDArray[Any]) -> Grey:
    """(height, width) samples as contiguous uint8.

    They keep their own scale (0 to 1, 0 to 255, or a sensor's depth) unless they show ridges that
    would then span under `NARROW` levels, or that fit no such scale. Blanks and masks show no
    ridges, so their noise and their labels are never stretched.
    """
    if samples.dtype == bool:
        return np.ascontiguousarray(as_mask(samples != 0))
    if samples.dtype == np.uint8:
        ridges = _ridge_range(samples) if _is_narrow(samples) and not _is_plain(samples) else None
        if ridges and ridges[1] - ridges[0] < NARROW:
            return _widen(samples, *ridges)
        return np.ascontiguousarray(samples)
    return _from_wide(samples)


def _from_wide(samples: NDArray[Any]) -> Grey:
    is_float = samples.dtype.kind == "f"
    if is_float and not (np.isfinite(samples.min()) and np.isfinite(samples.max())):
        raise BadImage("the image holds NaN or infinite values")
    low, high = _range(_spread(samples, 128))
    white = _white(low, high, is_float)
    if white and len(np.unique(_scale(_spread(samples, 64), white))) >= 2 * NARROW:
        return _scale(samples, white)  # so many levels leave no doubt, and save looking for ridges
    ridges = _ridge_range(samples)
    if ridges and (white is None or ridges[1] - ridges[0] < white * NARROW / 255):
        return _widen(samples, *ridges)
    if white is None:
        raise BadImage(f"values from {low:g} to {high:g} fit none of 0-1, 0-255 and 0-65535")
    return _scale(samples, white)


def _scale(samples: NDArray[Any], white: int) -> Grey:
    """From 0 to `white`. Integers keep their top eight bits."""
    if samples.dtype.kind == "f" and white <= 255:
        return _stretch(samples, 0, white)
    return in_bands(lambda band: band.astype(np.float32).clip(0, white) * (256 / (white + 1)), samples)


def _white(low: float, high: float, is_float: bool) -> int | None:
    """The top of the least usual scale that holds this range, if any does."""
    # Resampling leaves floats a little outside their scale.
    if low < (-0.25 * high if is_float else 0):
        return None
    if is_float and high < 1.5 * 255:
        return 1 if high < 1.5 else 255
    return next((2**bits - 1 for bits in SENSOR_DEPTHS if high < 2**bits), None)


def _widen(samples: NDArray[Any], low: float, high: float) -> Grey:
    """Give ridges that run from `low` to `high` a usable contrast."""
    if samples.dtype.kind != "f" and low >= 0:
        # Samples of a few bits keep their own scale, since more contrast brings false minutiae.
        white = 2 ** math.ceil(high).bit_length() - 1
        if high - low >= white * NARROW / 255:
            return _stretch(samples, 0, white)
    return _stretch(samples, low, high)


def _stretch(samples: NDArray[Any], black: float, white: float) -> Grey:
    gain = 255 / (white - black)
    return in_bands(lambda band: as_grey((band.astype(np.float64) - black) * gain), samples)


def _spread(samples: NDArray[Any], side: int) -> NDArray[Any]:
    """At least `side` by `side` samples from all over the image, or all that it has."""
    return samples[:: max(1, samples.shape[0] // side), :: max(1, samples.shape[1] // side)]


def _range(samples: NDArray[Any]) -> tuple[float, float]:
    low, high = np.percentile(samples.astype(np.float64), [STRAY_PERCENT, 100 - STRAY_PERCENT])
    return float(low), float(high)


def _is_narrow(grey: Grey) -> bool:
    """A glance at a thousand pixels, which is all that an ordinary image pays."""
    seen = np.sort(_spread(grey, 32), axis=None, kind="stable")
    stray = len(seen) // 100
    return bool(seen[-1 - stray] - seen[stray] < NARROW)


def _is_plain(grey: Grey) -> bool:
    """Whether each column changes only a few times, as in a mask of 0 and 1, which is read often."""
    return np.count_nonzero(grey[1:] != grey[:-1]) < 4 * grey.shape[1]


def _ridge_range(samples: NDArray[Any]) -> tuple[float, float] | None:
    """The darkest and brightest levels among ridges, or None if the image shows none."""
    for step in PATCH_STEPS:
        patches = _patches(samples[::step, ::step])
        if len(patches) < LEAST_RIDGE_PATCHES:
            continue
        ridges = patches[_show_ridges(patches)]
        if len(ridges) >= LEAST_RIDGE_PATCHES:
            low, high = _range(ridges)
            return (low, high) if low < high else None
    return None


def _patches(samples: NDArray[Any]) -> NDArray[Any]:
    """(n, PATCH, PATCH) squares from all over the image, less the flat ones. They may overlap."""
    if min(samples.shape) < PATCH:
        return np.empty((0, PATCH, PATCH))
    down, across = (max(PATCH // 2, side // PATCHES_A_SIDE) for side in samples.shape)
    windows = np.lib.stride_tricks.sliding_window_view(samples, (PATCH, PATCH))
    patches = windows[::down, ::across].reshape(-1, PATCH, PATCH)
    return patches[patches.min((1, 2)) < patches.max((1, 2))]


def _show_ridges(patches: NDArray[Any]) -> NDArray[np.bool_]:
    """Which patches hold slanting stripes. The test is the same at any contrast."""
    values = patches.astype(np.float32)
    column = (values - values[:, :1, :1]).reshape(-1, PATCH)  # one above another, to be filtered in one call
    inner = slice(SOBEL // 2, -(SOBEL // 2))
    dx, dy = (
        cv2.Sobel(column, cv2.CV_32F, *order, ksize=SOBEL).reshape(patches.shape)[:, inner, inner]
        for order in ((1, 0), (0, 1))
    )
    xx, yy, xy = (np.einsum("nij,nij->n", a, b) for a, b in ((dx, dx), (dy, dy), (dx, dy)))
    one_direction = np.hypot(xx - yy, 2 * xy) > 0.48 * (xx + yy)  # noise reaches 0.4, and poor prints 0.52
    slanting = np.abs(2 * xy) > 0.25 * (xx + yy)  # unlike a sensor's lines or JPEG's blocks
    # Across an edge or a shadow the slopes add up; across stripes they cancel.
    net = np.abs(dx.sum((1, 2))) + np.abs(dy.sum((1, 2)))
    waving = net < 0.25 * (np.abs(dx).sum((1, 2)) + np.abs(dy).sum((1, 2)))
    return one_direction & slanting & waving
