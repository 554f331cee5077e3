"""From cells of the grid back to polygons in the image's pixels."""

from collections.abc import Sequence

import cv2
import numpy as np

from ridgeseg.arrays import Mask, Points, as_mask
from ridgeseg.methods.outline import SQUARE, outlines
from ridgeseg.regions.geometry import simplified
from ridgeseg.regions.patch import Patch

OWN_LEVEL = 191  # of 255: two fingers that touch each stop a quarter of a cell short of the other
RIM_CELLS = 2
MOST_BRIDGES = 30  # a mask in more pieces than this gets their convex hull


def outline_of_all(pieces: Sequence[Points]) -> Points:
    """(n, 2) float32: one polygon round all these contours, joined by bridges of no width."""
    polygon, *others = (simplified(piece) for piece in sorted(pieces, key=len, reverse=True))
    if len(others) > MOST_BRIDGES:
        return simplified(cv2.convexHull(np.concatenate(pieces)))
    for other in others:
        gaps = np.abs(polygon[:, None] - other).sum(2)
        start, end = np.unravel_index(gaps.argmin(), gaps.shape)
        polygon = np.concatenate([polygon[: start + 1], other[end:], other[: end + 1], polygon[start:]])
    return polygon


def outline_of(patch: Patch, mask: Mask) -> Points:
    """(n, 2) float32: the outline of the mask's pixels that a patch stands for, and of no others."""
    grid, cells = patch.grid, patch.drawn()
    left, top, width, height = cv2.boundingRect(cells)
    rows = slice(max(0, top - RIM_CELLS), top + height + RIM_CELLS)
    columns = slice(max(0, left - RIM_CELLS), left + width + RIM_CELLS)
    own = cells[rows, columns]
    # The mask's rim lies in cells that it does not cover. They are the patch's, unless another is as near.
    rim = cv2.dilate(own, SQUARE, iterations=RIM_CELLS) > 0
    contested = cv2.dilate(grid.covered[rows, columns].view(np.uint8) - own, SQUARE) > 0
    territory = cv2.resize(as_mask((own > 0) | (rim & ~contested)), None, fx=grid.cell, fy=grid.cell)

    x, y = columns.start * grid.cell, rows.start * grid.cell
    pixels = mask[y : y + territory.shape[0], x : x + territory.shape[1]]
    inside = cv2.threshold(territory, OWN_LEVEL, 255, cv2.THRESH_BINARY)[1]
    pieces = outlines(pixels & inside[: pixels.shape[0], : pixels.shape[1]]) or outlines(territory)
    # Crumbs of a neighbour's rim can fall in the territory.
    whole = [piece for piece in pieces if cv2.contourArea(piece) > grid.cell**2] or pieces
    return outline_of_all(whole) + np.array([x, y], np.float32)
