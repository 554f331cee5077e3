"""TIFF, through tifffile, which leaves palettes, polarity and orientation to its caller."""

import io
import logging
from functools import partial
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from ridgeseg.errors import BadImage
from ridgeseg.images.grey import ORIENTATION_TAG, to_8_bits, to_pixels, upright, upright_size
from ridgeseg.images.record import CM_PER_INCH, Pixels, Record, square_dpi

UNITS_PER_INCH = {2: 1.0, 3: CM_PER_INCH}
ALPHA_SAMPLES = (1, 2)  # associated and unassociated
JPEG_COMPRESSIONS = (6, 7)


def _raise_errors(entry: logging.LogRecord) -> bool:
    """tifffile logs a broken tag or page and carries on, which would lose pages unnoticed."""
    if entry.levelno >= logging.ERROR:
        raise ValueError(entry.getMessage().rpartition("> ")[2])
    return False


def records(data: bytes) -> list[Record]:
    tifffile.logger().addFilter(_raise_errors)
    try:
        pages: list[Any] = list(tifffile.TiffFile(io.BytesIO(data)).pages)
    finally:
        tifffile.logger().removeFilter(_raise_errors)
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages[:1]
    if not pages:
        raise ValueError("it has no pages")
    found = []
    for number, page in enumerate(pages, 1):
        orientation = int(page.tags.valueof(ORIENTATION_TAG, 1))
        size = upright_size((page.imagelength, page.imagewidth), orientation)
        unit = UNITS_PER_INCH.get(page.resolutionunit)
        dpi = square_dpi(*page.resolution, per_inch=unit) if unit else None  # type: ignore[misc]
        decode = partial(_decode, page, orientation, len(data))
        found.append(Record("TIFF", size, decode, dpi, number if len(pages) > 1 else None))
    return found


def _decode(page: Any, orientation: int, file_size: int) -> Pixels:
    # tifffile would fill missing strips with zeros.
    strips = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if any(not start or not length or start + length > file_size for start, length in strips) or (
        not page.is_contiguous and len(strips) < np.prod(page.chunked)
    ):
        raise ValueError("part of the pixel data is missing")
    if page.imagedepth > 1:
        raise BadImage("a TIFF volume is not a picture")
    samples = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples = samples[0] if len(samples) == 1 else np.moveaxis(samples[..., 0], 0, -1)
    colours = samples.shape[-1] - len(page.extrasamples)
    colour = samples[..., :colours]
    alpha = [
        to_8_bits(samples[..., colours + i, None])
        for i, meaning in enumerate(page.extrasamples)
        if meaning in ALPHA_SAMPLES
    ]
    if page.photometric == PHOTOMETRIC.PALETTE:
        colour = to_8_bits(page.colormap.T)[colour[..., 0].astype(np.uint16)]
    elif 1 < page.bitspersample < 8:
        colour = colour * np.uint8(255 // (2**page.bitspersample - 1))
    colour = to_8_bits(colour)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        colour = ~colour
    elif page.photometric == PHOTOMETRIC.YCBCR:
        colour = colour if page.compression in JPEG_COMPRESSIONS else colour[..., :1]
    elif page.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE):
        raise BadImage(f"TIFF colour space {page.photometric!r} is not read; save it as grey or RGB")
    if colour.shape[-1] not in (1, 3):
        raise BadImage(f"a TIFF of {colour.shape[-1]} colour channels is neither grey nor RGB")
    return to_pixels(upright(np.dstack([colour, alpha[0]]) if alpha else colour, orientation))
