"""Array types, and the resolution at which every method works."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs return arrays of unknown dtype, so the aliases document rather than enforce it.
Grey: TypeAlias = NDArray[Any]  # (height, width) uint8
Mask: TypeAlias = NDArray[Any]  # (height, width) uint8, 255 = fingerprint, 0 = background
Field: TypeAlias = NDArray[Any]  # (height, width) float32
Points: TypeAlias = NDArray[Any]  # (n, 2) x and y
Size: TypeAlias = tuple[int, int]  # height, width
Rng: TypeAlias = np.random.Generator

WORKING_DPI = 500


def as_mask(condition: NDArray[np.bool_]) -> Mask:
    return condition.view(np.uint8) * np.uint8(255)


def as_grey(values: Field) -> Grey:
    return np.clip(values + 0.5, 0, 255).astype(np.uint8)
