"""The block grid of Chen et al. 2004, shared by its features and its error measure."""

from functools import lru_cache

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask, Size

BLOCK = 12


class BlockGrid:
    """12x12 blocks from the top left; partial blocks at the right and bottom edges count."""

    def __init__(self, size: Size) -> None:
        self.size = size
        heights, widths = (np.diff([*range(0, side, BLOCK), side]) for side in size)
        self.shape = len(heights), len(widths)
        self.pixels = np.outer(heights, widths).astype(np.float32)
        self.ones = np.ones(BLOCK, np.float32)

    def strips(self, image: Grey) -> Grey:
        """The image, zero-filled to whole blocks, as (block rows, 12, width)."""
        below, beside = (n * BLOCK - side for n, side in zip(self.shape, self.size, strict=True))
        padded = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT)
        return padded.reshape(self.shape[0], BLOCK, -1)

    def add_columns(self, columns: Field) -> Field:
        """Block totals from each strip's column totals. Exact: 144 * 255**2 fits in a float32."""
        return (columns.reshape(-1, BLOCK).astype(np.float32, copy=False) @ self.ones).reshape(self.shape)

    def counts(self, flags: Grey) -> Field:
        """How many of each block's pixels are 1, in an image of 0 and 1."""
        return self.add_columns(np.einsum("rkw->rw", self.strips(flags)))

    def majority(self, mask: Mask) -> Field:
        """True for blocks with over half their pixels in the foreground."""
        return self.counts(mask & 1) > self.pixels / 2


@lru_cache(maxsize=32)
def grid_for(size: Size) -> BlockGrid:
    return BlockGrid(size)
