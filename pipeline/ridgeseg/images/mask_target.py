"""What every reader of truth shares: the print that is asked about, and how shapes become pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from ridgeseg.arrays import Mask, Points, Size
from ridgeseg.errors import BadImage

FRACTION_BITS = 4  # OpenCV draws to a sixteenth of a pixel
FARTHEST = 1 << 20  # pixels from the origin


class NoTruth(BadImage):
    """A sound file that holds no truth for this print, such as a transaction with no region."""


class MaskTarget(NamedTuple):
    """The print that a mask is wanted for."""

    size: Size
    dpi: float
    record: int | None = None  # its number, in a file of several
    stored_size: Size | None = None  # its `Record.stored_size`, at which its truth may have been marked


def fill(mask: Mask, corners: Points, value: int = 255) -> None:
    """Paint a polygon on `mask`. `corners` is (n, 2) x and y, whole numbers being the centres of pixels."""
    if not (np.abs(corners) < FARTHEST).all():
        raise BadImage("one of its shapes lies far outside the image")
    cv2.fillPoly(mask, [np.round(corners * 2**FRACTION_BITS).astype(np.int32)], value, shift=FRACTION_BITS)
