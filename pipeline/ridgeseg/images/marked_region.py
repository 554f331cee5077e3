"""The region of interest that an examiner marked, from field 9.300 of an ANSI/NIST transaction."""

import re
import struct

import numpy as np

from ridgeseg.arrays import Mask, Points
from ridgeseg.errors import BadImage
from ridgeseg.images import ansi_nist
from ridgeseg.images.mask_target import MaskTarget, NoTruth, fill
from ridgeseg.images.record import CM_PER_INCH, damaged
from ridgeseg.images.transaction import Transaction, split

FEATURES_TYPE, REGION = 9, 300
UNITS_PER_INCH = 1000 * CM_PER_INCH  # its lengths are in hundredths of a millimetre
MOST_OUTSIDE = 0.1  # of the image's side; a region that reaches further was marked at another resolution
# width, height, then optionally the offsets from the left and the top, and a polygon
REGION_FIELD = re.compile(rb"(\d+)\x1f(\d+)(?:\x1f(\d*)(?:\x1f(\d*)(?:\x1f(\d+,\d+(?:-\d+,\d+){2,})?)?)?)?")


def read_marked_region(data: bytes, image: MaskTarget) -> Mask:
    """The union of the regions marked on a print. The transaction need not hold the print itself."""
    try:
        transaction = split(data)
    except (ValueError, struct.error) as error:
        raise damaged(ansi_nist.FORMAT, error) from error
    if transaction.cause and FEATURES_TYPE in transaction.lost:
        raise damaged(ansi_nist.FORMAT, transaction.cause)
    regions, dpi = _regions_of(transaction, image)
    mask = np.zeros(image.size, np.uint8)
    for region in regions:
        corners = _corners(region) * (dpi / UNITS_PER_INCH)
        right, bottom = corners.max(axis=0)
        if right > (1 + MOST_OUTSIDE) * image.size[1] or bottom > (1 + MOST_OUTSIDE) * image.size[0]:
            raise BadImage(
                f"at {dpi:g} dpi its region reaches ({right:.0f}, {bottom:.0f}), outside the image of "
                f"{image.size[1]}x{image.size[0]}; check the image's resolution"
            )
        fill(mask, corners)
    return mask


def _regions_of(transaction: Transaction, image: MaskTarget) -> tuple[list[bytes], float]:
    """The fields that are about this print, and the resolution at which to draw them."""
    regions: dict[int, list[bytes]] = {}
    for section in transaction.sections:
        if section.kind == FEATURES_TYPE and (region := section.field(REGION)):
            regions.setdefault(section.image_key(), []).append(region)
    if not regions:
        raise NoTruth("it has no region of interest (field 9.300)")
    prints = list(ansi_nist.prints(transaction))
    if len(prints) > 1 and image.record is None:  # the print was taken out of this file
        prints = [(s, r) for s, r in prints if s.image_key() in regions and r.size == image.size]
        if len(prints) != 1:
            raise BadImage("it holds several images, and nothing says which of them this print is")
    elif prints and image.record is not None:
        prints = prints[image.record - 1 : image.record]
        if not prints:
            raise NoTruth(f"it has no image {image.record}")
    elif not prints:
        if len(regions) > 1:
            raise BadImage(f"it has regions for {len(regions)} images, and holds none to tell them apart")
        return regions.popitem()[1], image.dpi

    section, record = prints[0]
    key = section.image_key()
    if key not in regions and sum(s.kind in ansi_nist.PRINT_TYPES for s in transaction.sections) == 1:
        regions[key] = [region for group in regions.values() for region in group]  # there is no other print
    if key not in regions:
        raise NoTruth("it has no region of interest (field 9.300) for this print")
    if record.size and record.dpi and record.size[1]:
        # The region was measured on this record, of which the print may be a resized copy.
        scale = image.size[1] / record.size[1]
        if abs(record.size[0] * scale - image.size[0]) <= max(2, 2 * scale):
            return regions[key], record.dpi * scale
    return regions[key], image.dpi


def _corners(field: bytes) -> Points:
    parts = REGION_FIELD.fullmatch(field.replace(b" ", b"").rstrip(b"\x1e"))
    if not parts:
        raise BadImage("its field 9.300 is not a width, a height, two offsets and a polygon")
    width, height, left, top = (float(part or 0) for part in parts.groups()[:4])
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)])
    if parts[5]:  # measured from the corner of the region's box
        corners = np.array([float(value) for value in re.split(rb"[,-]", parts[5])]).reshape(-1, 2)
    return corners + np.array([left, top])
