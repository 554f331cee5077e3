"""Cuts one region out of its mask or its image."""

import cv2
import numpy as np

from ridgeseg.arrays import WORKING_DPI, Grey, Mask, Points, Size
from ridgeseg.regions.geometry import finger_axes
from ridgeseg.regions.region import Region

RIM_THICKNESS = 3  # a line this thick along a polygon gives back the corners that simplifying cut
CROP_MARGIN, FADE = 16, 5  # pixels at 500 dpi
PAPER_PERCENTILE = 95


def _filled(polygon: Points, size: Size) -> Mask:
    corners = [np.rint(polygon).astype(np.int32)]
    inside = cv2.fillPoly(np.zeros(size, np.uint8), corners, 255)
    return cv2.polylines(inside, corners, True, 255, RIM_THICKNESS)


def region_mask(region: Region, mask: Mask) -> Mask:
    """One finger's pixels alone.

    Args:
        region: one of those found in `mask`.
        mask: (height, width) uint8, 255 = fingerprint.

    Returns a mask of the same size. A latent's further candidates lie outside its mask, so each
    of those is its whole polygon.
    """
    inside = _filled(region.polygon, mask.shape)
    if region.kind == "latent" and region.number > 1:
        return inside & ~mask
    return inside & mask


def upright_crop(grey: Grey, region: Region, dpi: float) -> tuple[Grey, Points]:
    """One finger with its tip at the top, on blank paper, at the image's own resolution.

    Args:
        grey: (height, width) uint8.
        region: one of those found in the image.
        dpi: the image's, which sets the width of the margin.

    Returns the crop, and the (2, 3) matrix that takes (x, y, 1) in it to (x, y) in the image.
    A region whose angle is 0 keeps its pixels exactly.
    """
    axes, margin = finger_axes(region.angle), round(CROP_MARGIN * dpi / WORKING_DPI)
    corners = region.box @ axes.T
    first, last = np.rint(corners.min(0)) - margin, np.rint(corners.max(0)) + margin
    width, height = (int(side) + 1 for side in last - first)
    matrix = np.column_stack([axes.T, first @ axes])
    flags = (cv2.INTER_CUBIC if region.angle else cv2.INTER_NEAREST) | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(grey, matrix, (width, height), flags=flags, borderValue=255)
    inside = _filled(region.polygon @ axes.T - first, (height, width))
    greys = np.sort(crop[::3, ::3], axis=None, kind="stable")  # a radix sort, and quicker than np.percentile
    paper = greys[len(greys) * PAPER_PERCENTILE // 100]
    # Fading, because a hard edge would read as a row of ridge endings.
    outside = cv2.distanceTransform(~inside, cv2.DIST_L2, 3)
    faded = np.minimum(outside * np.float32(WORKING_DPI / (FADE * dpi)), 1)
    return cv2.blendLinear(crop, np.full_like(crop, paper), 1 - faded, faded), matrix
