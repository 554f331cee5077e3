"""Counts the wavelet coefficients that a WSQ file needs and holds, without decoding them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ridgeseg.arrays import Size

LONGEST_CODE = 16
LONGEST_SHORT_RUN = 100  # symbols up to this stand for so many zeros
RUN_8, RUN_16 = 105, 106  # followed by the length of a run of zeros; any other symbol is one coefficient
EXTRA_BITS = np.zeros(256, np.uint8)
EXTRA_BITS[101:107] = 8, 8, 16, 16, 8, 16
UNUSED_SYMBOLS = (0, 255)


class HuffmanTable(NamedTuple):
    """A canonical Huffman code, as WSQ and JPEG store it."""

    counts: bytes  # of the codes of each length, from 1 to 16 bits
    symbols: bytes  # in the order of their codes


def subband_areas(size: Size, path: tuple[int, ...] = ()) -> Iterator[int]:
    """The coefficients in each of the 64 subbands, in the file's order.

    `path` holds the quarters, each numbered 0 to 3 row by row, that lead to this part of the image.
    """
    if not _is_split(path):
        yield size[0] * size[1]
        return
    # A high-pass half comes out mirrored, so there the odd sample goes to the second half.
    lower, right = divmod(path[-1] if path else 0, 2)
    first_height, first_width = (size[0] + 1 - lower) // 2, (size[1] + 1 - right) // 2
    for quarter in range(4):
        height = size[0] - first_height if quarter // 2 else first_height
        width = size[1] - first_width if quarter % 2 else first_width
        yield from subband_areas((height, width), (*path, quarter))


def _is_split(path: tuple[int, ...]) -> bool:
    return len(path) < 2 or (len(path) < 4 and path[0] == 0 and path[1] < 3) or path == (0, 0, 0, 0)


def coded_count(coded: bytes, table: HuffmanTable) -> int:
    """The coefficients in one block of coded data. Raises `ValueError` where it cannot be decoded."""
    lengths = np.repeat(np.arange(1, LONGEST_CODE + 1, dtype=np.uint8), list(table.counts))
    shares = 1 << (LONGEST_CODE - lengths.astype(np.int32))
    if shares.sum() > 1 << LONGEST_CODE:
        raise ValueError("a Huffman table is unreadable")
    # Tables from the next 16 bits to the code that they start with. What is no code gets symbol 0.
    shares = np.append(shares, (1 << LONGEST_CODE) - shares.sum())
    symbols = np.frombuffer(table.symbols + b"\0", np.uint8)
    lengths = np.append(lengths, np.uint8(LONGEST_CODE))
    symbol_of, step_of = np.repeat(symbols, shares), np.repeat(lengths + EXTRA_BITS[symbols], shares)

    stream = coded.replace(b"\xff\0", b"\xff")
    bits = 8 * len(stream)
    padded = np.frombuffer(stream + b"\xff" * 6, np.uint8).astype(np.uint32)
    triples = padded[:-2] << 16 | padded[1:-1] << 8 | padded[2:]
    ahead = np.stack([(triples >> (8 - bit)).astype(np.uint16) for bit in range(8)], axis=1).ravel()
    steps = step_of.take(ahead[:bits]).tobytes()
    is_start, position = bytearray(bits), 0
    while position < bits:
        is_start[position] = 1
        position += steps[position]
    starts = np.flatnonzero(np.frombuffer(is_start, bool))
    if position > bits:  # the bits that fill up the last byte are no code
        starts = starts[:-1]

    found = symbol_of[ahead[starts]]
    if np.isin(found, UNUSED_SYMBOLS).any():
        raise ValueError("its coded data is unreadable")
    ends = starts + step_of[ahead[starts]]
    runs = np.where(found <= LONGEST_SHORT_RUN, found, 1).astype(np.int64)
    runs[found == RUN_8] = ahead[ends[found == RUN_8] - 8] >> 8
    runs[found == RUN_16] = ahead[ends[found == RUN_16] - 16]
    return int(runs.sum())
