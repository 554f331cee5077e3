"""Turns a mask into single fingers: which pixels, which way up, and which finger of which hand.

Pure functions on arrays. docs/regions.md describes the method and its conventions.
"""

from ridgeseg.regions.cutting import region_mask, upright_crop
from ridgeseg.regions.finding import find_regions
from ridgeseg.regions.region import FLAGS, Capture, Region

__all__ = ["FLAGS", "Capture", "Region", "find_regions", "region_mask", "upright_crop"]
