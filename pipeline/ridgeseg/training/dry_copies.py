"""A print as a drier finger would have left it, so that a classifier learns not to lean on contrast."""

import cv2
import numpy as np

from ridgeseg.arrays import Grey, Mask, Rng, as_grey
from ridgeseg.synthetic.fields import between, blur, feather, noise

VALLEY_REACH = np.ones((13, 13), np.uint8)  # wider than any ridge
DEPTH_LEFT = 0.3, 0.9  # the range of the share of their depth that ridges keep


def dry_copy(image: Grey, truth: Mask, rng: Rng) -> Grey:
    """The image with paler, thinner, broken and less even ridges. The background stays as it is.

    Parameters: `image` and its mask `truth`, (height, width) uint8 at 500 dpi, and `rng`, which
    draws how dry the finger is. Returns an image of the same shape and type.
    """
    valleys = blur(cv2.morphologyEx(image, cv2.MORPH_CLOSE, VALLEY_REACH).astype(np.float32), 3)
    background = image[truth == 0]
    bare = np.maximum(valleys, np.median(background)) if background.size else valleys
    ink = (bare - image).clip(0)
    # Dry skin touches with its crests alone, so the ridges' flanks fade sooner than their middles.
    crests = (ink / max(float(ink.max()), 1)) ** rng.uniform(0, 0.5)
    left = between(rng, *DEPTH_LEFT) * crests * np.exp(0.25 * noise(rng, image.shape, 80))
    # The sweat at each pore still leaves a dot, while the ridge between pores fades.
    dots = np.exp(rng.uniform(0, 1) * (noise(rng, image.shape, between(rng, 3, 7)) - 0.3))
    return as_grey(image + ink * (1 - (left * dots).clip(0, 1)) * feather(truth, 3))
