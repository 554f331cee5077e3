"""JPEG. Pillow reads the usual kinds, and imagecodecs the lossless and the 12-bit."""

import re
import struct
from functools import partial

import imagecodecs

from ridgeseg.images import raster
from ridgeseg.images.grey import to_pixels
from ridgeseg.images.record import Pixels, Record
from ridgeseg.images.tags import SCALE_UNITS_PER_INCH, picture, read_exif, scaled

SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)  # marker and length
FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
LOSSLESS_FRAME, SCAN, JFIF, EXIF = 0xC3, 0xDA, 0xE0, 0xE1
NIST_TABLE = re.compile(rb"(\xff\xc4..)([\x10-\x13])", re.DOTALL)
END_OF_IMAGE = b"\xff\xd9"


def records(data: bytes, format: str) -> list[Record]:
    position, frame, density, exif = 2, None, None, None
    while (segment := SEGMENT.search(data, position)) and segment[1][0] != SCAN:
        marker, position = segment[1][0], segment.start(2) + int.from_bytes(segment[2])
        body = data[segment.end() : position]
        if marker in FRAMES:
            frame = marker, *struct.unpack_from(">BHH", body)
        elif marker == JFIF and body.startswith(b"JFIF\0") and len(body) >= 12:
            unit, across, down = struct.unpack_from(">BHH", body, 7)
            density = scaled(across, down, SCALE_UNITS_PER_INCH.get(unit))
        elif marker == EXIF and body.startswith(b"Exif\0\0"):
            exif = exif or body
    if segment is None or frame is None:
        raise ValueError("the header is unreadable")
    kind, bits, height, width = frame
    if kind != LOSSLESS_FRAME and bits == 8:
        decode = partial(raster.decode, data, format)
    else:
        decode = partial(_decode_rare, data, position, kind)
    return [picture(format, (height, width), decode, read_exif(exif), density)]


def _decode_rare(data: bytes, scan_start: int, kind: int) -> Pixels:
    """Lossless or 12-bit JPEG."""
    if data.find(END_OF_IMAGE, scan_start) < 0:  # libjpeg would make up the rest
        raise ValueError("it has no end marker")
    if kind == LOSSLESS_FRAME:
        # NIST's encoder files its Huffman tables under a class that lossless JPEG does not have.
        # `jpegsof3_decode` accepts that, but gives a damaged file different pixels each time.
        data = NIST_TABLE.sub(lambda table: table[1] + bytes([table[2][0] & 0x0F]), data)
    return to_pixels(imagecodecs.jpeg8_decode(data))
