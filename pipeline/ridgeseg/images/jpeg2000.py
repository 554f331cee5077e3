"""JPEG 2000, through Pillow, which sees only one of the two boxes that can state a resolution."""

import re
import struct

from ridgeseg.images import raster
from ridgeseg.images.record import LEAST_SCANNED_DPI, Density, Record
from ridgeseg.images.tags import INCHES_PER_METRE

RESOLUTION_BOX = re.compile(rb"\0\0\0\x12res([cd])(.{10})", re.DOTALL)  # at capture, or for display


def records(data: bytes, format: str) -> list[Record]:
    boxes = sorted(RESOLUTION_BOX.findall(data, 0, max(0, data.find(b"jp2c"))))
    stated = (_density(body) for _, body in boxes)
    return raster.records(data, format, next((d for d in stated if min(d) >= LEAST_SCANNED_DPI), None))


def _density(box: bytes) -> Density:
    down, down_divisor, across, across_divisor, down_power, across_power = struct.unpack(">4H2b", box)
    return Density(
        across / max(across_divisor, 1) * 10.0**across_power / INCHES_PER_METRE,
        down / max(down_divisor, 1) * 10.0**down_power / INCHES_PER_METRE,
    )
