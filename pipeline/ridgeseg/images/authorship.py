"""Tells a PNG that ridgeseg wrote from one that an editor saved, or that a power cut spoiled."""

import struct
import zlib

from ridgeseg.images import png
from ridgeseg.images.png import SIGNATURE, UP_FILTER

OUR_CHUNKS = [b"IHDR", b"tEXt", b"IDAT", b"IEND"]  # besides one for the resolution


def _sound_chunks(data: bytes) -> list[png.Chunk] | None:
    """None unless every chunk is sound and the last one ends the image."""
    try:
        chunks = png.chunks_of(data)
    except ValueError:
        return None
    return chunks if all(chunk.is_sound for chunk in chunks) else None


def is_as_written(data: bytes) -> bool:
    """Whether it is laid out just as `png` writes. An editor may keep our mark, but not all that."""
    chunks = _sound_chunks(data) if png.is_ours(data) else None
    if not chunks or [chunk.kind for chunk in chunks if chunk.kind != b"pHYs"] != OUR_CHUNKS:
        return False
    height, bits = struct.unpack_from(">4xIB", chunks[0].body)
    lines = zlib.decompress(chunks[-2].body)
    return set(lines[:: len(lines) // height]) == {UP_FILTER} and (bits == 1 or not png.is_our_mask(data))


def is_spoiled(data: bytes) -> bool:
    """Whether it is what a power cut leaves of a file of ours: nothing, zeros, or a part."""
    start = data.rstrip(b"\0")
    if len(start) < png.MARK_AT + len(png.OUR_MARK):  # too short to show its mark
        return SIGNATURE.startswith(start[: len(SIGNATURE)])
    return data.startswith(bytes(len(SIGNATURE))) or (png.is_ours(data) and _sound_chunks(data) is None)
