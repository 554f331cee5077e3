"""Splits a mask into pads: the rounded patches that single joints leave, parted at their necks."""

import cmath
import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ridgeseg.arrays import Field, Mask
from ridgeseg.regions.geometry import finger_axes
from ridgeseg.regions.grid import Grid
from ridgeseg.regions.patch import Patch

# Two pads are apart if the way between them narrows to this share of the smaller.
NECK, SIDEWAYS_NECK = 0.8, 0.93
LEAST_DEPTH_MM = 1.5
MOST_PADS = 200  # the largest are kept; a card has about 50
LEAST_HOLE_MM2 = 8  # smaller bare spots are dry skin, not a gap between fingers
RAGGED_CELLS = 0.25  # a dip this shallow comes from the grid itself
WAIST = 0.85  # the share of their length along which two separate prints may touch
STRETCH = 2.5
MASK_DEPTH_SHARE = 0.2
PEAK_WINDOW = np.ones((5, 5), np.uint8)


def split_pads(grid: Grid) -> list[Patch]:
    """The pads of a grid's mask, from its shape alone."""
    return _basins(grid, _depth(grid.covered.view(np.uint8)), grid.covered, NECK)


def part_sideways(pads: list[Patch], angle: float) -> list[Patch]:
    """The same cells, split again so as to part fingers at this angle that touch along their sides.

    The paper that shows between them counts here, though the mask closed over it.
    """
    whole = Patch.joined(pads)
    grid, inside = whole.grid, whole.drawn()
    depth = _stretched_depth(_without_small_holes(grid) & inside, angle)
    # The mask's own depth keeps a finger so dry that it is nearly all bare paper.
    depth += MASK_DEPTH_SHARE * _stretched_depth(inside, angle)
    return _basins(grid, depth, inside > 0, SIDEWAYS_NECK)


def have_waist(first: Patch, second: Patch) -> bool:
    """Whether two patches meet as two ovals do, if at all, rather than as the halves of a creased print."""
    border = second.touching(first)
    if not border.any():
        return True
    along = -math.degrees(cmath.phase(second.centre - first.centre))
    seam = np.ptp(second.part(border).upright(along).imag)
    return seam < WAIST * min(np.ptp(patch.upright(along).imag) for patch in (first, second))


def _basins(grid: Grid, depth: Field, inside: NDArray[np.bool_], neck: float) -> list[Patch]:
    """The connected pieces, with those that have several cores shared out by a watershed on the depth."""
    # Imported here: it takes a third of a second, and ordinary single prints never need it.
    from skimage.measure import label, regionprops
    from skimage.segmentation import watershed

    labels = label(inside, connectivity=1)
    cores = _cores(depth, LEAST_DEPTH_MM / grid.mm, neck)
    piece_of_core = np.zeros(cores.max() + 1, int)
    piece_of_core[cores[cores > 0]] = labels[cores > 0]
    shared = np.bincount(piece_of_core[piece_of_core > 0], minlength=labels.max() + 1)[labels] > 1
    if shared.any():
        labels = np.where(shared, watershed(-depth, cores, mask=shared) + labels.max(), labels)
    pads = [Patch(grid, np.ravel_multi_index(pad.coords.T, labels.shape)) for pad in regionprops(labels)]
    return sorted(pads, key=lambda pad: -pad.area)[:MOST_PADS]


def _without_small_holes(grid: Grid) -> Mask:
    _, labels, stats, _ = cv2.connectedComponentsWithStats((~grid.inked).view(np.uint8))
    small = stats[:, cv2.CC_STAT_AREA] * grid.mm**2 < LEAST_HOLE_MM2
    return (grid.inked | np.take(small, labels.astype(np.intp))).view(np.uint8)


def _depth(skin: Mask) -> Field:
    """Each cell's distance from the nearest one without skin, or from the image's edge."""
    framed = cv2.copyMakeBorder(skin, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    return cv2.distanceTransform(framed, cv2.DIST_L2, 5)[1:-1, 1:-1].copy()


def _stretched_depth(skin: Mask, angle: float) -> Field:
    """The depth after stretching the mask across the fingers, which deepens the notches between them."""
    height, width = skin.shape
    linear = finger_axes(angle) * [[STRETCH], [1]]
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) @ linear.T
    matrix = np.column_stack([linear, -corners.min(0)])
    size = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    depth = _depth(cv2.warpAffine(skin, matrix, size))
    return (
        cv2.warpAffine(depth, matrix, (width, height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP) * skin
    )


def _cores(depth: Field, least: float, neck: float) -> Field:
    """A label on the middle of each pad: round every peak that a neck parts from all higher ones."""
    rows, columns = np.nonzero((depth >= least) & (depth == cv2.dilate(depth, PEAK_WINDOW)))
    cores = np.zeros(depth.shape, np.int32)
    for number, peak in enumerate(np.argsort(-depth[rows, columns], kind="stable"), 1):
        row, column = int(rows[peak]), int(columns[peak])
        if cores[row, column]:
            continue
        high = (depth > neck * depth[row, column] - RAGGED_CELLS).view(np.uint8)
        cv2.floodFill(high, None, (column, row), 2, flags=8)
        core = high == 2
        if not cores[core].any():
            cores[core] = number
    return cores
