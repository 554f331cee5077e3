"""Reads a mask, whoever made it: a picture, SD27's grid, LabelMe's shapes or a transaction's region."""

import io
from dataclasses import replace

import cv2
import numpy as np

from ridgeseg.arrays import Mask, as_mask
from ridgeseg.errors import BadImage
from ridgeseg.images import png
from ridgeseg.images.formats import identify, open_records
from ridgeseg.images.labelme import read_labelme
from ridgeseg.images.marked_region import read_marked_region
from ridgeseg.images.mask_levels import two_levels
from ridgeseg.images.mask_target import MaskTarget, NoTruth
from ridgeseg.images.suffixes import GRID_SUFFIX, LABELME_SUFFIX

__all__ = ["MaskTarget", "NoTruth", "read_mask", "two_levels"]

GRID_BLOCK, GRID_BACKGROUND = 16, 91


def read_mask(data: bytes, name: str, black_is_foreground: bool, image: MaskTarget) -> Mask:
    """The mask that a file gives for a print: uint8 of `image.size`, 255 = fingerprint.

    `data` and `name` are the file's. `black_is_foreground` matters only if it is a picture. Raises
    `NoTruth` if the file is sound and says nothing about this print, and `BadImage` for any other fault.
    """
    if name.lower().endswith(GRID_SUFFIX):
        mask = _from_grid(data)
    elif name.lower().endswith(LABELME_SUFFIX):
        mask = read_labelme(data, image.stored_size or image.size)
    elif identify(data) == "ANSI/NIST":
        mask = read_marked_region(data, image)
    else:
        mask = _from_picture(data, black_is_foreground, image)
    height, width = image.size
    if mask.shape == image.stored_size:
        return cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    if mask.shape != image.size:
        raise BadImage(f"it is {mask.shape[1]}x{mask.shape[0]} but the image is {width}x{height}")
    return mask


def _from_picture(data: bytes, black_is_foreground: bool, image: MaskTarget) -> Mask:
    found = open_records(data)
    if image.record is not None and (len(found) > 1 or image.record > 1):  # a stack of masks, page for page
        found = found[image.record - 1 : image.record]
        if not found:
            raise NoTruth(f"it has no page {image.record}")
    if len(found) != 1:
        raise BadImage(f"it holds {len(found)} images, not one")
    record = found[0]
    if record.stored_size:  # blending its labels to make its pixels square would spoil them
        record = replace(record, size=record.stored_size, stored_size=None)
    if png.is_bilevel_mask_of_ours(data) and not black_is_foreground:
        return record.read().grey
    return two_levels(record.read(), black_is_foreground)


def _from_grid(data: bytes) -> Mask:
    try:
        lines = [line.strip(", \t") for line in data.decode("utf-8-sig").splitlines()]
        if not any(lines):
            raise ValueError("the file is empty")
        grid = np.loadtxt(io.StringIO("\n".join(lines)), delimiter=",", ndmin=2)
    except ValueError as error:
        raise BadImage(f"it is not rows of comma-separated orientations: {error}") from error
    return as_mask(grid != GRID_BACKGROUND).repeat(GRID_BLOCK, 0).repeat(GRID_BLOCK, 1)
