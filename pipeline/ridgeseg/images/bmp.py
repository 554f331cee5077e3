"""BMP. Pillow reads all but those with bit fields, of which it knows only a few layouts."""

import struct
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgeseg.arrays import Grey, as_grey
from ridgeseg.images import raster
from ridgeseg.images.grey import to_pixels
from ridgeseg.images.levels import in_bands
from ridgeseg.images.record import Pixels, Record
from ridgeseg.images.tags import INCHES_PER_METRE, Tags, picture, scaled

# where the pixels start, header length, width, height, bits, compression, pixels per metre across and down
HEADER = struct.Struct("<10xIIii2xHI4xii")
BIT_FIELDS, ALPHA_BIT_FIELDS = 3, 6
WINDOWS_HEADERS = (40, 52, 56, 108, 124)  # their lengths
FIELDS_AT, HEADER_WITH_ALPHA = 54, 56


def records(data: bytes, format: str) -> list[Record]:
    start, header, width, height, bits, compression, *per_metre = HEADER.unpack(
        data[: HEADER.size].ljust(HEADER.size)
    )
    if header not in WINDOWS_HEADERS:  # OS/2's, or not a BMP at all
        return raster.records(data, format)
    if compression in (BIT_FIELDS, ALPHA_BIT_FIELDS):
        fields = struct.unpack_from("<4I", data.ljust(FIELDS_AT + 16), FIELDS_AT)
        if not fields[3] or (header < HEADER_WITH_ALPHA and compression == BIT_FIELDS):
            fields = fields[:3]
        decode = partial(_decode, data, start, width, height, bits, fields)
    else:
        decode = partial(raster.decode, data, format)
    density = scaled(per_metre[0], per_metre[1], 1 / INCHES_PER_METRE)
    return [picture(format, (abs(height), width), decode, Tags(), density)]


def _decode(data: bytes, start: int, width: int, height: int, bits: int, fields: tuple[int, ...]) -> Pixels:
    # imagecodecs and OpenCV both return wrong pixels for some layouts, without an error.
    if bits not in (16, 32):
        raise ValueError(f"it has bit fields and {bits} bits per pixel")
    padded = -(-width * bits // 32) * 32 // bits
    words = np.frombuffer(data, f"<u{bits // 8}", abs(height) * padded, start).reshape(-1, padded)[:, :width]
    if height > 0:
        words = words[::-1]  # stored bottom row first
    channels = [in_bands(partial(_channel, field=field), words) for field in fields]
    return to_pixels(np.dstack(channels))


def _channel(words: NDArray[Any], field: int) -> Grey:
    return as_grey((words & field) * np.float32(255 / max(field, 1)))
