"""Post-processing on a grid of cells: morphology, stray pieces, holes and outlines."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from ridgeseg.arrays import Field, Mask, Points, Size

SQUARE = np.ones((3, 3), np.uint8)
SUBPIXEL_BITS = 4
BAND_CELLS = 128


def open_then_close(cells: Mask, kernel: Mask = SQUARE) -> Mask:
    """With empty cells all round, so that closing cannot bridge a print to the image's edge."""
    margin = len(kernel)
    padded = cv2.copyMakeBorder(cells, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    opened = cv2.morphologyEx(padded, cv2.MORPH_OPEN, kernel)
    return cv2.morphologyEx(opened, cv2.MORPH_CLOSE, kernel)[margin:-margin, margin:-margin]


def outlines(cells: Mask) -> Sequence[Points]:
    return cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def area(outline: Points) -> float:
    """In cells. An outline runs through its cells' centres, so half the rim is added."""
    return cv2.contourArea(outline) + cv2.arcLength(outline, True) / 2 + 1


def main_pieces(cells: Mask, least_share: float, always_kept: float = np.inf, least: float = 0) -> Mask:
    """The pieces, holes filled, of at least `least` cells that either reach `least_share` of the
    largest or have `always_kept` cells."""
    pieces = outlines(cells)
    areas = [area(piece) for piece in pieces]
    enough = max(least, min(least_share * max(areas, default=0), always_kept))
    kept = [piece for piece, size in zip(pieces, areas, strict=True) if size >= enough]
    return cv2.drawContours(np.zeros(cells.shape, np.uint8), kept, -1, 1, cv2.FILLED)


def overrule(scores: Field, cells: Mask, strength: float) -> Field:
    """Scores whose signs follow `cells`; those that already did still place the outline finely."""
    ruled, differs = scores.copy(), (cells > 0) != (scores > 0)
    ruled[differs] = np.where(cells[differs], strength, -strength)
    return ruled


def to_pixels(outline: Points, cell: float, cells: Size, size: Size) -> Points:
    """An outline in the image's pixels. Where it meets the grid's edge it meets the image's."""
    corners = outline.reshape(-1, 2)
    across, down = _cell_centres(cell, cells[1], size[1]), _cell_centres(cell, cells[0], size[0])
    return np.column_stack([across[corners[:, 0]], down[corners[:, 1]]])


@lru_cache(maxsize=64)
def _cell_centres(cell: float, cells: int, pixels: int) -> Field:
    centres = (np.arange(cells) + 0.5) * cell - 0.5
    centres[0], centres[-1] = 0, pixels - 1
    return centres


def fill(polygons: Sequence[Points], size: Size) -> Mask:
    mask = np.zeros(size, np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [(polygon * 2**SUBPIXEL_BITS).astype(np.int32)], 255, shift=SUBPIXEL_BITS)
    return mask


def enlarged(scores: Field, cell: int, size: Size) -> Field:
    """Each cell's score, interpolated bilinearly to every pixel."""
    return cv2.resize(scores, None, fx=cell, fy=cell, interpolation=cv2.INTER_LINEAR)[: size[0], : size[1]]


def enlarge(scores: Field, cell: int, size: Size) -> Mask:
    """Where the `enlarged` scores are positive. It goes in bands, since they take four bytes a pixel."""
    mask = np.empty(size, np.uint8)
    for top in range(0, -(-size[0] // cell), BAND_CELLS):
        first, band = max(top - 1, 0), mask[top * cell : (top + BAND_CELLS) * cell]
        around = enlarged(scores[first : top + BAND_CELLS + 1], cell, (size[0] - first * cell, size[1]))
        np.greater(around[(top - first) * cell :][: len(band)], 0, out=band.view(bool))
    return np.negative(mask, out=mask)  # 1 wraps round to 255
