"""How far a mask is from the truth. docs/schemas.md defines each measure."""

import cv2
import numpy as np

from ridgeseg.arrays import Mask
from ridgeseg.blocks import grid_for

MEASURES = (
    *("err_block", "err_block_missed", "err_block_false"),
    *("err_pixel", "dice", "iou", "missed_rate", "false_rate", "truth_fraction"),
)


def _share(part: int, whole: int, otherwise: float | None) -> float | None:
    return part / whole if whole else otherwise


def compare(mask: Mask, truth: Mask) -> dict[str, float | None]:
    found, wanted = cv2.countNonZero(mask), cv2.countNonZero(truth)
    both = cv2.countNonZero(cv2.bitwise_and(mask, truth))
    grid = grid_for(mask.shape)
    blocks, true_blocks = grid.majority(mask), grid.majority(truth)
    foreground = int(np.count_nonzero(true_blocks))
    missed, false = int(np.count_nonzero(true_blocks & ~blocks)), int(np.count_nonzero(blocks & ~true_blocks))
    return {
        "err_block": (missed + false) / blocks.size,  # Chen et al., equation 17
        "err_block_missed": _share(missed, foreground, None),
        "err_block_false": _share(false, blocks.size - foreground, None),
        "blocks_foreground": foreground,
        "blocks_background": blocks.size - foreground,
        "err_pixel": (found + wanted - 2 * both) / mask.size,
        "dice": _share(2 * both, found + wanted, 1.0),
        "iou": _share(both, found + wanted - both, 1.0),
        "missed_rate": _share(wanted - both, wanted, 0.0),
        "false_rate": _share(found - both, found, 0.0),
        "truth_fraction": wanted / mask.size,
    }
