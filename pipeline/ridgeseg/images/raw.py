"""Sensor dumps: bare samples, row after row, whose layout only the user knows."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np

from ridgeseg.errors import BadImage, RidgesegError
from ridgeseg.images.grey import to_pixels
from ridgeseg.images.record import MAX_PIXELS, Pixels, Record

FORMAT = "raw"
DEPTHS = (1, 2, 4, 8, 10, 12, 14, 16)


@dataclass(frozen=True)
class RawLayout:
    """The size and depth of a dump. Samples of under 8 bits are packed; those of over 8 take two bytes."""

    width: int
    height: int
    bits: int = 8

    @classmethod
    def parse(cls, text: str) -> "RawLayout":
        """The layout that `text` gives as WIDTHxHEIGHT or WIDTHxHEIGHTxBITS."""
        parts = re.fullmatch(r"(\d{1,9})x(\d{1,9})(?:x(\d{1,9}))?", text.strip().lower())
        if not parts:
            raise RidgesegError(
                f"--raw takes WIDTHxHEIGHT or WIDTHxHEIGHTxBITS, like 256x288x4, not {text!r}"
            )
        layout = cls(int(parts[1]), int(parts[2]), int(parts[3] or 8))
        if layout.bits not in DEPTHS:
            raise RidgesegError(f"--raw takes one of {', '.join(map(str, DEPTHS))} bits, not {layout.bits}")
        if not 1 <= layout.width * layout.height <= MAX_PIXELS:
            raise RidgesegError(f"--raw takes sizes from 1 to {MAX_PIXELS:,} pixels, not {text}")
        return layout

    def __str__(self) -> str:
        return f"{self.width}x{self.height}" + ("" if self.bits == 8 else f"x{self.bits}")

    @property
    def length(self) -> int:
        """The bytes in one dump."""
        pixels = self.width * self.height
        return 2 * pixels if self.bits > 8 else -(-pixels * self.bits // 8)


def records(data: bytes, layout: RawLayout) -> list[Record]:
    if len(data) != layout.length:
        raise BadImage(f"--raw {layout} needs {layout.length:,} bytes, and the file has {len(data):,}")
    return [Record(FORMAT, (layout.height, layout.width), partial(_decode, data, layout))]


def _decode(data: bytes, layout: RawLayout) -> Pixels:
    size = layout.height, layout.width
    if layout.bits > 8:
        return to_pixels(np.frombuffer(data, "<u2").reshape(size))
    shifts = np.arange(8 - layout.bits, -1, -layout.bits, dtype=np.uint8)
    top = 2**layout.bits - 1
    levels = (np.frombuffer(data, np.uint8)[:, None] >> shifts) & top
    return to_pixels(levels.ravel()[: size[0] * size[1]].reshape(size) * np.uint8(255 // top))
