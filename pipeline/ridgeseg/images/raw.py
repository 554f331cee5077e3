"""Sensor dumps: bare samples, row after row, whose layout only the user knows."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgeseg.arrays import Size
from ridgeseg.errors import BadImage, RidgesegError
from ridgeseg.images.grey import to_pixels
from ridgeseg.images.packing import lengths, unpack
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

    def fits(self, data: bytes) -> bool:
        """Whether `data` is as long as one dump."""
        return len(data) in lengths((self.height, self.width), self.stored_bits)

    @property
    def stored_bits(self) -> int:
        return 16 if self.bits > 8 else self.bits


def records(data: bytes, layout: RawLayout) -> list[Record]:
    """The dump's one image. Raises `BadImage` if its length is not the layout's."""
    size = layout.height, layout.width
    if not layout.fits(data):
        needed = lengths(size, layout.stored_bits)[0]
        raise BadImage(f"--raw {layout} needs {needed:,} bytes, and the file has {len(data):,}")
    return [Record(FORMAT, size, partial(_decode, data, size, layout.bits))]


def _decode(data: bytes, size: Size, bits: int) -> Pixels:
    if bits <= 8:
        return to_pixels(unpack(data, size, bits))
    return to_pixels(
        min((np.frombuffer(data, order).reshape(size) for order in ("<u2", ">u2")), key=_roughness)
    )


def _roughness(samples: NDArray[Any]) -> float:
    """How much neighbours differ, against the whole spread. The wrong byte order makes noise."""
    rows = samples[:: max(1, len(samples) // 32)].astype(np.float32)
    return float(np.abs(np.diff(rows)).sum() / (rows.std() + 1e-6))
