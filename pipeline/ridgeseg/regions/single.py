"""One rolled or plain print: which of the mask is its neighbours', and which way it points."""

import cv2
import numpy as np

from ridgeseg.arrays import Points
from ridgeseg.regions.grid import Grid
from ridgeseg.regions.pads import part_sideways
from ridgeseg.regions.patch import Patch, axis_angle
from ridgeseg.regions.tips import CLEAR_ARCH

EDGE_MM = 2  # a scan's border, or a box's printed line, can keep the mask from the very edge
LEAST_PRINT_WIDTH_MM = 12
WAIST = 0.75  # the share of its length along which a neighbour may touch
LARGEST_NEIGHBOUR = 0.75  # as a share of the print's own area
CLEAR_ELONGATION, CLEAR_TILT, LEAST_OVAL_MM2 = 0.3, 20, 150  # 0.3 is an oval of about 4 to 3


def neighbours(grid: Grid) -> list[Patch]:
    """The parts of the mask that come in over the image's edge from other prints."""
    if not grid.covered.any():
        return []
    pads = part_sideways([Patch(grid, np.flatnonzero(grid.covered))], 0)
    middle = grid.covered.shape[1] * grid.mm / 2
    own = max(pads, key=lambda pad: pad.area * (1.5 - abs(pad.centre.real / middle - 1)))
    if own.width(0) < LEAST_PRINT_WIDTH_MM:
        return []
    others = [pad for pad in pads if pad.area < LARGEST_NEIGHBOUR * own.area and _lies_apart(pad, own)]
    if not others:
        return []
    # Joined up again, because a ragged neighbour is several pads, and not all reach the edge.
    count, labels = cv2.connectedComponents(Patch.joined(others).drawn())
    pieces = [Patch(grid, np.flatnonzero(labels == number)) for number in range(1, count)]
    return [piece for piece in pieces if _reaches_edge(piece) and _stands_clear(piece)]


def _lies_apart(pad: Patch, own: Patch) -> bool:
    """Whether a pad is beside or above a print. What lies below may be its own lower joint."""
    left, right = np.percentile(own.places.real, (2, 98))
    return not left < pad.centre.real < right or pad.places.imag.max() < own.places.imag.min()


def _reaches_edge(patch: Patch) -> bool:
    """Whether it comes near the image's left, right or top edge."""
    x, y, width = patch.places.real, patch.places.imag, patch.grid.covered.shape[1] * patch.grid.mm
    return min(x.min(), width - x.max(), y.min()) < EDGE_MM


def _stands_clear(patch: Patch) -> bool:
    """Whether it touches the rest of the mask at a waist, if at all.

    A slice of the print itself, parted by a crease or a pale streak, is joined along all its length.
    """
    rest = Patch(patch.grid, np.setdiff1d(np.flatnonzero(patch.grid.covered), patch.cells))
    seam = patch.touching(rest)
    if not seam.any():
        return True
    length = np.ptp(patch.places.imag)
    contact = patch.places[seam]
    return (
        length > LEAST_PRINT_WIDTH_MM
        and np.hypot(np.ptp(contact.real), np.ptp(contact.imag)) < WAIST * length
    )


def clear_tilt(outline: Points, mm_per_pixel: float) -> float | None:
    """The axis of an outline that is plainly a tilted oval, from -90 to 90 degrees."""
    moments = cv2.moments(outline)
    if moments["m00"] * mm_per_pixel**2 < LEAST_OVAL_MM2:
        return None
    wide, tall = moments["mu20"], moments["mu02"]
    elongation = complex(tall - wide, 2 * moments["mu11"]) / (wide + tall)
    tilt = axis_angle(elongation)
    return tilt if abs(elongation) > CLEAR_ELONGATION and abs(tilt) > CLEAR_TILT else None


def confirmed_angle(grid: Grid, tilt: float) -> float:
    """The end of this axis over which the ridges clearly arch, or 0 if neither or both do."""
    if not grid.covered.any():
        return 0.0
    whole = Patch(grid, np.flatnonzero(grid.covered))
    forward, backward = whole.arch(tilt), whole.arch(tilt + 180)
    if max(forward, backward) < CLEAR_ARCH or abs(forward - backward) < CLEAR_ARCH:
        return 0.0
    return tilt if forward > backward else tilt + 180
