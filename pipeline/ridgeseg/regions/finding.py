"""Decides what an image shows, and finds its regions accordingly."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from statistics import median

import cv2
import numpy as np

from ridgeseg.arrays import Grey, Mask, Points
from ridgeseg.methods.outline import fill, outlines
from ridgeseg.regions import single
from ridgeseg.regions.card import loose_prints, read_card
from ridgeseg.regions.geometry import box_around
from ridgeseg.regions.grid import MM_PER_INCH, Grid, make_grid
from ridgeseg.regions.layout import INDEXES, LEFT_SLAP, RIGHT_SLAP, THUMBS
from ridgeseg.regions.outlining import outline_of, outline_of_all
from ridgeseg.regions.pads import have_waist, split_pads
from ridgeseg.regions.patch import Patch
from ridgeseg.regions.region import Capture, Found, Region
from ridgeseg.regions.slap import read_slap
from ridgeseg.regions.tips import CLEAR_ARCH, WIDEST_THUMB_MM, is_fingertip, lies_below

# What the position codes of ANSI/NIST-ITL stand for. Groups run from left to right in the image.
ONE_FINGER = {**{code: code for code in range(1, 11)}, 11: 1, 12: 6}
GROUPS = {
    13: RIGHT_SLAP,
    14: LEFT_SLAP,
    15: THUMBS,
    46: INDEXES,
    40: (2, 3),
    41: (3, 4),
    42: (4, 5),
    47: (2, 3, 4),
    48: (3, 4, 5),
    43: (8, 7),
    44: (9, 8),
    45: (10, 9),
    49: (9, 8, 7),
    50: (10, 9, 8),
}
PALMS_AND_SOLES = (*range(20, 39), *range(60, 87))
JOINTS_OF_ONE_FINGER = 19
ROLLED_OR_INKED = (1, 2, 3)  # impression types

# The longest side of a mask, in millimetres.
TOO_SMALL_FOR_TWO, LARGEST_ROLLED, LARGEST_SLAP = 27, 55, 120
LARGEST_PAGE = 600  # of the image; more means a wrong resolution, and a search that would take minutes
LARGEST_SENSOR_MM = 34  # a larger image of one finger was probably cut from a card
LARGEST_ROLLED_MM2, LEAST_PALM_MM2 = 1400, 2000
NOTCH_MM = 2
# A second print counts from this share of the largest one's area, or this if the image's edge cuts it.
LEAST_PARTNER, LEAST_CUT_PARTNER = 0.35, 0.55
LEAST_PARTNER_MM2 = 70


def find_regions(grey: Grey, mask: Mask, capture: Capture, candidates: Sequence[Points] = ()) -> list[Region]:
    """The fingers in an image, one region each.

    Args:
        grey: (height, width) uint8, with dark ridges.
        mask: the same size, 255 = fingerprint. Regions follow it, whoever drew it.
        capture: the image's resolution, and what its record says.
        candidates: (n, 2) outlines of a latent's other prints, best first.

    Returns the regions in order: a slap's from the hand's own left, a card's by rows. An empty mask
    has none, and any other has at least one.
    """
    scene = _Scene(grey, mask, capture)
    code = capture.finger_position
    if not scene.pieces:
        return []
    if capture.latent:
        return _latent(scene, candidates)
    if code in PALMS_AND_SOLES:
        return [scene.whole("palm")]
    if code == JOINTS_OF_ONE_FINGER or max(mask.shape) * scene.mm > LARGEST_PAGE:
        return [scene.whole("single")]
    if code in GROUPS:
        return scene.regions("slap", read_slap(scene.pads, GROUPS[code])) or [scene.whole("single")]
    if scene.span < (LARGEST_ROLLED if code in ONE_FINGER else TOO_SMALL_FOR_TWO) or scene.is_one_oval:
        return [_single(scene)]
    regions = _recognised(scene)
    # It takes more than a second patch to overrule a record that names one finger.
    if not regions or (code in ONE_FINGER and len(regions) < 3):
        return [_single(scene)]
    return regions


class _Scene:
    """One image. Its grid and pads are made only when asked for, so that a plain print stays cheap."""

    def __init__(self, grey: Grey, mask: Mask, capture: Capture) -> None:
        self.grey, self.mask, self.capture = grey, mask, capture
        self.mm = MM_PER_INCH / capture.dpi  # of a pixel
        self.position = ONE_FINGER.get(capture.finger_position or 0)

    @cached_property
    def pieces(self) -> Sequence[Points]:
        return outlines(self.mask)

    @cached_property
    def hull(self) -> Points:
        return cv2.convexHull(np.concatenate(self.pieces))

    @cached_property
    def span(self) -> float:
        """The longest side of the mask, in millimetres."""
        return max(cv2.minAreaRect(self.hull)[1]) * self.mm

    @property
    def is_one_oval(self) -> bool:
        """Whether the mask is one piece, of a print's size, with no notch where two might meet."""
        if len(self.pieces) > 1 or self.span > LARGEST_ROLLED:
            return False
        corners = self.pieces[0][::4, 0].tolist()
        return all(cv2.pointPolygonTest(self.hull, corner, True) * self.mm < NOTCH_MM for corner in corners)

    @cached_property
    def grid(self) -> Grid:
        return make_grid(self.grey, self.mask, self.capture.dpi)

    @cached_property
    def pads(self) -> list[Patch]:
        return split_pads(self.grid)

    def whole(self, kind: str, angle: float = 0) -> Region:
        """All of the mask as one region."""
        return _region(1, kind, self.position, outline_of_all(self.pieces), angle)

    def regions(self, kind: str, fingers: Sequence[Found]) -> list[Region]:
        found = []
        for number, (patch, angle, position, flags, impression_type) in enumerate(fingers, 1):
            if patch.is_cut_off:
                flags += ("cut-off",)
            region = _region(number, kind, position, outline_of(patch, self.mask), angle, flags)
            found.append(replace(region, impression_type=impression_type))
        return found


def _region(
    number: int, kind: str, position: int | None, polygon: Points, angle: float, flags: tuple[str, ...] = ()
) -> Region:
    angle = 180.0 - (180 - angle) % 360
    if position is None and kind != "palm":
        flags = ("position-unknown", *(flag for flag in flags if flag != "position-from-layout"))
    if abs(angle) > 135:
        flags += ("upside-down",)
    return Region(number, kind, position, box_around(polygon, angle), polygon, angle, flags)


def _latent(scene: _Scene, candidates: Sequence[Points]) -> list[Region]:
    """The mask's own print, then each candidate that the mask has not taken over."""
    regions = [scene.whole("latent")]
    for candidate in candidates:
        polygon = np.asarray(candidate, np.float32).reshape(-1, 2)
        inside = fill([polygon], scene.mask.shape)
        if 2 * np.count_nonzero(scene.mask[inside > 0]) < np.count_nonzero(inside):
            regions.append(_region(len(regions) + 1, "latent", None, polygon, 0))
    return regions


def _single(scene: _Scene) -> Region:
    """One print, without its neighbours, and upright unless it is plainly not."""
    height, width = scene.mask.shape
    left, top, across, down = cv2.boundingRect(scene.hull)
    clearance = min(left, top, width - left - across) * scene.mm
    if clearance > 0 and top + down < height and len(scene.pieces) == 1:
        tilt = single.clear_tilt(scene.pieces[0], scene.mm)
        if tilt is not None and (angle := single.confirmed_angle(scene.grid, tilt)):
            return scene.whole("single", angle)
    from_card = (
        max(height, width) * scene.mm > LARGEST_SENSOR_MM or scene.capture.impression_type in ROLLED_OR_INKED
    )
    if from_card and clearance < single.EDGE_MM and (others := single.neighbours(scene.grid)):
        own = np.setdiff1d(np.flatnonzero(scene.grid.covered), Patch.joined(others).cells)
        polygon = outline_of(Patch(scene.grid, own), scene.mask)
        return _region(1, "single", scene.position, polygon, 0, ("neighbour-removed",))
    return scene.whole("single")


def _recognised(scene: _Scene) -> list[Region]:
    """The regions of a card, a palm, a slap or a page of prints; none if there is just one print."""
    if scene.span > LARGEST_SLAP and (on_card := read_card(scene.pads)):
        return scene.regions("card", on_card)
    fingers = read_slap(scene.pads, None)
    if _is_palm(scene, fingers):
        return [scene.whole("palm")]
    if _is_slap(fingers) and not _leaves_prints_out(scene, fingers):
        return scene.regions("slap", fingers)
    loose = loose_prints(scene.pads)
    return scene.regions("card", loose) if _are_several(loose) else []


def _is_palm(scene: _Scene, fingers: list[Found]) -> bool:
    """Whether the mask has a piece too large for a print, which is not just prints that touch."""
    areas = [cv2.contourArea(piece) * scene.mm**2 for piece in scene.pieces]
    if max(areas) < LEAST_PALM_MM2:
        return False
    if scene.span <= LARGEST_SLAP and sum(is_fingertip(f.patch, f.angle) for f in fingers) >= 3:
        return False
    prints = [tip.patch.area for tip in loose_prints(scene.pads) if is_fingertip(tip.patch, tip.angle)]
    return sum(area for area in prints if area < LARGEST_ROLLED_MM2) < sum(areas) / 2


def _is_slap(fingers: list[Found]) -> bool:
    """Whether these are several prints, and plain rather than rolled."""
    return _are_several(fingers) and median(f.patch.width(f.angle) for f in fingers) < WIDEST_THUMB_MM


def _are_several(fingers: list[Found]) -> bool:
    """Whether these are prints in their own right, not one print and scraps of its neighbours."""
    largest = max((finger.patch.area for finger in fingers), default=0)
    shares = [LEAST_CUT_PARTNER if finger.patch.is_cut_off else LEAST_PARTNER for finger in fingers]
    enough = [max(share * largest, LEAST_PARTNER_MM2) for share in shares]
    whole = [finger for finger, least in zip(fingers, enough, strict=True) if finger.patch.area >= least]
    return len(whole) > 2 or (len(whole) == 2 and have_waist(whole[0].patch, whole[1].patch))


def _leaves_prints_out(scene: _Scene, fingers: list[Found]) -> bool:
    """Whether a whole, clear fingertip is none of a slap's, so that this is no slap."""
    taken = Patch.joined([finger.patch for finger in fingers]).drawn().ravel()
    angle = fingers[0].angle
    rest = [pad for pad in scene.pads if not taken[pad.cells].any() and not pad.is_cut_off]
    prints = [pad for pad in rest if is_fingertip(pad, angle, 1.5 * CLEAR_ARCH)]
    if len(prints) == 1 and len(fingers) >= 3:  # now and then, the ridges of a lower joint arch too
        return not any(lies_below(prints[0], finger.patch, finger.angle) for finger in fingers)
    return bool(prints)
