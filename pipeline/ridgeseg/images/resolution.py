"""The limits of resolution, and resampling to and from the methods' 500 dpi."""

import cv2

from ridgeseg.arrays import WORKING_DPI, Grey, Mask, Size
from ridgeseg.errors import BadImage
from ridgeseg.images.record import check_size

DPI_LIMITS = (100, 10_000)


def check_dpi(dpi: float) -> None:
    """Raise `BadImage` if it is outside `DPI_LIMITS`."""
    if not DPI_LIMITS[0] <= dpi <= DPI_LIMITS[1]:
        raise BadImage(f"dpi must be from {DPI_LIMITS[0]} to {DPI_LIMITS[1]}, not {dpi:g}")


def working_size(size: Size, dpi: float) -> Size:
    """The size at 500 dpi of an image that has `size` at `dpi`."""
    height, width = size
    return max(1, round(height * WORKING_DPI / dpi)), max(1, round(width * WORKING_DPI / dpi))


def to_working(image: Grey, dpi: float) -> Grey:
    """The image at 500 dpi; raises `BadImage` if that is over the size limit."""
    if dpi == WORKING_DPI:
        return image
    height, width = working_size(image.shape, dpi)
    check_size((height, width))
    # Bilinear resampling skips pixels when it more than halves, and area averaging is slow at odd ratios.
    while dpi >= 2 * WORKING_DPI and min(image.shape) > 1:
        image, dpi = halved(image), dpi / 2
    return cv2.resize(image, (width, height))


def halved(image: Grey) -> Grey:
    """Each 2x2 square's mean. The image needs two rows and two columns."""
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def shrunk(image: Grey, side: int) -> Grey:
    """A grey or colour image that is no larger than `side` either way."""
    scale = side / max(image.shape[:2])
    if scale >= 1:
        return image
    height, width = (max(1, round(length * scale)) for length in image.shape[:2])
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def resize_mask(mask: Mask, size: Size) -> Mask:
    """The mask at another size, with its outline interpolated."""
    if mask.shape == size:
        return mask
    return cv2.threshold(cv2.resize(mask, size[::-1]), 127, 255, cv2.THRESH_BINARY)[1]
