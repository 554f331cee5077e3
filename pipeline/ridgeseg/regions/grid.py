"""An image and its mask on a grid of cells of about 0.8 mm, on which all the searching is done."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ridgeseg.arrays import WORKING_DPI, Field, Grey, Mask

MM_PER_INCH = 25.4
SAMPLE_STEP = 4  # pixels at 500 dpi; only one pixel in sixteen is looked at
SAMPLES_PER_CELL = 4  # along each side
RIDGE_WINDOW = np.ones((3, 3), np.uint8)  # samples; wide enough always to meet a ridge
GAP_WINDOW = np.ones((35, 35), np.uint8)  # 7 mm: wider than a gap, narrower than a finger
SPECK_WINDOW = (7, 7)
BARE_INK_SHARE = 0.25  # of the ink on both sides, below which a spot is bare paper
BARE_SAMPLE_SHARE = 0.2  # of a cell's samples, above which the cell is bare


@dataclass(frozen=True)
class Grid:
    """Each array is (rows, columns), one value a cell."""

    cell: int  # pixels along a cell's side
    mm: float  # the same in millimetres
    covered: NDArray[np.bool_]  # in the mask
    inked: NDArray[np.bool_]  # in the mask, and not in a gap or crease that the mask closed over
    flow: NDArray[Any]  # complex: twice the direction across the ridges, times their coherence


def make_grid(grey: Grey, mask: Mask, dpi: float) -> Grid:
    """The grid of an image and its mask, both (height, width) uint8."""
    step = max(1, round(SAMPLE_STEP * dpi / WORKING_DPI))
    reach = max(1, step // 2)
    samples = _sampled(grey, step, 0, 0)
    covered = _cell_means(_sampled(mask, step, reach, reach)) > 127
    inked = covered & (_cell_means(_bare(samples)) < 255 * BARE_SAMPLE_SHARE)
    # Roberts' cross: the differences along the two diagonals of a small square.
    falling = cv2.subtract(_sampled(grey, step, reach, reach), samples, dtype=cv2.CV_32F)
    rising = cv2.subtract(_sampled(grey, step, 0, reach), _sampled(grey, step, reach, 0), dtype=cv2.CV_32F)
    falling_energy, rising_energy = _cell_means(falling * falling), _cell_means(rising * rising)
    doubled = 2 * _cell_means(falling * rising) + 1j * (falling_energy - rising_energy)
    cell = step * SAMPLES_PER_CELL
    return Grid(
        cell, cell * MM_PER_INCH / dpi, covered, inked, doubled / (falling_energy + rising_energy + 1)
    )


def _sampled(image: Grey, step: int, down: int, across: int) -> Grey:
    """Every `step`th pixel from an offset, padded to whole cells."""
    rows, columns = (-(-side // (step * SAMPLES_PER_CELL)) * SAMPLES_PER_CELL for side in image.shape)
    height, width = image.shape
    picked = image[min(down, height - 1) :: step, min(across, width - 1) :: step]
    return cv2.copyMakeBorder(
        picked, 0, rows - len(picked), 0, columns - picked.shape[1], cv2.BORDER_REPLICATE
    )


def _cell_means(samples: Field) -> Field:
    share = 1 / SAMPLES_PER_CELL
    return cv2.resize(samples, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)


def _bare(samples: Grey) -> Mask:
    """Narrow places much paler than both their sides. A finger that is pale all over is not bare."""
    paper = cv2.dilate(samples, GAP_WINDOW)
    ink = cv2.subtract(paper, cv2.erode(samples, RIDGE_WINDOW))
    # Blurred, so that the dark specks of a dry finger do not make the rest of it count as bare.
    beside = cv2.morphologyEx(cv2.blur(ink, SPECK_WINDOW), cv2.MORPH_CLOSE, GAP_WINDOW)
    return cv2.compare(ink, cv2.convertScaleAbs(beside, alpha=BARE_INK_SHARE), cv2.CMP_LT)
