"""One print as an ANSI/NIST-ITL 1-2011 transaction, with its slap's boxes or its latent's region.

Every field is made from the pixels and the regions. No text of the source file is ever read for it.
"""

import hashlib
import itertools
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

import cv2
import numpy as np

from ridgeseg.arrays import Mask, Points
from ridgeseg.export.finger_images import (
    LATENT,
    NOMINAL,
    UNKNOWN_FINGER,
    UNKNOWN_PALM,
    Scaled,
    impression_type,
    with_resolution,
)
from ridgeseg.images.embedded import LATENT_IMPRESSIONS
from ridgeseg.images.marked_region import UNITS_PER_INCH
from ridgeseg.images.resolution import resize_mask
from ridgeseg.methods.outline import outlines
from ridgeseg.regions import region_mask
from ridgeseg.regions.finding import GROUPS
from ridgeseg.stages.fingers import OpenPrint
from ridgeseg.stages.regions import Finger

END_OF_RECORD, FIELDS, SUBFIELDS, ITEMS = b"\x1c", b"\x1d", "\x1e", "\x1f"  # what each separator separates
HEADER, TEXT, FEATURES, LATENT_IMAGE, FINGER_IMAGE, PALM_IMAGE, SOLE_IMAGE = 1, 2, 9, 13, 14, 15, 19
AGENCY, NO_DATE = "RIDGESEG", "00000000"
SOLES = range(60, 80)
MOST_CORNERS, MOST_IMAGES, MOST_PIECES = 99, 99, 20

Fields = dict[int, object]  # by number; a value is bytes, or is written as `str` gives it


class Section(NamedTuple):
    """One of a transaction's records."""

    kind: int
    key: int  # its IDC, which an image shares with the records about it
    fields: Fields


def as_transaction(fingers: Sequence[Finger], image: OpenPrint) -> bytes:
    """A latent or a slap whole, with its regions marked; anything else as one upright crop per finger."""
    if fingers[0].kind == "latent":
        sections = _latent(fingers[0], image)
    elif code := _slap_code(fingers):
        sections = [_slap(fingers, image, code)]
    else:
        sections = [_cropped(finger, image) for finger in fingers[:MOST_IMAGES]]
    sections.insert(0, Section(TEXT, 0, {}))
    body = b"".join(_encoded(kind, {2: f"{key:02}"} | fields) for kind, key, fields in sections)
    contents = [(HEADER, len(sections)), *((kind, f"{key:02}") for kind, key, _ in sections)]
    header: Fields = {
        2: "0500",  # the edition of 2011
        3: _table(contents),
        4: "SEG",  # the type of transaction, which each agency defines for itself
        5: date.today().strftime("%Y%m%d"),
        7: AGENCY,  # to
        8: AGENCY,  # from
        9: hashlib.sha256(body).hexdigest()[:16],  # the control number
        11: "00.00",  # resolutions, which only type-4 records would need
        12: "00.00",
    }
    return _encoded(HEADER, header) + body


def _slap_code(fingers: Sequence[Finger]) -> int | None:
    """The position code of the whole slap. The standard allows boxes only where every position is known."""
    if fingers[0].kind != "slap":
        return None
    positions = {finger.position for finger in fingers}
    codes = (fingers[0].origin.record_position or 0, *GROUPS)
    return next((code for code in codes if positions <= set(GROUPS.get(code, ()))), None)


def _slap(fingers: Sequence[Finger], image: OpenPrint, code: int) -> Section:
    scaled = with_resolution(image.grey, image.facts)
    height, width = scaled.grey.shape

    def pixels(corners: Points) -> Points:
        return np.rint(corners * (width / image.grey.shape[1])).astype(int).clip(0, (width - 1, height - 1))

    upright, turned = [], []
    for finger in fingers:
        region = finger.as_region()
        (left, top), (right, bottom) = pixels(region.polygon).min(0), pixels(region.polygon).max(0)
        upright.append((finger.position, left, right, top, bottom))
        turned.append((finger.position, len(region.box), *pixels(region.box).ravel()))
    fields = _image_fields(scaled, impression_type(image.facts), code)
    return Section(FINGER_IMAGE, 1, fields | {21: _table(upright), 25: _table(turned)})


def _cropped(finger: Finger, image: OpenPrint) -> Section:
    kind, position = FINGER_IMAGE, finger.position or UNKNOWN_FINGER
    if finger.kind == "palm":
        position = finger.origin.record_position or UNKNOWN_PALM
        kind = SOLE_IMAGE if position in SOLES else PALM_IMAGE
    scaled = with_resolution(finger.crop(image), finger.facts)
    return Section(kind, finger.region or 1, _image_fields(scaled, impression_type(finger.facts), position))


def _latent(finger: Finger, image: OpenPrint) -> list[Section]:
    """The image, and a type-9 record for each of the largest pieces of its mask."""
    scaled = with_resolution(image.grey, image.facts)
    impression = impression_type(finger.facts)
    impression = impression if impression in LATENT_IMPRESSIONS else LATENT
    position = finger.position or UNKNOWN_FINGER
    mask = region_mask(
        finger.as_region(), image.mask(finger.origin.mask_file, finger.origin.mask_file_digest)
    )
    marks = [
        Section(FEATURES, 1, {3: impression, 4: "U", 300: _region_field(outline, scaled.dpi), 302: position})
        for outline in _pieces(resize_mask(mask, scaled.grey.shape))
    ]
    return [*marks, Section(LATENT_IMAGE, 1, _image_fields(scaled, impression, position))]


def _pieces(mask: Mask) -> Iterable[Points]:
    """(n, 2) outlines, each as exact as the limit on corners allows."""
    for piece in sorted(outlines(mask), key=cv2.contourArea, reverse=True)[:MOST_PIECES]:
        simpler = (cv2.approxPolyDP(piece, 1.25**step, True) for step in itertools.count())
        corners = next(corners for corners in simpler if len(corners) <= MOST_CORNERS)
        if len(corners) >= 3:
            yield corners[:, 0]


def _region_field(outline: Points, dpi: int) -> str:
    """Field 9.300: width, height, left, top, and the polygon from that corner, all in 0.01 mm."""
    corners = np.rint(outline * (UNITS_PER_INCH / dpi)).astype(int)
    origin = corners.min(0)
    polygon = "-".join(f"{x},{y}" for x, y in corners - origin)
    return _table([(*(corners.max(0) - origin), *origin, polygon)])


def _image_fields(scaled: Scaled, impression: int, position: int) -> Fields:
    height, width = scaled.grey.shape
    source: Fields = {3: impression, 4: AGENCY, 5: NO_DATE}
    pixels: Fields = {6: width, 7: height, 8: 1, 9: scaled.dpi, 10: scaled.dpi, 11: "NONE", 12: 8}  # per inch
    comment: Fields = {20: NOMINAL} if scaled.is_nominal else {}
    return source | pixels | comment | {13: position, 999: scaled.grey.tobytes()}


def _table(rows: Iterable[Iterable[object]]) -> str:
    return SUBFIELDS.join(ITEMS.join(map(str, row)) for row in rows)


def _encoded(kind: int, fields: Fields) -> bytes:
    """A record. Its first field gives its length, that field's own digits included."""
    start = b"%d.001:" % kind
    rest = b"".join(
        b"%b%d.%03d:%b" % (FIELDS, kind, number, value if isinstance(value, bytes) else str(value).encode())
        for number, value in sorted(fields.items())
    )
    others = len(start) + len(rest) + len(END_OF_RECORD)
    length = next(others + digits for digits in itertools.count(1) if len(str(others + digits)) == digits)
    return b"%b%d%b%b" % (start, length, rest, END_OF_RECORD)
