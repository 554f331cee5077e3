"""Reads PNG files through libpng, and writes ones that say that ridgeseg made them."""

import logging
import struct
import zlib
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray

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


class Chunk(NamedTuple):
    """One part of a PNG file."""

    kind: bytes
    whole: bytes | memoryview  # from its length to its checksum

    @classmethod
    def of(cls, kind: bytes, body: bytes) -> "Chunk":
        checked = kind + body
        return cls(kind, len(body).to_bytes(4) + checked + zlib.crc32(checked).to_bytes(4))

    @property
    def body(self) -> bytes:
        return bytes(self.whole[8:-4])

    @property
    def is_sound(self) -> bool:
        """Whether its checksum is right."""
        return zlib.crc32(self.whole[4:-4]) == int.from_bytes(self.whole[-4:])


def is_ours(start: bytes) -> bool:
    """Whether a file that starts so bears our mark."""
    return start.startswith(OUR_MARK, MARK_AT)


def is_our_mask(start: bytes) -> bool:
    """Whether its mark also says that it is a mask."""
    return start.startswith(MASK_MARK, MARK_AT)


def is_bilevel_mask_of_ours(start: bytes) -> bool:
    """Whether it still has one bit a pixel too. An image editor may keep the mark, and add greys."""
    return is_our_mask(start) and start.startswith(BILEVEL, BILEVEL_AT)


def records(data: bytes, format: str) -> list[Record]:
    chunks = chunks_of(data)
    first = {chunk.kind: chunk for chunk in reversed(chunks)}
    if chunks[0].kind != b"IHDR" or not chunks[0].is_sound:
        raise ValueError("the header is unreadable")
    width, height = struct.unpack_from(">II", chunks[0].body)
    density = None
    if b"pHYs" in first and len(physical := first[b"pHYs"].body) == 9 and physical[-1] == METRE:
        across, down = struct.unpack_from(">II", physical)
        density = scaled(across, down, 1 / INCHES_PER_METRE)
    if data.startswith(BILEVEL, BILEVEL_AT) and b"tRNS" not in first:
        decode = partial(_decode_bilevel, chunks, (height, width))
    else:
        decode = partial(_decode, chunks)
    tags = read_exif(first[b"eXIf"].body if b"eXIf" in first else None)
    return [picture(format, (height, width), decode, tags, density)]


def chunks_of(data: bytes) -> list[Chunk]:
    """A file's chunks, up to the one that ends the image. Raises `ValueError` if it stops short of that."""
    view, start = memoryview(data), len(SIGNATURE)
    chunks: list[Chunk] = []
    while not chunks or chunks[-1].kind != b"IEND":
        end = start + 12 + int.from_bytes(view[start : start + 4])
        if end > len(data):
            raise ValueError("it ends before its last chunk")
        chunks.append(Chunk(data[start + 4 : start + 8], view[start:end]))
        start = end
    return chunks


def _file(chunks: Iterable[Chunk]) -> bytes:
    return b"".join([SIGNATURE, *(chunk.whole for chunk in chunks)])


def _header(size: Size, bits: int, colour: int) -> Chunk:
    return Chunk.of(b"IHDR", struct.pack(">IIBB3x", size[1], size[0], bits, colour))


def _samples(chunks: list[Chunk]) -> NDArray[Any]:
    # Text and colour profiles are left out: however large or faulty, they do not change the pixels.
    return imagecodecs.png_decode(_file(chunk for chunk in chunks if chunk.kind in PIXEL_CHUNKS))


def _decode(chunks: list[Chunk]) -> Pixels:
    return to_pixels(_samples(chunks))


def _decode_bilevel(chunks: list[Chunk], size: Size) -> Pixels:
    """libpng is slow to spread bits into bytes, so it is told that each byte is one grey pixel."""
    height, width = size
    packed = _samples([_header((height, -(-width // 8)), 8, GREY), *chunks[1:]])
    bits = np.unpackbits(packed, axis=1, count=width)
    return Pixels(np.negative(bits, out=bits))  # 1 wraps round to 255


def encode_mask(mask: Mask, dpi: float | None) -> bytes:
    """A PNG of one bit a pixel; white is fingerprint. With no `dpi`, the file states no resolution."""
    return _encode(np.packbits(mask, axis=1), mask.shape[1], 1, GREY, dpi, MASK_MARK)


def encode_picture(image: Grey, dpi: float | None) -> bytes:
    """A PNG of 8-bit grey, or of RGB when the array has three channels."""
    colour = RGB if image.ndim == 3 else GREY
    return _encode(image.reshape(len(image), -1), image.shape[1], 8, colour, dpi, OUR_MARK)


def _encode(rows: Grey, width: int, bits: int, colour: int, dpi: float | None, mark: bytes) -> bytes:
    # A 388x374 mask takes 45 microseconds this way, 150 in OpenCV and 240 in Pillow.
    lines = np.empty((len(rows), rows.shape[1] + 1), np.uint8)
    lines[:, 0] = UP_FILTER
    lines[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    chunks = [_header((len(rows), width), bits, colour), Chunk.of(mark[:4], mark[4:])]
    if dpi is not None:
        per_metre = round(dpi * INCHES_PER_METRE)
        chunks.append(Chunk.of(b"pHYs", struct.pack(">IIB", per_metre, per_metre, METRE)))
    chunks += Chunk.of(b"IDAT", _deflated(lines, is_bilevel=bits == 1)), Chunk.of(b"IEND", b"")
    return _file(chunks)


def _deflated(lines: Grey, is_bilevel: bool) -> bytes:
    """zlib's search for runs is twice as quick on a mask, and libdeflate on a picture."""
    if not is_bilevel:
        return bytes(imagecodecs.deflate_encode(lines.tobytes(), 1))
    deflate = zlib.compressobj(1, memLevel=5, strategy=zlib.Z_RLE)
    return deflate.compress(lines.data) + deflate.flush()
