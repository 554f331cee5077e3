"""Decodes a WSQ file: reads its tables, then undoes its coding and its wavelet transform.

The compiled code does not check its indexes, so what it takes from a table is checked here.
"""

import struct
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from ridgeseg.arrays import Field, Grey, Size
from ridgeseg.errors import BadImage
from ridgeseg.images import wsq_coefficients, wsq_wavelets
from ridgeseg.images.wsq import BLOCK, BODY_LENGTHS, FRAME, HUFFMAN, QUANTISATION, TRANSFORM, Segment, only
from ridgeseg.images.wsq_coefficients import LONGEST_CODE, Block, Quantiser
from ridgeseg.images.wsq_wavelets import LEAST_SIDE, Filters

HUFFMAN_TABLES, LONGEST_FILTER, CODED_SUBBANDS = 8, 32, 60
SHIFT_AND_SCALE = slice(6, 12)  # in the frame header
DECIMAL = struct.Struct(">BH")  # the places after the point, and the digits
TAP = struct.Struct(">?BI")  # whether it is negative, and then likewise


def decode(segments: list[Segment], size: Size) -> Grey:
    """The (height, width) uint8 image. Raises `ValueError` if a table or the coded data is unsound."""
    if min(size) < LEAST_SIDE:
        raise BadImage(f"a WSQ image of under {LEAST_SIDE} pixels a side is not read")
    filters = _filters(only(segments, TRANSFORM, "transform table"))
    quantiser = _quantiser(only(segments, QUANTISATION, "quantisation table"))
    shift, scale = _numbers(DECIMAL.iter_unpack(only(segments, FRAME, "frame header")[SHIFT_AND_SCALE]))
    subbands = wsq_coefficients.subbands(_blocks(segments), quantiser, wsq_wavelets.subband_sizes(size))
    return wsq_wavelets.to_grey(wsq_wavelets.rebuild(subbands, filters), scale, shift)


@cache
def compile_now() -> None:
    """Decode a blank, so that numba has compiled everything, or loaded it from its cache."""
    blank = _quantiser(bytes(BODY_LENGTHS[QUANTISATION]))
    filters = wsq_wavelets.joining_filters(blank.bin_widths[:5], blank.bin_widths[:4], 9)
    sizes = wsq_wavelets.subband_sizes((LEAST_SIDE, LEAST_SIDE))
    subbands = wsq_coefficients.subbands([Block(b"", bytes(LONGEST_CODE), b"")], blank, sizes)
    wsq_wavelets.to_grey(wsq_wavelets.rebuild(subbands, filters), blank.centre, blank.centre)


def _numbers(decimals: Iterable[tuple[int, int]]) -> Field:
    """The float32 value of each pair of decimal places and digits."""
    places, digits = np.array(list(decimals)).T
    numbers = digits.astype(np.float32)
    for place in range(places.max()):  # rounded at every step, as for NIST's reference images
        numbers[places > place] /= 10
    return numbers


def _filters(table: bytes) -> Filters:
    low, high = table[:2]  # the number of taps in each
    low_half, high_half = (low + 1) // 2, (high + 1) // 2
    are_taps = all(1 <= taps <= LONGEST_FILTER for taps in (low, high)) and low % 2 == high % 2
    if not are_taps or len(table) != 2 + TAP.size * (low_half + high_half):
        raise ValueError("its transform table is unreadable")
    taps = _numbers(
        (places, -digits if is_negative else digits)
        for is_negative, places, digits in TAP.iter_unpack(table[2:])
    )
    return wsq_wavelets.joining_filters(taps[:low_half], taps[low_half:], max(low, high))


def _quantiser(table: bytes) -> Quantiser:
    numbers = _numbers(DECIMAL.iter_unpack(table))
    bin_widths, zero_widths = numbers[1::2].copy(), numbers[2::2].copy()
    bin_widths[CODED_SUBBANDS:] = 0
    return Quantiser(numbers[0], bin_widths, zero_widths)


def _blocks(segments: list[Segment]) -> Iterator[Block]:
    tables: dict[int, tuple[bytes, bytes]] = {}
    for marker, body, coded in segments:
        if marker == HUFFMAN:
            tables.update(_huffman_tables(body))
        elif marker == BLOCK:
            if body[0] not in tables:
                raise ValueError("a Huffman table is missing")
            # A zero is stuffed in after each 255, so that the data never looks like a marker.
            yield Block(coded.replace(b"\xff\0", b"\xff"), *tables[body[0]])


def _huffman_tables(body: bytes) -> Iterator[tuple[int, tuple[bytes, bytes]]]:
    """Each table's number, with its counts and symbols."""
    while body:
        counts, rest = body[1 : 1 + LONGEST_CODE], body[1 + LONGEST_CODE :]
        if body[0] >= HUFFMAN_TABLES or len(counts) < LONGEST_CODE or len(rest) < sum(counts):
            raise ValueError("a Huffman table is unreadable")
        yield body[0], (counts, rest[: sum(counts)])
        body = rest[sum(counts) :]
