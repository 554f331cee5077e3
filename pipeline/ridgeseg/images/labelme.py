"""The shapes that the LabelMe annotation tool saves, as a mask."""

import base64
import json
from typing import Any

import numpy as np

from ridgeseg.arrays import Mask, Points, Size
from ridgeseg.errors import BadImage
from ridgeseg.images.formats import open_records
from ridgeseg.images.mask_target import NoTruth, fill
from ridgeseg.images.record import check_size

BACKGROUND_LABELS = ("_background_", "background", "bg")
NO_AREA = ("point", "points", "line", "linestrip")  # minutiae and the like
CIRCLE_CORNERS = 180


def read_labelme(data: bytes, size: Size) -> Mask:
    """The union of the file's shapes, less those labelled as background, in the order drawn.

    The mask has the size that the file states for its image, or `size` if it states none.
    """
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise BadImage(f"it is not JSON: {error}") from error
    if not isinstance(document, dict) or not isinstance(document.get("shapes"), list):
        raise NoTruth("it is not a LabelMe file")
    try:
        size = int(document.get("imageHeight") or size[0]), int(document.get("imageWidth") or size[1])
        check_size(size)
        mask = np.zeros(size, np.uint8)
        areas = [shape for shape in document["shapes"] if shape.get("shape_type") not in NO_AREA]
        if document["shapes"] and not areas:
            raise NoTruth("it marks points and lines, and no area")
        for shape in areas:
            _paint(mask, shape)
    except BadImage:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise BadImage(f"one of its LabelMe shapes is unreadable: {error}") from error
    return mask


def _paint(mask: Mask, shape: dict[str, Any]) -> None:
    value = 0 if str(shape.get("label")).strip().lower() in BACKGROUND_LABELS else 255
    points = np.array(shape["points"], float).reshape(-1, 2)
    kind = shape.get("shape_type") or "polygon"
    if kind == "mask":  # a small picture, placed at the first point
        rows, columns = np.nonzero(open_records(base64.b64decode(shape["mask"]))[0].read().grey)
        rows, columns = rows + int(points[0, 1]), columns + int(points[0, 0])
        inside = (rows >= 0) & (rows < mask.shape[0]) & (columns >= 0) & (columns < mask.shape[1])
        mask[rows[inside], columns[inside]] = value
    else:
        fill(mask, _corners(kind, points), value)


def _corners(kind: str, points: Points) -> Points:
    if kind == "circle":
        centre, rim = points
        angles = np.linspace(0, 2 * np.pi, CIRCLE_CORNERS, endpoint=False)
        return centre + np.linalg.norm(rim - centre) * np.column_stack([np.cos(angles), np.sin(angles)])
    if kind == "rectangle" and len(points) == 2:
        (left, top), (right, bottom) = points
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    if kind not in ("polygon", "rectangle", "oriented_rectangle", "rotation"):
        raise BadImage(f"LabelMe shapes of the type {kind!r:.40} are not read")
    if len(points) < 3:
        raise ValueError("a polygon has under three corners")
    return points
