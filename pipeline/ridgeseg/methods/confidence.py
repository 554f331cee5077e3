"""blocknet's confidence: the IoU that a mask can be expected to have with the right one."""

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask

TEMPERATURE = 1.1  # training leaves the logits a little surer than real prints bear out
PATCH = (5, 5)  # cells
ODDS_SCALE, ODDS_POWER = 3.0, 0.75  # fitted, so that the mean is the measured IoU of prints and of latents
# People segment images because they hold prints, so an empty mask of a marked image is mostly wrong.
EMPTY_BUT_MARKED = 0.25
MARK_LEVELS, MARKED_SHARE = 6, 0.01


def probability(logits: Field) -> Field:
    return 0.5 + 0.5 * np.tanh(logits * np.float32(0.5 / TEMPERATURE))


def expected_iou(logits: Field, kept: Mask) -> float:
    """The IoU that the `kept` cells (0 or 1, not all 0) can expect with the truth, by the logits.

    Neighbouring cells are wrong together. So a broad patch of doubt counts for far more than the same
    doubt spread thinly along the outline, as every mask has it.
    """
    doubt = cv2.blur(np.abs(probability(logits) - kept), PATCH)
    broad_doubt = cv2.norm(doubt, cv2.NORM_L2SQR) / cv2.countNonZero(kept)
    return 1 / (1 + ODDS_SCALE * broad_doubt**ODDS_POWER)


def of_empty_mask(image: Grey) -> float:
    """The chance that an image holds no print, when the network saw none.

    The network is as sure of a print at the wrong scale as of a blank, so only the image can tell.
    """
    step = max(1, min(4, *image.shape))
    small = cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    marked = float(np.mean(cv2.absdiff(small, cv2.blur(small, (5, 5))) > MARK_LEVELS))
    return float(np.interp(marked, (0, MARKED_SHARE), (1, EMPTY_BUT_MARKED)))
