"""WSQ, the FBI's compression for prints: a file's segments, and the size and resolution that they state."""

import re
import struct
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ridgeseg.arrays import Size
from ridgeseg.images.grey import to_pixels
from ridgeseg.images.record import Pixels, Record

START, END = b"\xff\xa0", b"\xff\xa1"
FRAME, BLOCK, TRANSFORM, QUANTISATION, HUFFMAN, COMMENT = 0xFFA2, 0xFFA3, 0xFFA4, 0xFFA5, 0xFFA6, 0xFFA8
BODY_LENGTHS = {FRAME: 15, BLOCK: 1, QUANTISATION: 387}
NEXT_MARKER = re.compile(rb"\xff[^\0]")
SIZE_AT = 2  # in the frame header


class Segment(NamedTuple):
    """One marked part of a WSQ file."""

    marker: int
    body: bytes
    coded: bytes  # the Huffman-coded data that follows a block's header

    def whole(self) -> bytes:
        """Its bytes, as they stand in a file."""
        return struct.pack(">HH", self.marker, len(self.body) + 2) + self.body + self.coded


def records(data: bytes, format: str) -> list[Record]:
    segments = list(_segments(data))
    height, width = struct.unpack_from(">HH", only(segments, FRAME, "frame header"), SIZE_AT)
    comments = b"".join(segment.body for segment in segments if segment.marker == COMMENT)
    stated = re.search(rb"\nPPI (\d+)", comments)
    decode = partial(_decode, segments, (height, width))
    dpi = float(stated[1]) if stated else None
    return [Record(format, (height, width), decode, dpi, load_decoder=_load_decoder)]


def _segments(data: bytes) -> Iterator[Segment]:
    start = len(START)
    while not data.startswith(END, start):
        if start + 4 > len(data):
            raise ValueError("it has no end marker")
        marker, length = struct.unpack_from(">HH", data, start)
        if marker not in (FRAME, BLOCK, TRANSFORM, QUANTISATION, HUFFMAN, COMMENT):
            raise ValueError("a marker is missing")
        # Like NIST's decoder, pass over the stated length where the format fixes it.
        end = after = start + 4 + BODY_LENGTHS.get(marker, max(0, length - 2))
        if marker == BLOCK:
            following = NEXT_MARKER.search(data, end)
            after = following.start() if following else len(data)
        yield Segment(marker, data[start + 4 : end], data[end:after])
        start = after


def only(segments: list[Segment], marker: int, name: str) -> bytes:
    """The body of a segment that a file needs one of. `name` is for the error if it has none or two."""
    bodies = {segment.body for segment in segments if segment.marker == marker}
    if len(bodies) != 1:
        raise ValueError(f"it does not have exactly one {name}")
    return bodies.pop()


def _load_decoder() -> None:
    # numba takes half a second to load, which a process that reads only headers can save.
    from ridgeseg.images.wsq_decoding import compile_now

    compile_now()


def _decode(segments: list[Segment], size: Size) -> Pixels:
    from ridgeseg.images.wsq_decoding import decode

    return to_pixels(decode(segments, size))
