"""Finger image records: ISO/IEC 19794-4 of 2005 (version 010) and 2011 (020), and ANSI INCITS 381."""

import struct

from ridgeseg.errors import BadImage
from ridgeseg.images import packing
from ridgeseg.images.embedded import embedded, with_finger
from ridgeseg.images.grey import to_pixels
from ridgeseg.images.record import Record, lost_records
from ridgeseg.images.tags import SCALE_UNITS_PER_INCH, scaled

FORMAT = "ISO 19794-4"
HEADER_2011 = struct.Struct(">12xHBx")  # images, whether they carry certification blocks
# position, units, resolution across and down, bits, compression, impression, width, height, length
IMAGE_2011 = struct.Struct(">BxB4xHHBBBHHI")
# images, units, resolution across and down, bits, compression
HEADER_2005 = struct.Struct(">18xBB4xHHBB2x")
HEADER_381 = struct.Struct(">22xBB4xHHBB2x")  # the same, after four bytes that name the product
IMAGE_2005 = struct.Struct(">4xB3xBHHx")  # position, impression, width, height
QUALITY_COUNT_AT, QUALITY_BLOCK, CERTIFICATION_BLOCK = 18, 5, 3
BIT_PACKED = 1


def records(data: bytes, format: str) -> list[Record]:
    header = _header(data)
    parse = _image_2011 if header is HEADER_2011 else _image_2005
    count, *shared = header.unpack_from(data)
    # The older headers count fingers, and each may have several views.
    stated_end = 0 if header is HEADER_2011 else int.from_bytes(data[8:14])
    found: list[Record] = []
    start = header.size
    while len(found) < count or start < stated_end:
        end = start + int.from_bytes(data[start : start + 4])
        try:
            if not start < end <= len(data):
                raise ValueError("an image runs past the end of the file")
            found.append(parse(data[start:end], shared))
        except (ValueError, IndexError, struct.error) as error:
            return found + lost_records(format, max(1, count - len(found)), error)
        start = end
    return found


def _header(data: bytes) -> struct.Struct:
    version = data[4:7]
    if version not in (b"010", b"020"):
        raise BadImage(f"{FORMAT} versions other than 010 and 020 are not read")
    if version == b"020":
        return HEADER_2011
    # ANSI 381 has the same signature and version. Only there do these two bytes give a unit and a depth.
    if len(data) >= HEADER_381.size:
        _, units, _, _, bits, _ = HEADER_381.unpack_from(data)
        if units in SCALE_UNITS_PER_INCH and 1 <= bits <= 16:
            return HEADER_381
    return HEADER_2005


def _image_2011(body: bytes, shared: list[int]) -> Record:
    start = QUALITY_COUNT_AT + 1 + QUALITY_BLOCK * body[QUALITY_COUNT_AT]
    if shared[0]:
        start += 1 + CERTIFICATION_BLOCK * body[start]
    position, *coding, impression, width, height, length = IMAGE_2011.unpack_from(body, start)
    return _record(body[start + IMAGE_2011.size :][:length], coding, position, impression, width, height)


def _image_2005(body: bytes, shared: list[int]) -> Record:
    return _record(body[IMAGE_2005.size :], shared, *IMAGE_2005.unpack_from(body))


def _record(
    payload: bytes, coding: list[int], position: int, impression: int, width: int, height: int
) -> Record:
    units, across, down, bits, compression = coding
    size = height, width
    if compression <= BIT_PACKED and 1 <= bits <= 16 and len(payload) in packing.lengths(size, bits):
        record = Record(FORMAT, size, lambda: to_pixels(packing.unpack(payload, size, bits)))
    else:  # each sample fills whole bytes, even if it is one bit
        record = embedded(FORMAT, payload, size, max(bits, 8), compression > BIT_PACKED)
    record = record.with_density(scaled(across, down, SCALE_UNITS_PER_INCH.get(units, 1)))
    return with_finger(record, position, impression)
