"""A set of cells, and what its shape and ridges say about it.

Places are complex numbers, x + iy in millimetres, so that turning is one multiplication.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ridgeseg.arrays import Mask
from ridgeseg.methods.outline import SQUARE
from ridgeseg.regions.grid import Grid

CUT_OFF_MM = 6
UPPER_PART, MIDDLE_THIRD = (-math.inf, -0.05), (-1 / 6, 1 / 6)  # shares of a finger's length, from its centre


def turn(angle: float) -> complex:
    """The factor that stands a finger at this angle upright: x is then its right, y its base."""
    return cmath.rect(1, math.radians(angle))


@dataclass(frozen=True, eq=False)
class Patch:
    """Some cells of a grid: a pad of skin that touched, a fingertip, or a whole print."""

    grid: Grid
    cells: NDArray[np.intp]  # (n,) indices into the flattened grid

    @classmethod
    def joined(cls, patches: Sequence["Patch"]) -> "Patch":
        if len(patches) == 1:
            return patches[0]
        return cls(patches[0].grid, np.concatenate([patch.cells for patch in patches]))

    @cached_property
    def places(self) -> NDArray[Any]:
        """(n,) complex: the centre of each cell."""
        rows, columns = np.divmod(self.cells, self.grid.covered.shape[1])
        return (columns + 1j * rows + (0.5 + 0.5j)) * self.grid.mm

    @property
    def area(self) -> float:
        """In square millimetres."""
        return len(self.cells) * self.grid.mm**2

    @cached_property
    def centre(self) -> complex:
        return complex(self.places.sum()) / len(self.cells)

    @cached_property
    def _moments(self) -> tuple[float, complex]:
        """The mean of |z|^2 and of z^2 about the centre, which together hold the covariance."""
        offsets = self.places - self.centre
        spread = np.vdot(offsets, offsets).real / len(offsets) + self.grid.mm**2 / 6
        return float(spread), complex(offsets @ offsets) / len(offsets)

    @property
    def elongation(self) -> complex:
        """Its size is 0 for a disc and 1 for a line. Its phase is twice the long axis's angle."""
        spread, squares = self._moments
        return -squares.conjugate() / spread

    def width(self, angle: float) -> float:
        """Across a finger at this angle, of the ellipse with the same moments."""
        spread, squares = self._moments
        return 4 * math.sqrt((spread + (squares * turn(2 * angle)).real) / 2)

    @property
    def least_width(self) -> float:
        return self.width(axis_angle(self.elongation))

    def drawn(self) -> Mask:
        """(rows, columns) uint8: the grid, with 1 on its cells."""
        cells = np.zeros(self.grid.covered.shape, np.uint8)
        cells.ravel()[self.cells] = 1
        return cells

    def touching(self, other: "Patch") -> NDArray[np.bool_]:
        """(n,): which of its cells are next to one of the other's."""
        return cv2.dilate(other.drawn(), SQUARE).ravel()[self.cells] > 0

    def upright(self, angle: float) -> NDArray[Any]:
        """(n,) complex: its places, after standing a finger at this angle upright."""
        return self.places * turn(angle)

    def part(self, kept: NDArray[np.bool_]) -> "Patch":
        return Patch(self.grid, self.cells[kept])

    def arch(self, angle: float, span: tuple[float, float] = UPPER_PART) -> float:
        """How clearly the ridges arch over a span of a finger at this angle; negative if they sag.

        In the upper half of a fingertip they fall away to both sides, whatever its pattern, which
        gives 0.15 to 0.5. At its base, and on a lower joint, they run straight, which gives about 0.
        """
        places = (self.places - self.centre) * turn(angle)
        # By its moments, not its ends, which a scrap of the next joint would move.
        down = places.imag / self.width(angle + 90)
        within = (down >= span[0]) & (down <= span[1])
        if not within.any():
            return 0.0
        across = places.real[within]
        across -= across.sum() / len(across)
        slope = (self.grid.flow.ravel()[self.cells[within]] * turn(2 * angle)).imag
        return -float(across @ slope) / math.sqrt(len(across) * (across @ across) + 1)

    @cached_property
    def at_edge(self) -> NDArray[np.bool_]:
        """(n,): which of its cells lie along the image's edge."""
        height, width = self.grid.covered.shape
        rows, columns = np.divmod(self.cells, width)
        return (rows == 0) | (rows == height - 1) | (columns == 0) | (columns == width - 1)

    @property
    def is_cut_off(self) -> bool:
        """Whether more than a corner of it runs off the image."""
        return int(self.at_edge.sum()) * self.grid.mm > CUT_OFF_MM


def axis_angle(elongation: complex) -> float:
    """The angle of a long axis, from -90 to 90 degrees."""
    return math.degrees(cmath.phase(elongation)) / 2
