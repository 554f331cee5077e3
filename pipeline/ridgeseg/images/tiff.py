"""TIFF, through tifffile, which leaves palettes, polarity and orientation to its caller."""

import io
import logging
from collections import deque
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from ridgeseg.arrays import Size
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


class _Layout(NamedTuple):
    """Every byte of a plain 8-bit TIFF but its pixels, and what those bytes were found to say."""

    before: bytes
    after: bytes
    size: Size
    dpi: float | None

    def fits(self, data: bytes) -> bool:
        length = len(self.before) + self.size[0] * self.size[1] + len(self.after)
        return len(data) == length and data.startswith(self.before) and data.endswith(self.after)

    def record(self, data: bytes) -> Record:
        grey = np.ndarray(self.size, np.uint8, data, len(self.before))
        return Record("TIFF", self.size, lambda: Pixels(grey.copy()), self.dpi)


# One scanner's files differ only in their pixels, and parsing tags is a tenth of an image's time.
_recent_layouts: deque[_Layout] = deque(maxlen=4)


def _remember_if_plain(page: Any, data: bytes, dpi: float | None) -> None:
    is_grey = (page.photometric, page.bitspersample, page.dtype) == (PHOTOMETRIC.MINISBLACK, 8, np.uint8)
    if is_grey and page.is_final and page.ndim == 2 and page.dataoffsets[0]:
        start, end = page.dataoffsets[0], page.dataoffsets[0] + page.nbytes
        if end <= len(data) and sum(page.databytecounts) == page.nbytes:
            _recent_layouts.appendleft(_Layout(data[:start], data[end:], page.shape, dpi))


def records(data: bytes) -> list[Record]:
    for layout in tuple(_recent_layouts):
        if layout.fits(data):
            return [layout.record(data)]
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
        if len(pages) == 1 and orientation == 1:
            _remember_if_plain(page, data, dpi)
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
