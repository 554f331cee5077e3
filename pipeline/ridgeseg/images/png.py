"""Reads PNG files through libpng, and writes ones that say that ridgeseg made them."""

import logging
import struct
import zlib
from functools import partial

import imagecodecs
import numpy as np

from ridgeseg.arrays import Grey, Mask, Size
from ridgeseg.images.grey import to_pixels
from ridgeseg.images.record import Pixels, Record
from ridgeseg.images.tags import INCHES_PER_METRE, picture, read_exif, scaled

SIGNATURE = b"\x89PNG\r\n\x1a\n"
OUR_MARK = b"tEXtSoftware\0ridgeseg"
MASK_MARK = OUR_MARK + b" mask"
MARK_AT = 37  # straight after the signature and the header chunk
GREY, RGB = 0, 2
BILEVEL, BILEVEL_AT = b"\1\0\0\0\0", 24  # one bit, grey, not interlaced
METRE = 1
UP_FILTER = 2  # stores each row's difference from the one above
PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")

logging.getLogger("imagecodecs").setLevel(logging.ERROR)  # libpng warns of sound files, as for interlacing


def is_ours(start: bytes) -> bool:
    return start.startswith(OUR_MARK, MARK_AT)


def is_our_mask(start: bytes) -> bool:
    return start.startswith(MASK_MARK, MARK_AT)


def is_bilevel_mask_of_ours(start: bytes) -> bool:
    """An image editor may keep the mark and save the mask with greys or colours."""
    return is_our_mask(start) and start.startswith(BILEVEL, BILEVEL_AT)


def records(data: bytes, format: str) -> list[Record]:
    chunks = _chunks(data)
    bodies = {kind: whole[8:-4] for kind, whole in reversed(chunks)}
    if chunks[0][0] != b"IHDR":
        raise ValueError("the header is unreadable")
    width, height = struct.unpack_from(">II", bodies[b"IHDR"])
    density = None
    if len(physical := bodies.get(b"pHYs", b"")) == 9 and physical[-1] == METRE:
        across, down = struct.unpack_from(">II", physical)
        density = scaled(across, down, 1 / INCHES_PER_METRE)
    if is_bilevel_mask_of_ours(data):
        decode = partial(_decode_mask, chunks, (height, width))
    else:
        decode = partial(_decode, chunks)
    return [picture(format, (height, width), decode, read_exif(bytes(bodies.get(b"eXIf", b""))), density)]


def _chunks(data: bytes) -> list[tuple[bytes, memoryview]]:
    """The kind of each chunk, and all its bytes from its length to its checksum."""
    view, start = memoryview(data), len(SIGNATURE)
    chunks: list[tuple[bytes, memoryview]] = []
    while not chunks or chunks[-1][0] != b"IEND":
        end = start + 12 + int.from_bytes(view[start : start + 4])
        if end > len(data):
            raise ValueError("it ends before its last chunk")
        chunks.append((data[start + 4 : start + 8], view[start:end]))
        start = end
    return chunks


def _decode(chunks: list[tuple[bytes, memoryview]]) -> Pixels:
    # Text and colour profiles are left out: however large or faulty, they do not change the pixels.
    needed = [whole for kind, whole in chunks if kind in PIXEL_CHUNKS]
    return to_pixels(imagecodecs.png_decode(b"".join([SIGNATURE, *needed])))


def _decode_mask(chunks: list[tuple[bytes, memoryview]], size: Size) -> Pixels:
    """Undoes `encode_mask` in a third of libpng's time, as every later stage reads the masks again."""
    height, width = size
    packed = b"".join(whole[8:-4] for kind, whole in chunks if kind == b"IDAT")
    inflate = zlib.decompressobj()
    lines = np.frombuffer(inflate.decompress(packed, height * (width // 8 + 3)), np.uint8)
    if not inflate.eof:
        raise ValueError("its pixel data is incomplete")
    lines = lines.reshape(height, 1 + -(-width // 8))
    if (lines[:, 0] != UP_FILTER).any():  # an optimiser has rewritten it
        return _decode(chunks)
    bits = np.unpackbits(np.cumsum(lines[:, 1:], axis=0, dtype=np.uint8), axis=1, count=width)
    return Pixels(np.negative(bits, out=bits))  # 1 wraps round to 255


def encode_mask(mask: Mask, dpi: float | None) -> bytes:
    """One bit a pixel; white is fingerprint. With no `dpi`, the file states no resolution."""
    return _encode(np.packbits(mask, axis=1), mask.shape[1], 1, GREY, dpi, MASK_MARK)


def encode_picture(image: Grey, dpi: float | None) -> bytes:
    """8-bit grey, or RGB when the array has three channels."""
    colour = RGB if image.ndim == 3 else GREY
    return _encode(image.reshape(len(image), -1), image.shape[1], 8, colour, dpi, OUR_MARK)


def _encode(rows: Grey, width: int, bits: int, colour: int, dpi: float | None, mark: bytes) -> bytes:
    # A 388x374 mask takes 45 microseconds this way, 150 in OpenCV and 240 in Pillow.
    lines = np.empty((len(rows), rows.shape[1] + 1), np.uint8)
    lines[:, 0] = UP_FILTER
    lines[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    deflate = zlib.compressobj(1, memLevel=5, strategy=zlib.Z_RLE)
    chunks = [b"IHDR" + struct.pack(">IIBB3x", width, len(rows), bits, colour), mark]
    if dpi is not None:
        per_metre = round(dpi * INCHES_PER_METRE)
        chunks.append(b"pHYs" + struct.pack(">IIB", per_metre, per_metre, METRE))
    chunks += [b"IDAT" + deflate.compress(lines.data) + deflate.flush(), b"IEND"]
    framed = ((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    return SIGNATURE + b"".join(framed)
