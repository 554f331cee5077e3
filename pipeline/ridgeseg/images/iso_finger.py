"""ISO/IEC 19794-4 finger image records, versions 010 (2005) and 020 (2011)."""

import struct

from ridgeseg.errors import BadImage
from ridgeseg.images.embedded import LATENT_IMPRESSIONS, embedded
from ridgeseg.images.record import CM_PER_INCH, Record, damaged, square_dpi

FORMAT = "ISO 19794-4"
HEADER_2011 = struct.Struct(">12xHBx")  # images, whether they carry certification blocks
# position, units, resolution across and down, bits, compression, impression, width, height, length
IMAGE_2011 = struct.Struct(">BxB4xHHBBBHHI")
# images, units, resolution across and down, bits, compression
HEADER_2005 = struct.Struct(">18xBB4xHHBB2x")
IMAGE_2005 = struct.Struct(">4xB3xBHHx")  # position, impression, width, height
QUALITY_COUNT_AT, QUALITY_BLOCK, CERTIFICATION_BLOCK = 18, 5, 3
BIT_PACKED = 1


def records(data: bytes) -> list[Record]:
    version = data[4:7]
    if version not in (b"010", b"020"):
        raise BadImage(f"{FORMAT} versions other than 010 and 020 are not read")
    header, parse = (HEADER_2011, _image_2011) if version == b"020" else (HEADER_2005, _image_2005)
    count, *shared = header.unpack_from(data)
    found: list[Record] = []
    start = header.size
    # The 2005 header counts fingers, and each may have several views.
    while len(found) < count or (version == b"010" and start < int.from_bytes(data[8:14])):
        end = start + int.from_bytes(data[start : start + 4])
        try:
            if not start < end <= len(data):
                raise ValueError("an image runs past the end of the file")
            found.append(parse(data[start:end], shared))
        except (ValueError, IndexError, struct.error) as error:
            lost = max(1, count - len(found))
            return found + [Record.unreadable(FORMAT, damaged(FORMAT, error)) for _ in range(lost)]
        start = end
    return found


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
    if compression <= BIT_PACKED and bits != 8 and (compression == BIT_PACKED or bits == 1):
        record = Record.unreadable(FORMAT, BadImage(f"packed {bits}-bit {FORMAT} pixels are not read"))
    else:
        record = embedded(FORMAT, payload, (height, width), bits, compression > BIT_PACKED)
    record.dpi = square_dpi(across, down, CM_PER_INCH if units == 2 else 1)
    record.finger_position, record.latent = position, impression in LATENT_IMPRESSIONS
    record.impression_type = impression
    return record
