"""Decides what an image shows, and finds its regions accordingly."""

from collections.abc import Sequence

import cv2
import numpy as np

from ridgeseg.arrays import Grey, Mask, Points
from ridgeseg.methods.outline import outlines
from ridgeseg.regions.geometry import box_around, simplified
from ridgeseg.regions.region import Capture, Region

PLAIN_THUMBS = {11: 1, 12: 6}
GROUPS = (13, 14, 15)


def find_regions(grey: Grey, mask: Mask, capture: Capture, candidates: Sequence[Points] = ()) -> list[Region]:
    """The fingers in an image."""
    pieces = sorted(outlines(mask), key=cv2.contourArea, reverse=True)
    if not pieces:
        return []
    code = capture.finger_position or 0
    position = code if 1 <= code <= 10 else PLAIN_THUMBS.get(code)
    if code in GROUPS:
        kind, polygons = "slap", [simplified(piece) for piece in pieces[:4]]
    else:
        kind = "latent" if capture.latent else "single"
        polygons = [simplified(cv2.convexHull(np.concatenate(pieces)))]
        polygons += [np.asarray(polygon, np.float32).reshape(-1, 2) for polygon in candidates]
    flags = () if position else ("position-unknown",)
    return [
        Region(number, kind, position, box_around(polygon, 0), polygon, 0.0, flags)
        for number, polygon in enumerate(polygons, 1)
    ]
