"""How far a mask is from the truth."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields

import cv2
import numpy as np

from ridgeseg.arrays import Mask
from ridgeseg.blocks import grid_for


@dataclass(frozen=True)
class Measures(Mapping[str, float | None]):
    """A mask against its truth. Errors and rates are fractions; all are None without truth.

    It is also a mapping, so `dict(measures)` and `pandas.DataFrame([measures])` work.
    """

    err_block: float | None = None  # Chen et al.'s Err: misclassified 12x12 blocks / all blocks
    err_block_missed: float | None = None  # foreground blocks lost / foreground blocks
    err_block_false: float | None = None  # background blocks kept / background blocks
    blocks_foreground: int | None = None  # in the truth
    blocks_background: int | None = None
    err_pixel: float | None = None  # misclassified pixels / all pixels
    dice: float | None = None
    iou: float | None = None
    missed_rate: float | None = None  # truth pixels left out / truth pixels
    false_rate: float | None = None  # background pixels kept / mask pixels
    truth_fraction: float | None = None  # truth pixels / all pixels

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self))

    def __len__(self) -> int:
        return len(fields(self))

    def __getitem__(self, name: str) -> float | None:
        return {field: getattr(self, field) for field in self}[name]


def _share(part: int, whole: int, otherwise: float | None) -> float | None:
    return part / whole if whole else otherwise


def compare(mask: Mask, truth: Mask) -> Measures:
    found, wanted = cv2.countNonZero(mask), cv2.countNonZero(truth)
    both = cv2.countNonZero(cv2.bitwise_and(mask, truth))
    grid = grid_for(mask.shape)
    blocks, true_blocks = grid.majority(mask), grid.majority(truth)
    foreground = int(np.count_nonzero(true_blocks))
    missed, false = int(np.count_nonzero(true_blocks & ~blocks)), int(np.count_nonzero(blocks & ~true_blocks))
    return Measures(
        err_block=(missed + false) / blocks.size,  # Chen et al., equation 17
        err_block_missed=_share(missed, foreground, None),
        err_block_false=_share(false, blocks.size - foreground, None),
        blocks_foreground=foreground,
        blocks_background=blocks.size - foreground,
        err_pixel=(found + wanted - 2 * both) / mask.size,
        dice=_share(2 * both, found + wanted, 1.0),
        iou=_share(both, found + wanted - both, 1.0),
        missed_rate=_share(wanted - both, wanted, 0.0),
        false_rate=_share(found - both, found, 0.0),
        truth_fraction=wanted / mask.size,
    )
