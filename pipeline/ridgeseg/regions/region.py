"""What goes into the search for fingers, and what comes out."""

from dataclasses import dataclass
from typing import NamedTuple

from ridgeseg.arrays import Points
from ridgeseg.regions.patch import Patch

FLAGS = {
    "position-unknown": "Neither the record nor the layout says which finger this is.",
    "position-from-layout": "The record names no hand, so the position comes from how the prints lie.",
    "hand-in-doubt": "The fingers lie like those of the other hand, but the record's hand was kept.",
    "direction-in-doubt": "The ridges fit as well the other way up, which would change the position.",
    "fingers-missing": "Fewer fingers were found than such a slap should hold.",
    "upside-down": "The finger points down the image.",
    "cut-off": "This finger of a slap or card runs off the edge of the image.",
    "neighbour-removed": "Part of the mask belongs to another print, and was left out.",
}


class Capture(NamedTuple):
    """What is known of an image before its mask is looked at."""

    dpi: float
    # The record's ANSI/NIST code: 1-10 fingers, 11 and 12 plain thumbs, 13 and 14 the right and
    # left slap, 15 two thumbs, 20-38 palms, 40-50 groups of fingers; 0 or None if unknown.
    finger_position: int | None = None
    impression_type: int | None = None  # the record's ANSI/NIST code
    latent: bool = False


@dataclass(frozen=True, eq=False)
class Region:
    """One finger, or one palm, in an image. Coordinates are x and y in the image's pixels."""

    number: int  # from 1
    kind: str  # single, slap, card, latent or palm
    finger_position: int | None  # the ANSI/NIST code from 1 to 10
    box: Points  # (4, 2) float32, clockwise from the finger's own top left
    polygon: Points  # (n, 2) float32
    angle: float  # degrees anticlockwise from upright, from -180 to 180: positive leans left
    flags: tuple[str, ...] = ()  # keys of FLAGS
    impression_type: int | None = None  # the ANSI/NIST code, where a card's layout shows it


class Found(NamedTuple):
    """A finger on the grid of cells, before it is outlined in pixels."""

    patch: Patch
    angle: float
    position: int | None
    flags: tuple[str, ...] = ()
    impression_type: int | None = None
