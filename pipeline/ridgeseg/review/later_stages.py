"""Regions and minutiae: worked out from the present mask to be shown, and brought up to date in the run."""

from dataclasses import dataclass

from ridgeseg.arrays import WORKING_DPI, Grey, Mask
from ridgeseg.minutiae import nist, templates
from ridgeseg.minutiae.extraction import MASKED, update_minutiae
from ridgeseg.minutiae.within_mask import find_minutiae
from ridgeseg.regions import FLAGS, region_mask
from ridgeseg.runs.folder import Run
from ridgeseg.runs.results import Result
from ridgeseg.stages.corrections import CorrectionStage
from ridgeseg.stages.later import opened
from ridgeseg.stages.regions import REGIONS, regions_of, update_regions

FINGERS = ("thumb", "index", "middle", "ring", "little")
POSITIONS = dict(enumerate((f"{hand} {finger}" for hand in ("Right", "Left") for finger in FINGERS), 1))


@dataclass(frozen=True)
class RegionView:
    """A finger's box, as the page draws it."""

    name: str
    box: list[list[float]]  # clockwise from the finger's own top left
    flags: list[str]  # their meanings


@dataclass(frozen=True)
class MinutiaView:
    """A minutia, as the page draws it."""

    x: int
    y: int
    angle: float  # degrees anticlockwise from the right
    kind: str


def regions(row: Result, grey: Grey, mask: Mask) -> list[RegionView]:
    return [
        RegionView(
            POSITIONS.get(region.finger_position or 0, f"Region {region.number}"),
            region.box.tolist(),
            [FLAGS[flag] for flag in region.flags],
        )
        for region in regions_of(row, grey, mask)
    ]


def minutiae(row: Result, grey: Grey, mask: Mask) -> list[MinutiaView]:
    """Finger by finger, as `ridgeseg minutiae` finds them."""
    nist.require_nbis()
    masks = (region_mask(region, mask) for region in regions_of(row, grey, mask))
    found = (find_minutiae(grey, own, row.facts.dpi or WORKING_DPI).minutiae for own in masks)
    return [
        MinutiaView(x, y, angle, templates.KINDS[kind])
        for points in found
        for x, y, angle, kind, _ in points.tolist()
    ]


def follow_masks(run: Run) -> None:
    """Update the rows and pictures of corrected masks, and any regions and minutiae that the run has."""
    with opened(run.folder.location, None, CorrectionStage.__module__) as open_run:
        if run.folder.stat(REGIONS):
            update_regions(open_run)
        if run.folder.stat(MASKED.points):
            nist.require_nbis()
            update_minutiae(open_run)
