"""WSQ: the header is read here, and the `wsq` package's build of NIST's decoder does the rest."""

import re
import struct
from functools import partial

import numpy as np

from ridgeseg.errors import BadImage
from ridgeseg.images.record import Pixels, Record

END_OF_IMAGE, FRAME, BLOCK, COMMENT = b"\xff\xa1", 0xFFA2, 0xFFA3, 0xFFA8


def records(data: bytes) -> list[Record]:
    position, size, dpi = 2, None, None
    while (segment := struct.unpack_from(">HH", data, position))[0] != BLOCK:
        marker, length = segment
        if marker == FRAME:
            size = struct.unpack_from(">HH", data, position + 6)
        elif marker == COMMENT and (
            stated := re.search(rb"\nPPI (\d+)", data[position : position + length + 2])
        ):
            dpi = float(stated[1])
        elif marker >> 4 != 0xFFA:
            raise ValueError("a marker is missing from the header")
        position += 2 + length
    if size is None:
        raise ValueError("it has no frame header")
    if data.find(END_OF_IMAGE, position) < 0:
        raise ValueError("it has no end marker")
    return [Record("WSQ", size, partial(_decode, data), dpi)]


def _decode(data: bytes) -> Pixels:
    try:
        import _wsq
    except ImportError as error:
        raise BadImage("reading WSQ needs a C compiler here, then `pip install wsq`") from error
    samples, width, height, _ = _wsq.decompress(data)
    return Pixels(np.frombuffer(samples, np.uint8).reshape(height, width))
