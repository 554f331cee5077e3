"""IHead, the format of NIST's older fingerprint databases: a header of text fields, then the pixels."""

import re
import struct

from ridgeseg.errors import BadImage
from ridgeseg.images import formats
from ridgeseg.images.embedded import embedded, raw_length
from ridgeseg.images.record import Density, Record

# width, height, bits, dpi, compression
HEADER = struct.Struct("114x8s8s8s8s8s142x")


def records(data: bytes, format: str) -> list[Record]:
    width, height, bits, dpi, compression = map(_number, HEADER.unpack_from(data))
    payload, size = data[HEADER.size :], (height, width)
    if compression and formats.identify(payload) is None:
        raise BadImage(f"IHead compression {compression} is not read; convert it with sd_rfmt from NBIS")
    if not compression:
        payload = payload[: raw_length(size, bits)]
    return [embedded(format, payload, size, bits, compression != 0).with_density(Density(dpi, dpi))]


def _number(field: bytes) -> int:
    digits = re.match(rb"\s*\d+", field)
    return int(digits[0]) if digits else 0
