"""What can be said of a mask without truth: its size, its box, and whether it deserves a look."""

from typing import Any

import cv2

from ridgeseg.arrays import WORKING_DPI, Mask
from ridgeseg.methods.outline import area, outlines

BOX = ("bbox_x", "bbox_y", "bbox_width", "bbox_height")
TINY_PIXELS = 125**2  # at 500 dpi, a quarter of an inch square
MOST_PIECES = 4  # a slap
COARSE = 8


def describe(mask: Mask, dpi: float, uncertain: bool = False) -> dict[str, Any]:
    pixels = cv2.countNonZero(mask)
    tiny = TINY_PIXELS * (dpi / WORKING_DPI) ** 2
    pieces = [area(piece) * COARSE**2 for piece in outlines(mask[::COARSE, ::COARSE])]
    flags = {
        "empty": pixels == 0,
        "tiny": 0 < pixels < min(tiny, mask.size / 2),
        "fragmented": len(pieces) > MOST_PIECES or (len(pieces) > 1 and min(pieces) < tiny),
        "uncertain": uncertain,
    }
    return {
        "foreground_fraction": pixels / mask.size,
        "flags": ",".join(flag for flag, raised in flags.items() if raised),
        **dict(zip(BOX, cv2.boundingRect(mask) if pixels else (0, 0, 0, 0), strict=True)),
    }
