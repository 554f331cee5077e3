"""How pixel error depends on the probability above which a pixel is called fingerprint."""

import cv2
import numpy as np

from ridgeseg.arrays import Grey, Mask
from ridgeseg.evaluation.statistics import Numbers
from ridgeseg.evaluation.tables import Table, counted, number

THRESHOLDS = np.arange(1, 20) / 20
NOTE = (
    "The method's probabilities are cut at each threshold, with no post-processing. Print lost and "
    "background kept are shares of all pixels, and add up to the pixel error. A threshold chosen on these "
    "prints will do a little worse on others."
)


def errors_by_threshold(probability: Grey, truth: Mask) -> Numbers:
    """(2, thresholds): the shares of all pixels that are print lost, and background kept.

    Args:
        probability: uint8 of (height, width), where 255 is certainly fingerprint.
        truth: uint8 of the same shape, 0 or 255.
    """
    last_level_dropped = np.floor(THRESHOLDS * 255 + 1e-9).astype(int)
    in_print, in_background = (
        cv2.calcHist([probability], [0], side, [256], [0, 256]).ravel().cumsum(dtype=float)
        for side in (truth, ~truth)
    )
    lost, kept = in_print[last_level_dropped], in_background[-1] - in_background[last_level_dropped]
    return np.array([lost, kept]) / truth.size


def threshold_table(errors: list[Numbers], which: str) -> Table:
    """The mean of some prints' `errors_by_threshold`. `which` says what prints they are."""
    rows: list[list[str]] = [
        [number(threshold, 1), number(lost + kept), number(lost), number(kept)]
        for threshold, lost, kept in zip(THRESHOLDS, *np.mean(errors, axis=0), strict=True)
    ]
    title = f"Pixel error by threshold (%), on {counted(len(errors), f'{which} print')}"
    header = ["threshold", "pixel error", "print lost", "background kept"]
    return Table(title, header, rows, name="thresholds", note=NOTE)
