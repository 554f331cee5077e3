"""What a picture's tags say about which way is up and how large its pixels are."""

import struct
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2

from ridgeseg.arrays import Grey, Size
from ridgeseg.images.record import CM_PER_INCH, LEAST_SCANNED_DPI, Density, Pixels, Record

INCHES_PER_METRE = 100 / CM_PER_INCH
ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296
EXIF_DIRECTORY, EXPOSURE_TIME, F_NUMBER = 34665, 33434, 33437
INCH, CENTIMETRE = 2, 3
UNITS_PER_INCH = {INCH: 1.0, CENTIMETRE: CM_PER_INCH}
# The orientations that need transposing; and then flipping across (1), down (0) or both ways (-1).
TRANSPOSED, FLIPS = range(5, 9), {2: 1, 6: 1, 4: 0, 8: 0, 3: -1, 7: -1}
SCALE_UNITS_PER_INCH = {1: 1.0, 2: CM_PER_INCH}  # as JFIF, ANSI/NIST and ISO number them
MOST_FROM_A_CAMERA = 400  # cameras write 72, 180, 240, 300 or 350, at any distance


class Tags(NamedTuple):
    """The few TIFF or Exif tags that matter here."""

    orientation: int = 1
    density: Density | None = None
    from_camera: bool = False


def scaled(across: float, down: float, per_inch: float | None) -> Density | None:
    """A density stated in a unit of which `per_inch` make an inch; None if there is no unit."""
    return Density(across * per_inch, down * per_inch) if per_inch else None


def read_exif(block: bytes | None) -> Tags:
    """The tags in an Exif block. A broken block says nothing, as the picture is none the worse for it."""
    if not block:
        return Tags()
    from PIL import Image

    exif = Image.Exif()
    try:
        with warnings.catch_warnings(action="ignore"):
            exif.load(block)
            found: dict[int, Any] = {**exif, **exif.get_ifd(EXIF_DIRECTORY)}
        across = float(found.get(X_RESOLUTION, 0))
        down = float(found.get(Y_RESOLUTION, across))
        density = scaled(across, down, UNITS_PER_INCH.get(found.get(RESOLUTION_UNIT, INCH)))
        return Tags(int(found.get(ORIENTATION, 1)), density, EXPOSURE_TIME in found or F_NUMBER in found)
    except (SyntaxError, ValueError, TypeError, OSError, struct.error):
        return Tags()


def picture(
    format: str, size: Size, decode: Callable[[], Pixels], tags: Tags, density: Density | None = None
) -> Record:
    """The record of a picture, turned upright as a viewer would show it.

    `size` and `decode` give it as stored. `density` is from the format's own header, which outranks
    `tags` unless it is only a placeholder.
    """
    stated = [found for found in (density, tags.density) if found]
    if tags.from_camera:  # a larger value was put there by someone who measured it
        stated = [found for found in stated if max(found) > MOST_FROM_A_CAMERA]
    stated = [found for found in stated if min(found) >= LEAST_SCANNED_DPI] or stated
    if tags.orientation in TRANSPOSED:
        size, stated = size[::-1], [Density(found.down, found.across) for found in stated]
    record = Record(format, size, lambda: decode().each(lambda array: _upright(array, tags.orientation)))
    return record.with_density(stated[0] if stated else None)


def _upright(array: Grey, orientation: int) -> Grey:
    if orientation in TRANSPOSED:
        array = cv2.transpose(array)
    return cv2.flip(array, FLIPS[orientation]) if orientation in FLIPS else array
