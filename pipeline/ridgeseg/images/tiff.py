"""TIFF, through tifffile, which leaves palettes, polarity and orientation to its caller."""

import io
import logging
import re
import struct
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC

from ridgeseg.arrays import Grey, Size, as_grey
from ridgeseg.errors import BadImage
from ridgeseg.images import tags
from ridgeseg.images.grey import luma, over_white, to_pixels
from ridgeseg.images.levels import in_bands, to_8_bits
from ridgeseg.images.record import CM_PER_INCH, Pixels, Record

PREMULTIPLIED, STRAIGHT = 1, 2  # kinds of alpha
JPEG_COMPRESSIONS = (6, 7)
FAX_COMPRESSIONS = (2, 3, 4)
IMAGEJ_UNITS_PER_INCH = {"inch": 1, "cm": CM_PER_INCH, "mm": 10 * CM_PER_INCH} | dict.fromkeys(
    ("um", "micron", "microns", "\\u00B5m"), 10_000 * CM_PER_INCH
)
FIRST_PRIVATE_TAG = 32768
NOTE_TAGS = (269, 271, 272, 285, 305, 306, 315, 316, 700)  # names, dates and XMP


def _raise_errors(entry: logging.LogRecord) -> bool:
    """tifffile logs a broken tag or page and carries on, which would lose pages unnoticed."""
    message = entry.getMessage()
    tag = re.search(r"TiffTag (\d+)", message)
    is_harmless = tag and (int(tag[1]) in NOTE_TAGS or int(tag[1]) >= FIRST_PRIVATE_TAG)
    if entry.levelno >= logging.ERROR and not is_harmless:
        raise ValueError(message.rpartition("> ")[2])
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
        return Record("TIFF", self.size, lambda: to_pixels(grey.copy()), self.dpi)


# One scanner's files differ only in their pixels. Comparing the rest takes 4 microseconds and
# parsing it 110, where a small image's whole cost is under 1000.
_recent_layouts: deque[_Layout] = deque(maxlen=4)


def _remember_if_plain(page: Any, data: bytes, dpi: float | None) -> None:
    is_grey = (page.photometric, page.bitspersample, page.dtype) == (PHOTOMETRIC.MINISBLACK, 8, np.uint8)
    if is_grey and page.is_final and page.ndim == 2 and page.dataoffsets[0]:
        start, end = page.dataoffsets[0], page.dataoffsets[0] + page.nbytes
        if end <= len(data) and sum(page.databytecounts) == page.nbytes:
            _recent_layouts.appendleft(_Layout(data[:start], data[end:], page.shape, dpi))


def records(data: bytes, format: str) -> list[Record]:
    for layout in tuple(_recent_layouts):
        if layout.fits(data):
            return [layout.record(data)]
    tifffile.logger().addFilter(_raise_errors)
    try:
        pages: list[Any] = list(tifffile.TiffFile(io.BytesIO(data)).pages)
        pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages[:1]
        if not pages:
            raise ValueError("it has no pages")
        # ImageJ names its unit in the first page's description, and leaves the unit tag at "none".
        unit = re.search(r"^unit=(\S+)", pages[0].description, re.MULTILINE) if pages[0].is_imagej else None
        stated = [_tags(page, IMAGEJ_UNITS_PER_INCH.get(unit[1]) if unit else None) for page in pages]
    finally:
        tifffile.logger().removeFilter(_raise_errors)
    scratch = cache(partial(bytearray, data))
    found = []
    for number, (page, page_tags) in enumerate(zip(pages, stated, strict=True), 1):
        decode = partial(_decode, page, len(data), scratch)
        record = tags.picture(format, (page.imagelength, page.imagewidth), decode, page_tags)
        found.append(replace(record, number=number) if len(pages) > 1 else record)
    if len(pages) == 1 and stated[0].orientation == 1 and found[0].stored_size is None:
        _remember_if_plain(pages[0], data, found[0].dpi)
    return found


def _tags(page: Any, imagej_per_inch: float | None) -> tags.Tags:
    across, down = page.resolution
    density = tags.scaled(across, down, tags.UNITS_PER_INCH.get(page.resolutionunit, imagej_per_inch))
    exif = page.tags.valueof(tags.EXIF_DIRECTORY)
    return tags.Tags(
        int(page.tags.valueof(tags.ORIENTATION, 1)),
        density if tags.X_RESOLUTION in page.tags else None,
        tags.EXPOSURE_TIME in page.tags or (isinstance(exif, dict) and "ExposureTime" in exif),
    )


def _decode(page: Any, file_size: int, scratch: Callable[[], bytearray]) -> Pixels:
    # tifffile would fill missing strips with zeros.
    strips = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if any(not start or not length or start + length > file_size for start, length in strips) or (
        not page.is_contiguous and len(strips) < np.prod(page.chunked)
    ):
        raise ValueError("part of the pixel data is missing")
    if page.imagedepth > 1:
        raise BadImage("a TIFF volume is not a picture")
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        raise BadImage(f"TIFF compression {page.compression!r} is not read; save it with LZW or none")
    if page.compression in FAX_COMPRESSIONS:
        samples = _decode_fax(page, scratch())[..., None]
    else:
        samples = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        samples = samples[0] if len(samples) == 1 else np.moveaxis(samples[..., 0], 0, -1)
    colours = samples.shape[-1] - len(page.extrasamples)
    grey = _grey(page, samples[..., :colours])
    for index, meaning in enumerate(page.extrasamples, colours):
        if meaning in (PREMULTIPLIED, STRAIGHT):
            return over_white(grey, samples[..., index], meaning == PREMULTIPLIED)
    return Pixels(grey)


def _decode_fax(page: Any, scratch: bytearray) -> NDArray[Any]:
    """Through libtiff, as tifffile's own fax decoder returns some sound pages blank.

    `scratch` is a copy of the file. Its header is pointed at this page, so that libtiff need not
    walk through all the pages before it.
    """
    layout = page.parent.tiff
    struct.pack_into(layout.offsetformat, scratch, layout.offsetsize, page.offset)
    return imagecodecs.tiff_decode(scratch)


def _grey(page: Any, colour: NDArray[Any]) -> Grey:
    space, channels = page.photometric, colour.shape[-1]
    if space == PHOTOMETRIC.PALETTE:
        # Some writers put 8-bit colours in the palette's 16-bit entries.
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        levels = luma(palette[None].astype(np.uint8))[0]
        return to_8_bits(in_bands(lambda band: levels[band.astype(np.intp)], colour[..., 0]))
    if 1 < page.bitspersample < 8:
        colour = colour * np.uint8(255 // (2**page.bitspersample - 1))
    if space == PHOTOMETRIC.SEPARATED and channels == 4 and colour.dtype.kind == "u":
        return to_8_bits(in_bands(_cmyk_luma, colour))
    if space == PHOTOMETRIC.CIELAB or (
        space == PHOTOMETRIC.YCBCR and page.compression not in JPEG_COMPRESSIONS
    ):
        return to_8_bits(colour[..., 0])
    if space not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        raise BadImage(f"TIFF colour space {space!r} is not read; save it as grey or RGB")
    if channels != 1 and channels < 3:
        raise BadImage(f"a TIFF of {channels} colour channels is neither grey nor RGB")
    grey = to_pixels(colour[..., :3]).grey
    return ~grey if space == PHOTOMETRIC.MINISWHITE else grey


def _cmyk_luma(inks: NDArray[Any]) -> Grey:
    light = 1 - inks / np.float32(np.iinfo(inks.dtype).max)
    return as_grey(luma(light[..., :3]) * light[..., 3] * 255)
