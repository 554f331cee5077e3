"""What can be said of a mask without truth: its size, its box, and whether it deserves a look."""

from typing import NamedTuple

import cv2

from ridgeseg.arrays import WORKING_DPI, Mask
from ridgeseg.methods.outline import area, outlines

FLAGS = {
    "empty": "No fingerprint was found in this image.",
    "tiny": "The mask is smaller than a quarter of an inch square, which is too little for a fingertip.",
    "fragmented": "Much of the mask lies in scraps that are each too small to be a finger.",
    "uncertain": "The method expects this mask to differ from the right one by more than usual.",
}
TINY_PIXELS = 125**2  # at 500 dpi, a quarter of an inch square
# A slap, a card or a palm comes in many pieces and a few scraps, so it is the scraps' area that counts.
MOST_SCRAP_SHARE = 0.15
COARSE = 8


class MaskShape(NamedTuple):
    """A mask's size, its flags (keys of `FLAGS`), and its box in pixels, which is zeros when it is empty."""

    foreground_fraction: float
    flags: tuple[str, ...]
    bbox_x: int
    bbox_y: int
    bbox_width: int
    bbox_height: int


def describe(mask: Mask, dpi: float, uncertain: bool = False) -> MaskShape:
    """Measure and flag a mask.

    Args:
        mask: uint8 of (height, width), zero for background.
        dpi: The mask's resolution.
        uncertain: Whether its method doubted it.
    """
    pixels = cv2.countNonZero(mask)
    tiny = TINY_PIXELS * (dpi / WORKING_DPI) ** 2
    pieces = [area(piece) * COARSE**2 for piece in outlines(mask[::COARSE, ::COARSE])]
    scraps = sum(piece for piece in pieces if piece < tiny)
    raised = {
        "empty": pixels == 0,
        "tiny": 0 < pixels < min(tiny, mask.size / 2),
        "fragmented": len(pieces) > 1 and scraps > MOST_SCRAP_SHARE * sum(pieces),
        "uncertain": uncertain,
    }
    x, y, width, height = cv2.boundingRect(mask) if pixels else (0, 0, 0, 0)
    return MaskShape(pixels / mask.size, tuple(flag for flag in FLAGS if raised[flag]), x, y, width, height)
