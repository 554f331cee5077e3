"""Tells a latent from other prints by its picture: one patch of ridges on a cluttered ground."""

from functools import cached_property

import cv2
import numpy as np

from ridgeseg.arrays import WORKING_DPI, Field, Grey, Mask
from ridgeseg.methods.outline import SQUARE, area, outlines

CELL = 8
CELLS_PER_SQUARE_INCH = (WORKING_DPI / CELL) ** 2

# Areas in square inches.
LEAST_SCENE = 1.0  # a sensor's window is smaller, and its dirty platen would pass for clutter
FINGER_PIECE = 0.1  # a smaller piece of a mask is not a finger
ONE_TOUCH = 0.7  # a flat fingertip at most
ROLLED = 1.1  # a rolled finger at least
ONE_PATCH_IN_CLUTTER = 1.5  # there the general model also takes in smudges and neighbouring prints

MOST_COVER = 0.45  # of the picture; a latent is photographed with its surroundings
MOST_DOUBTFUL_COVER = 0.6  # a mask in doubt takes in some of those too
BUSY_RANGE = 16  # grey levels among 3x3 cells: card mostly stays under 12, and lifts are over 20
PAPER_RANGE = 20  # grey levels below the ground's lightest
MARGIN = np.ones((5, 5), np.uint8)  # cells round the mask that are neither print nor ground


def looks_latent(image: Grey, mask: Mask, hinted: bool, unsure: bool) -> bool:
    """Whether the latent model suits a picture better than the general one.

    Args:
        image: The picture at 500 dpi.
        mask: The general model's mask of it.
        hinted: Whether a name or tag calls it a latent. That is believed of anything but a slap, a
            rolled or whole finger, or a card; without it the picture must make the case alone.
        unsure: Whether the general model doubts its mask, whose size then says little about the print's.
    """
    is_scene = may_be_a_scene(image)
    if not hinted and not is_scene:
        return False
    cells = np.ascontiguousarray(mask[CELL // 2 :: CELL, CELL // 2 :: CELL])
    if cells.size == 0:
        return hinted
    pieces = [area(piece) / CELLS_PER_SQUARE_INCH for piece in outlines(cells)]
    fingers = sum(piece >= FINGER_PIECE for piece in pieces)
    cover, ground = cv2.countNonZero(cells) / cells.size, _Ground(image, cells)
    is_doubtful_patch = is_scene and unsure and fingers <= 2 and sum(pieces) <= ONE_PATCH_IN_CLUTTER
    if is_doubtful_patch and (hinted or (cover <= MOST_DOUBTFUL_COVER and not ground.is_paper())):
        return True
    if not hinted and cover > MOST_COVER:
        return False
    if not ground.is_busy():
        return hinted and fingers <= 1 and sum(pieces) <= ONE_TOUCH
    return fingers <= 2 and sum(pieces) <= (ROLLED if ground.is_paper() else ONE_PATCH_IN_CLUTTER)


class _Ground:
    """What lies round a mask, as the mean grey of each cell."""

    def __init__(self, image: Grey, cells: Mask) -> None:
        self._image, self._outside = image, cv2.dilate(cells, MARGIN) == 0

    @cached_property
    def _means(self) -> Grey:
        return cv2.resize(self._image, self._outside.shape[::-1], interpolation=cv2.INTER_AREA)

    def is_busy(self) -> bool:
        return _mostly(_busy(self._means)[self._outside])

    def is_paper(self) -> bool:
        """A card's lines and writing are clutter too, but between them it is clean."""
        greys = self._means[self._outside]
        return not greys.size or _mostly(greys > np.percentile(greys, 95) - PAPER_RANGE)


def may_be_a_scene(image: Grey) -> bool:
    """Whether a 500 dpi picture is larger than a sensor's, and busy all over. It takes microseconds."""
    if image.size < LEAST_SCENE * WORKING_DPI**2:
        return False
    # Single pixels far apart differ more than cells' means do, so this overstates the clutter.
    return _mostly(_busy(np.ascontiguousarray(image[:: 2 * CELL, :: 2 * CELL])))


def _busy(cells: Grey) -> Field:
    return cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, SQUARE) > BUSY_RANGE


def _mostly(flags: Field) -> bool:
    return 2 * int(np.count_nonzero(flags)) > flags.size
