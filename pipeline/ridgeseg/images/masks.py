"""Reads a mask that someone else made: an image, or SD27's text grid of orientations."""

import io
from typing import NamedTuple

import cv2
import numpy as np

from ridgeseg.arrays import Mask, Size, as_mask
from ridgeseg.errors import BadImage
from ridgeseg.images.formats import open_records
from ridgeseg.images.record import Pixels
from ridgeseg.images.suffixes import GRID_SUFFIX

GRID_BLOCK, GRID_BACKGROUND = 16, 91
MOST_GREY = 0.25  # lossy or smoothed masks have a few grey pixels; a print has many


class NoTruth(BadImage):
    """A sound file that holds no truth for this print, such as a transaction with no region."""


class MaskTarget(NamedTuple):
    """The print that a mask is wanted for."""

    size: Size
    dpi: float
    record: int | None = None  # its number, in a file of several


def read_mask(data: bytes, name: str, black_is_foreground: bool, image: MaskTarget) -> Mask:
    mask = _read(data, name, black_is_foreground)
    check_same_size(mask, image.size)
    return mask


def _read(data: bytes, name: str, black_is_foreground: bool) -> Mask:
    if name.lower().endswith(GRID_SUFFIX):
        return _from_grid(data)
    found = open_records(data)
    if len(found) != 1:
        raise BadImage(f"it holds {len(found)} images, not one")
    return two_levels(found[0].read(), black_is_foreground)


def two_levels(pixels: Pixels, black_is_foreground: bool) -> Mask:
    """Splits at half the brightest level, which suits 0/1, 0/255 and bilevel masks alike."""
    grey, opaque = pixels
    brightest = int(grey.max())
    middling = cv2.inRange(grey, np.array(brightest // 5 + 1), np.array(brightest * 4 // 5))
    if brightest > 4 and cv2.countNonZero(middling) > MOST_GREY * grey.size:
        raise BadImage("it has many grey levels, so it is not a mask")
    mask = as_mask((grey > brightest // 2) != black_is_foreground)
    return mask if opaque is None else mask & opaque


def _from_grid(data: bytes) -> Mask:
    try:
        lines = [line.strip(", \t") for line in data.decode("utf-8-sig").splitlines()]
        grid = np.loadtxt(io.StringIO("\n".join(lines)), delimiter=",", ndmin=2)
    except ValueError as error:
        raise BadImage(f"it is not rows of comma-separated orientations: {error}") from error
    return as_mask(grid != GRID_BACKGROUND).repeat(GRID_BLOCK, 0).repeat(GRID_BLOCK, 1)


def check_same_size(mask: Mask, size: Size) -> None:
    if mask.shape != size:
        raise BadImage(f"it is {mask.shape[1]}x{mask.shape[0]} but the image is {size[1]}x{size[0]}")
