"""Tells a PNG that ridgeseg wrote from one that an editor saved, or that a power cut spoiled."""

import struct
import zlib

from ridgeseg.images import png

SIGNATURE = b"\x89PNG\r\n\x1a\n"
UP_FILTER = 2


def _chunks(data: bytes) -> list[tuple[bytes, bytes]] | None:
    """Each chunk's kind and content; None unless all are sound and the last one ends the image."""
    chunks, start = [], len(SIGNATURE)
    while start + 12 <= len(data):
        end = start + 8 + int.from_bytes(data[start : start + 4])
        if zlib.crc32(data[start + 4 : end]).to_bytes(4) != data[end : end + 4]:
            break
        chunks.append((data[start + 4 : start + 8], data[start + 8 : end]))
        if chunks[-1][0] == b"IEND":
            return chunks
        start = end + 4
    return None


def is_as_written(data: bytes) -> bool:
    """Whether it is laid out just as `png` writes. An editor may keep our mark, but not all that."""
    chunks = _chunks(data) if png.is_ours(data) else None
    if not chunks or [kind for kind, _ in chunks if kind != b"pHYs"] != [b"IHDR", b"tEXt", b"IDAT", b"IEND"]:
        return False
    height, bits = struct.unpack_from(">4xIB", chunks[0][1])
    lines = zlib.decompress(chunks[-2][1])
    return set(lines[:: len(lines) // height]) == {UP_FILTER} and (bits == 1 or not png.is_our_mask(data))


def is_spoiled(data: bytes) -> bool:
    """Whether it is what a power cut leaves of a file of ours: nothing, zeros, or a part."""
    start = data.rstrip(b"\0")
    if len(start) < png.MARK_AT + len(png.OUR_MARK):  # too short to show its mark
        return SIGNATURE.startswith(start[: len(SIGNATURE)])
    return data.startswith(bytes(len(SIGNATURE))) or (png.is_ours(data) and _chunks(data) is None)
