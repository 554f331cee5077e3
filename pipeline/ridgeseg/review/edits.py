"""An edit as the page describes it, and what it does to a mask."""

import json
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from ridgeseg.arrays import Mask, Points, Size
from ridgeseg.errors import RidgesegError
from ridgeseg.images.mask_target import FARTHEST, FRACTION_BITS, fill

WIDEST_BRUSH = 4000


class Action(StrEnum):
    """What an edit does."""

    # Each of these gives a shape, which a `Mode` combines with the mask.
    STROKE = "stroke"
    POLYGON = "polygon"
    THRESHOLD = "threshold"
    CANDIDATE = "candidate"
    OTHER_RUN = "other-run"
    CLEAR = "clear"
    # These put back a file that the mask has been.
    UNDO = "undo"
    REDO = "redo"
    COMPUTED = "computed"
    # And these leave the mask alone.
    ACCEPT = "accept"
    UNACCEPT = "unaccept"


class Mode(StrEnum):
    """How an edit's shape is combined with the mask."""

    ADD = "add"
    REMOVE = "remove"
    REPLACE = "replace"


@dataclass(frozen=True)
class Edit:
    """One change that the page asks for."""

    action: Action
    version: str  # of the print that the person was looking at
    mode: Mode
    points: Points  # (n, 2) x and y; the top left pixel covers 0 to 1 in both
    number: int  # a stroke's width in pixels, a level from 1 to 255, or which candidate or other run, from 0

    @classmethod
    def from_json(cls, text: bytes) -> "Edit":
        try:
            given = json.loads(text)
            points = np.array(given.get("points", ()), np.float64).reshape(-1, 2)
            if not (np.abs(points) <= FARTHEST).all():
                raise ValueError("a point is far outside the image")
            mode, number = Mode(given.get("mode", Mode.REPLACE)), int(given.get("number", 0))
            return cls(Action(given["action"]), str(given["version"]), mode, points, number)
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
            raise RidgesegError(f"this is not an edit: {error}") from error


def _for_opencv(points: Points) -> Points:
    """In OpenCV's fixed point, which puts whole numbers at the pixels' centres."""
    return np.round((points - 0.5) * 2**FRACTION_BITS).astype(np.int32)


def stroke(size: Size, points: Points, width: int) -> Mask:
    """What a round brush covers on its way through the points."""
    if not len(points) or not 1 <= width <= WIDEST_BRUSH:
        raise RidgesegError(f"a stroke needs a point, and a width from 1 to {WIDEST_BRUSH}")
    path = _for_opencv(np.concatenate([points[:1], points]))  # so that a single point makes a dot
    return cv2.polylines(np.zeros(size, np.uint8), [path], False, 255, width, cv2.LINE_8, FRACTION_BITS)


def polygon(size: Size, points: Points) -> Mask:
    """What a polygon with these corners covers."""
    if len(points) < 3:
        raise RidgesegError("a polygon needs three corners")
    mask = np.zeros(size, np.uint8)
    fill(mask, points - 0.5)
    return mask


def combine(mask: Mask, shape: Mask, mode: Mode) -> Mask:
    """The mask with a shape of the same size added, removed, or put in its place."""
    if mode is Mode.ADD:
        return mask | shape
    if mode is Mode.REMOVE:
        return mask & ~shape
    return shape
