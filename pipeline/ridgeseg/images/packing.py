"""Samples that follow one another bit by bit, the most significant bit first."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgeseg.arrays import Size
from ridgeseg.images.levels import in_bands


def lengths(size: Size, bits: int) -> tuple[int, int]:
    """The bytes that an image takes if each row starts on a new byte, and if the rows run on."""
    height, width = size
    return height * -(-width * bits // 8), -(-height * width * bits // 8)


def unpack(data: bytes, size: Size, bits: int) -> NDArray[Any]:
    """(height, width) samples from `data` of either length. Those of under 8 bits are scaled to 0-255."""
    height, width = size
    packed = np.frombuffer(data, np.uint8)
    if bits in (8, 16):
        return packed.view(f">u{bits // 8}").reshape(size).copy()
    stream = np.unpackbits(packed)
    if len(data) != lengths(size, bits)[0]:
        stream = stream[: height * width * bits]
    digits = stream.reshape(height, -1)[:, : width * bits].reshape(height, width, bits)
    weights = 1 << np.arange(bits - 1, -1, -1, dtype=np.int32)
    if bits > 8:
        return in_bands(lambda band: band @ weights, digits, np.uint16)
    return in_bands(lambda band: band @ weights * 255 // (2**bits - 1), digits)
