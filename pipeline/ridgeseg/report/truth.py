"""Finds again the truth that a stored row was scored against, to show it."""

import cv2

from ridgeseg.arrays import WORKING_DPI, Mask
from ridgeseg.errors import BadImage
from ridgeseg.images.masks import MaskTarget
from ridgeseg.runs.results import Result
from ridgeseg.stages.prints import read_truth
from ridgeseg.storage import Folder


def target_of(row: Result) -> MaskTarget:
    """The print that a row describes, as the readers of masks take it."""
    facts = row.facts
    return MaskTarget((facts.height or 0, facts.width or 0), facts.dpi or WORKING_DPI, row.record)


def share_of(mask: Mask) -> float:
    """The part of the image that a mask covers, from 0 to 1."""
    return cv2.countNonZero(mask) / mask.size


def scored_truth(truth_root: Folder | None, row: Result, target: MaskTarget) -> Mask:
    """The row's truth, of `target.size`. Raises `BadImage`, saying why, if that is no longer there.

    Any other file is refused, so a table cannot have some picture on this machine shown as its truth.
    """
    used = row.score.truth
    found = read_truth(truth_root, used.again(), target)
    if found.mask is None:
        raise BadImage(found.error or "this print has no truth mask")
    if used.truth_sha256:
        is_same = used.truth_sha256 == found.used.truth_sha256
    else:  # release 0.1.0 recorded no hash, so there the area must do
        is_same = share_of(found.mask) == row.score.measures.truth_fraction
    if not is_same:
        raise BadImage("the truth mask has changed since it was scored; run segment again")
    return found.mask
