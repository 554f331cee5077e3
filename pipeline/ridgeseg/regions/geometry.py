"""Directions, boxes and outlines."""

import math

import cv2
import numpy as np

from ridgeseg.arrays import Points

OUTLINE_TOLERANCE = 1.0  # pixels by which a polygon may cut the corners of its mask


def finger_axes(angle: float) -> Points:
    """(2, 2): unit vectors to a finger's own right and towards its base, as rows."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return np.array([[cos, -sin], [sin, cos]])


def box_around(polygon: Points, angle: float) -> Points:
    """(4, 2) float32: the least box at this angle, clockwise from the finger's own top left."""
    axes = finger_axes(angle)
    across, along = axes @ polygon.T
    left, right, top, bottom = across.min(), across.max(), along.min(), along.max()
    return (np.array([[left, top], [right, top], [right, bottom], [left, bottom]]) @ axes).astype(np.float32)


def simplified(contour: Points) -> Points:
    """(n, 2) float32: a contour of pixels as a polygon with few corners."""
    return cv2.approxPolyDP(contour, OUTLINE_TOLERANCE, True).reshape(-1, 2).astype(np.float32)
