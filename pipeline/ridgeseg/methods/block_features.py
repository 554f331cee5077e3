"""The three block features of Chen, Tian, Cheng and Yang 2004."""

import math

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey
from ridgeseg.blocks import grid_for

FEATURES = ("CluD", "MeanI", "Var")
WINDOW = (5, 5)
CLUSTER_THRESHOLD = 15


def block_features(image: Grey, dense_clusters: bool = False) -> Field:
    """CluD, MeanI and Var (equations 2 to 5), as float32 of shape (3, block rows, block columns).

    A partial block uses its own pixel count, and pixels outside the image are not dark.
    Equation 2 counts dark pixels with D < 15 as printed; `dense_clusters` takes the reading that
    the paper's prose suggests, D > 15.
    """
    grid = grid_for(image.shape)
    strips = grid.strips(image).astype(np.float32)
    sums = grid.add_columns(grid.ones @ strips).astype(np.float64)
    squares = grid.add_columns(np.einsum("rkw,rkw->rw", strips, strips)).astype(np.float64)
    image_mean = sums.sum() / image.size
    means = sums / grid.pixels

    dark = (image < math.ceil(image_mean)).view(np.uint8)
    neighbours = cv2.boxFilter(dark, -1, WINDOW, normalize=False, borderType=cv2.BORDER_CONSTANT)
    counted = neighbours > CLUSTER_THRESHOLD if dense_clusters else neighbours < CLUSTER_THRESHOLD
    dark &= counted.view(np.uint8)
    clusters = grid.counts(dark)
    return np.array([clusters, means - image_mean, squares / grid.pixels - means * means], np.float32)
