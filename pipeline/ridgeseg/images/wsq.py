"""WSQ, through the `wsq` package's build of NIST's decoder.

That decoder trusts its input. Where a file holds too few coefficients or lacks a table, it uses
whatever was in memory, and returns a different picture each time. So every file is checked here first.
"""

import re
import struct
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ridgeseg.arrays import Size
from ridgeseg.errors import BadImage
from ridgeseg.images.grey import to_pixels
from ridgeseg.images.record import Pixels, Record
from ridgeseg.images.wsq_count import HuffmanTable, coded_count, subband_areas

START, END = b"\xff\xa0", b"\xff\xa1"
FRAME, BLOCK, TRANSFORM, QUANTISATION, HUFFMAN, COMMENT = 0xFFA2, 0xFFA3, 0xFFA4, 0xFFA5, 0xFFA6, 0xFFA8
BODY_LENGTHS = {FRAME: 15, BLOCK: 1, QUANTISATION: 387}
NEXT_MARKER = re.compile(rb"\xff[^\0]")
HUFFMAN_TABLES, LONGEST_FILTER, CODED_SUBBANDS = 8, 32, 60


class Segment(NamedTuple):
    """One marked part of a WSQ file."""

    marker: int
    body: bytes
    coded: bytes  # the Huffman-coded data that follows a block's header

    def whole(self) -> bytes:
        return struct.pack(">HH", self.marker, len(self.body) + 2) + self.body + self.coded


def records(data: bytes, format: str) -> list[Record]:
    segments = list(_segments(data))
    height, width = struct.unpack_from(">HH", _only(segments, FRAME, "frame header"), 2)
    comments = b"".join(segment.body for segment in segments if segment.marker == COMMENT)
    stated = re.search(rb"\nPPI (\d+)", comments)
    decode = partial(_decode, segments, (height, width))
    return [Record(format, (height, width), decode, float(stated[1]) if stated else None)]


def _segments(data: bytes) -> Iterator[Segment]:
    start = len(START)
    while not data.startswith(END, start):
        if start + 4 > len(data):
            raise ValueError("it has no end marker")
        marker, length = struct.unpack_from(">HH", data, start)
        if marker not in (FRAME, BLOCK, TRANSFORM, QUANTISATION, HUFFMAN, COMMENT):
            raise ValueError("a marker is missing")
        # Like the decoder, pass over the stated length where the format fixes it.
        end = after = start + 4 + BODY_LENGTHS.get(marker, max(0, length - 2))
        if marker == BLOCK:
            following = NEXT_MARKER.search(data, end)
            after = following.start() if following else len(data)
        yield Segment(marker, data[start + 4 : end], data[end:after])
        start = after


def _only(segments: list[Segment], marker: int, name: str) -> bytes:
    bodies = {segment.body for segment in segments if segment.marker == marker}
    if len(bodies) != 1:
        raise ValueError(f"it does not have exactly one {name}")
    return bodies.pop()


def _decode(segments: list[Segment], size: Size) -> Pixels:
    try:
        import _wsq
    except ImportError as error:
        raise BadImage("reading WSQ needs a C compiler here, then `pip install wsq`") from error
    _check_filters(_only(segments, TRANSFORM, "transform table"))
    _check_coefficients(segments, size)
    # Comments are left out, because a long one overruns the decoder's buffer.
    kept = (segment.whole() for segment in segments if segment.marker != COMMENT)
    samples, width, height, _ = _wsq.decompress(b"".join([START, *kept, END]))
    return to_pixels(np.frombuffer(samples, np.uint8).reshape(height, width))


def _check_filters(table: bytes) -> None:
    first, second = table[:2]
    halves = (first + 1) // 2 + (second + 1) // 2
    are_taps = all(1 <= taps <= LONGEST_FILTER for taps in (first, second)) and first % 2 == second % 2
    if not are_taps or len(table) != 2 + 6 * halves:
        raise ValueError("its transform table is unreadable")


def _check_coefficients(segments: list[Segment], size: Size) -> None:
    quantisation = _only(segments, QUANTISATION, "quantisation table")
    steps = [step for (step,) in struct.iter_unpack(">xH3x", quantisation[3:])][:CODED_SUBBANDS]
    needed = sum(area for area, step in zip(subband_areas(size), steps, strict=False) if step)
    tables: dict[int, HuffmanTable] = {}
    found = 0
    for marker, body, coded in segments:
        if marker == HUFFMAN:
            tables |= _huffman_tables(body)
        elif marker == BLOCK:
            if body[0] not in tables:
                raise ValueError("a Huffman table is missing")
            found += coded_count(coded, tables[body[0]])
    if found != needed:
        raise ValueError(f"it holds {found:,} coefficients where its size needs {needed:,}")


def _huffman_tables(body: bytes) -> dict[int, HuffmanTable]:
    tables = {}
    while body:
        counts = body[1:17]
        symbols = body[17 : 17 + sum(counts)]
        if body[0] >= HUFFMAN_TABLES or len(counts) < 16 or len(symbols) != sum(counts):
            raise ValueError("a Huffman table is unreadable")
        tables[body[0]] = HuffmanTable(counts, symbols)
        body = body[17 + len(symbols) :]
    return tables
