"""Writes PNG files that carry their resolution and say that ridgeseg made them."""

import struct
import zlib

import numpy as np

from ridgeseg.arrays import Grey, Mask

INCHES_PER_METRE = 1 / 0.0254
OUR_MARK = b"tEXtSoftware\0ridgeseg"
MASK_MARK = OUR_MARK + b" mask"
MARK_AT = 37  # straight after the signature and the header chunk
GREY, RGB = 0, 2


def is_ours(start: bytes) -> bool:
    return start.startswith(OUR_MARK, MARK_AT)


def is_our_mask(start: bytes) -> bool:
    return start.startswith(MASK_MARK, MARK_AT)


def encode_mask(mask: Mask, dpi: float | None) -> bytes:
    """One bit a pixel; white is fingerprint. With no `dpi`, the file states no resolution."""
    return _encode(np.packbits(mask, axis=1), mask.shape[1], 1, GREY, dpi, MASK_MARK)


def encode_picture(image: Grey, dpi: float | None) -> bytes:
    """8-bit grey, or RGB when the array has three channels."""
    colour = RGB if image.ndim == 3 else GREY
    return _encode(image.reshape(len(image), -1), image.shape[1], 8, colour, dpi, OUR_MARK)


def _encode(rows: Grey, width: int, bits: int, colour: int, dpi: float | None, mark: bytes) -> bytes:
    # Pillow and OpenCV take three to ten times as long, a large share of an image's whole time.
    lines = np.empty((len(rows), rows.shape[1] + 1), np.uint8)
    lines[:, 0] = 2  # the filter that stores each row's difference from the one above
    lines[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    deflate = zlib.compressobj(1, memLevel=5, strategy=zlib.Z_RLE)
    chunks = [b"IHDR" + struct.pack(">IIBB3x", width, len(rows), bits, colour), mark]
    if dpi is not None:
        per_metre = round(dpi * INCHES_PER_METRE)
        chunks.append(b"pHYs" + struct.pack(">IIB", per_metre, per_metre, 1))
    chunks += [b"IDAT" + deflate.compress(lines.data) + deflate.flush(), b"IEND"]
    framed = ((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
