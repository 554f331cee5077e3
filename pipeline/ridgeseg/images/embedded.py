"""The image inside a container's record: bare samples, or a whole compressed file."""

from dataclasses import replace
from functools import partial

import numpy as np

from ridgeseg.arrays import Size
from ridgeseg.errors import BadImage
from ridgeseg.images import formats, packing
from ridgeseg.images.grey import to_pixels
from ridgeseg.images.record import Pixels, Record

# The impression types that both container standards call latent: finger, palm, sole and unknown.
LATENT_IMPRESSIONS = frozenset([*range(4, 8), *range(12, 16), *range(32, 40)])
UNKNOWN = 255  # as a position or an impression type


def raw_length(size: Size, bits: int) -> int:
    """The bytes in an image whose samples each fill whole bytes, or are one bit."""
    return packing.lengths(size, 1 if bits == 1 else -(-bits // 8) * 8)[0]


def embedded(format: str, payload: bytes, size: Size, bits: int, compressed: bool) -> Record:
    """The image in `payload`, which its container says has this size, depth and compression.

    A compressed image's own header is believed over the container's, since its decoder obeys it.
    """
    if not compressed and len(payload) == raw_length(size, bits):
        return Record(format, size, partial(_unpack, payload, size, bits))
    try:
        if formats.identify(payload) in formats.PICTURES:
            return formats.open_records(payload)[0]
        if compressed:
            raise BadImage("the record's compression is none of WSQ, JPEG, JPEG 2000, PNG and TIFF")
        raise BadImage(f"the record's {len(payload)} bytes do not fit {size[1]}x{size[0]} at {bits} bits")
    except BadImage as error:
        return Record.unreadable(format, error)


def with_finger(record: Record, position: int, impression: int) -> Record:
    """The record with the finger position and impression type that its container gives."""
    return replace(
        record,
        finger_position=position if position < UNKNOWN else None,
        impression_type=impression if impression < UNKNOWN else None,
        latent=impression in LATENT_IMPRESSIONS,
    )


def _unpack(payload: bytes, size: Size, bits: int) -> Pixels:
    if bits == 1:
        return Pixels(~packing.unpack(payload, size, bits))  # a set bit is ink
    rows = np.frombuffer(payload, np.uint8).reshape(size[0], -1)
    if bits < 8:
        return to_pixels(rows * np.uint8(255 // (2**bits - 1)))
    if bits not in (*range(8, 17), 24, 32, 48):
        raise BadImage(f"{bits} bits per pixel are not read")
    return to_pixels(rows.view(np.uint8 if bits in (8, 24, 32) else ">u2").reshape(*size, -1))
