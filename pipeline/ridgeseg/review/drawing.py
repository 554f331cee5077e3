"""Prints and masks in the forms that a browser shows: pictures, and paths for SVG."""

from collections.abc import Iterable
from contextlib import suppress

import cv2
import numpy as np

from ridgeseg import pictures
from ridgeseg.arrays import WORKING_DPI, Grey, Mask, Points, as_mask
from ridgeseg.errors import BadImage
from ridgeseg.images import png
from ridgeseg.images.resolution import shrunk
from ridgeseg.review.live_run import LiveRun, Seen
from ridgeseg.review.pixels import THUMBNAIL_SIDE, mask_of, small_image_of, truth_of

LARGEST_SIDE = 4096  # a larger image is shown at this size, though edits reach its mask in full
SMOOTHED_OVER = 5  # neighbouring pixels of a border, so that it is no staircase
SIMPLIFIED_WITHIN = 0.2  # pixels
EVEN_TILE = 64  # pixels at 500 dpi, over which `evened` sets the contrast
BLANK_GROUND, BLANK_MASK = 235, 200


def picture(image: Grey) -> bytes:
    """A PNG of it, no larger than a browser shows well."""
    return png.encode_picture(shrunk(image, LARGEST_SIDE), None)


def evened(image: Grey, dpi: float) -> Grey:
    """With the contrast stretched in each neighbourhood, which brings out a latent's faint ridges."""
    down, across = (max(1, round(length * WORKING_DPI / dpi / EVEN_TILE)) for length in image.shape)
    return cv2.createCLAHE(4, (across, down)).apply(image)


def thumbnail(live: LiveRun, seen: Seen) -> bytes:
    """A JPEG of the print with its outline and its truth's, or of those alone if the image is gone."""

    def small(mask: Mask) -> Mask:
        return as_mask(shrunk(mask, THUMBNAIL_SIDE) > 127)

    mask, truth = small(mask_of(seen)), None
    image = np.where(mask, BLANK_MASK, BLANK_GROUND).astype(np.uint8)
    with suppress(BadImage):
        image = small_image_of(live, seen.row)
    with suppress(BadImage):
        truth = small(truth_of(live, seen.row))
    drawn = cv2.cvtColor(pictures.overlay(image, mask, truth), cv2.COLOR_RGB2BGR)
    full_colour = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
    return cv2.imencode(".jpg", drawn, (cv2.IMWRITE_JPEG_QUALITY, 80, *full_colour))[1].tobytes()


def outline(mask: Mask) -> str:
    """The borders of a mask and of its holes, as an SVG path through the centres of their pixels."""
    borders = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    return path(map(_smoothed, borders))


def _smoothed(border: Points) -> Points:
    if len(border) < 4 * SMOOTHED_OVER:  # a speck would shrink to nothing
        return border
    shifts = range(-(SMOOTHED_OVER // 2), SMOOTHED_OVER // 2 + 1)
    neighbours = np.stack([np.roll(border, shift, axis=0) for shift in shifts])
    return cv2.approxPolyDP(neighbours.mean(axis=0).astype(np.float32), SIMPLIFIED_WITHIN, True)


def path(polygons: Iterable[Points]) -> str:
    """Polygons whose whole numbers are the centres of pixels, as an SVG path."""
    return "".join(
        "M" + " ".join(f"{value:.1f}" for value in (np.ravel(polygon) + 0.5).tolist()) + "Z"
        for polygon in polygons
    )
