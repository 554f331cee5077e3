"""WSQ's coded data, undone: Huffman codes become the coefficients of the wavelet subbands."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ridgeseg.arrays import Field, Size
from ridgeseg.compiling import compiled

LONGEST_CODE = 16  # bits
# The symbols. Up to `LONGEST_SHORT_RUN` they stand for so many zeros. The next six are followed by a number
# of 8 or 16 bits: a value, or a count of zeros. The rest stand for their distance from `ZERO`.
LONGEST_SHORT_RUN, PLUS_8, MINUS_8, PLUS_16, MINUS_16, RUN_8, RUN_16 = range(100, 107)
ZERO, NO_SYMBOL, UNUSED_SYMBOL = 180, 0, 255


class Quantiser(NamedTuple):
    """How whole numbers become coefficients. The arrays are float32, with an entry for each subband."""

    centre: np.float32  # how far a coefficient lies from the outer edge of its bin, in bins
    bin_widths: Field  # 0 for a subband that the file leaves out
    zero_widths: Field  # of the bin that is read as zero


class Block(NamedTuple):
    """A stretch of coded data, with its canonical Huffman code."""

    coded: bytes
    counts: bytes  # of the codes of each length, from 1 to 16 bits
    symbols: bytes  # in the order of their codes


def subbands(blocks: Iterable[Block], quantiser: Quantiser, sizes: Sequence[Size]) -> Iterator[Field]:
    """A float32 array of each size. Raises `ValueError` unless the blocks hold just enough to fill them."""
    areas = np.where(quantiser.bin_widths > 0, [height * width for height, width in sizes], 0)
    ends = np.cumsum(areas, dtype=np.int64)
    coefficients = np.zeros(ends[-1], np.float32)
    found = 0
    for block in blocks:
        found = _read_block(block.coded, _code_table(block), quantiser, ends, coefficients, found)
    if found != len(coefficients):
        raise ValueError(f"it holds {found:,} coefficients where its size needs {len(coefficients):,}")
    for size, area, end in zip(sizes, areas.tolist(), ends.tolist(), strict=True):
        yield coefficients[end - area : end].reshape(size) if area else np.zeros(size, np.float32)


def _code_table(block: Block) -> NDArray[np.uint16]:
    """For any 16 bits, the length of the code that they start with, times 256, plus that code's symbol."""
    lengths = np.repeat(np.arange(1, LONGEST_CODE + 1), list(block.counts))
    shares = 1 << (LONGEST_CODE - lengths)
    spare = (1 << LONGEST_CODE) - shares.sum()
    if spare < 0:
        raise ValueError("a Huffman table is unreadable")
    entries = np.append(lengths << 8 | np.frombuffer(block.symbols, np.uint8), LONGEST_CODE << 8 | NO_SYMBOL)
    return np.repeat(entries.astype(np.uint16), np.append(shares, spare))


@compiled
def _read_block(
    coded: bytes,
    table: NDArray[np.uint16],
    quantiser: Quantiser,
    ends: NDArray[np.int64],
    coefficients: Field,
    found: int,
) -> int:
    """Fill in `coefficients` from number `found` on, and return the new count, which may exceed them."""
    centre, bin_widths, zero_widths = quantiser
    window = held = taken = subband = 0  # the next `held` bits are the lowest of `window`
    bits_left = 8 * len(coded)
    while True:
        if held < 2 * LONGEST_CODE:  # a code and the number after it
            for _ in range(4):
                window = window << 8 | (coded[taken] if taken < len(coded) else 255)
                held, taken = held + 8, taken + 1
        entry = np.int64(table[np.uint16(window >> (held - LONGEST_CODE))]).item()
        length, symbol = entry >> 8, entry & 255
        number = symbol if symbol <= LONGEST_SHORT_RUN else symbol - ZERO
        if LONGEST_SHORT_RUN < symbol <= RUN_16:
            bits = 8 if symbol in (PLUS_8, MINUS_8, RUN_8) else 16
            length += bits
            number = (window >> (held - length)) & ((1 << bits) - 1)
            if symbol in (MINUS_8, MINUS_16):
                number = -number
        held, bits_left = held - length, bits_left - length
        if bits_left < 0:  # the bits that fill up the last byte are no code
            return found
        if symbol in (NO_SYMBOL, UNUSED_SYMBOL):
            raise ValueError("its coded data is unreadable")
        if symbol <= LONGEST_SHORT_RUN or symbol in (RUN_8, RUN_16):
            found += number
            continue
        if number and found < len(coefficients):
            while found >= ends[subband]:
                subband += 1
            size = bin_widths[subband] * (np.float32(abs(number)) - centre)
            size += zero_widths[subband] * np.float32(0.5)
            coefficients[found] = size if number > 0 else -size
        found += 1
