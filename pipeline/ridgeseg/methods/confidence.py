"""blocknet's confidence: the IoU that a mask can be expected to have with the right one."""

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask

TEMPERATURE = 1.1  # training leaves the logits a little surer than real prints bear out
# People segment images because they hold prints, so an empty mask of a marked image is mostly wrong.
EMPTY_BUT_MARKED = 0.25
MARK_LEVELS, MARKED_SHARE = 6, 0.01


def probability(logits: Field) -> Field:
    return 0.5 + 0.5 * np.tanh(logits * np.float32(0.5 / TEMPERATURE))


def expected_iou(logits: Field, kept: Mask) -> float:
    """The overlap that the `kept` cells (uint8, not all zero) can expect with the truth, by the logits."""
    chances = probability(logits)
    count = cv2.countNonZero(kept)
    overlap = cv2.mean(chances, kept)[0] * count
    return overlap / (count + float(chances.sum()) - overlap)


def of_empty_mask(image: Grey) -> float:
    """The chance that an image holds no print, when the network saw none.

    The network is as sure of a print at the wrong scale as of a blank, so only the image can tell.
    """
    step = max(1, min(4, *image.shape))
    small = cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    marked = float(np.mean(cv2.absdiff(small, cv2.blur(small, (5, 5))) > MARK_LEVELS))
    return float(np.interp(marked, (0, MARKED_SHARE), (1, EMPTY_BUT_MARKED)))
