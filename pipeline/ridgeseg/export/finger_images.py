"""One finger's upright crop as a PNG, a WSQ file or an ISO/IEC 19794-4 record."""

import struct
from typing import NamedTuple

import cv2

from ridgeseg.arrays import WORKING_DPI, Grey
from ridgeseg.catalog.plan import Facts
from ridgeseg.errors import BadImage
from ridgeseg.images import png, wsq
from ridgeseg.images.resolution import to_working
from ridgeseg.minutiae.templates import LIVE_ROLLED, LIVE_ROLLED_CODES
from ridgeseg.stages.finishing import stated_dpi
from ridgeseg.stages.regions import Finger

NOMINAL = f"Resampled to a nominal {WORKING_DPI} ppi from ridge spacing; the true resolution is not known."
LONGEST_SIDE = 2**16 - 1  # in WSQ and ISO alike
LEAST_WSQ_SIDE = 128  # the encoder garbles images of under about 80 pixels
WSQ_RATIO = 15

# Impression types and positions, which the two standards share.
LATENT, OTHER_IMPRESSION, UNKNOWN_IMPRESSION = 4, 28, 29
UNKNOWN_FINGER, UNKNOWN_PALM = 0, 20
ISO_IMPRESSIONS, LIVE_PLAIN_CODES = (*range(16), 24, 28, 29), (20, 22, 26, 41)
ISO_PALMS = range(20, 37)

ISO_HEADER = struct.Struct(">8sIHBB")  # magic, length, images, certified or not, distinct positions
# length, capture time, device, quality blocks, position, number, units, scanned and stored resolution,
# bits, compression, impression, width, height, length of the pixels
ISO_IMAGE = struct.Struct(">I9s5xBBBB4HBBBHHI")
ISO_MAGIC, ISO_NO_TIME, ISO_COMMENT, PER_INCH = b"FIR\x00020\x00", b"\xff" * 9, 3, 1


class Scaled(NamedTuple):
    """A picture with a resolution that a file may state."""

    grey: Grey
    dpi: int
    is_nominal: bool


def with_resolution(grey: Grey, facts: Facts) -> Scaled:
    """The picture as it is, or resampled to 500 dpi if its own resolution is only an estimate."""
    dpi = stated_dpi(facts)
    scaled = grey if dpi else to_working(grey, facts.dpi or WORKING_DPI)
    if max(scaled.shape) > LONGEST_SIDE:
        raise BadImage(f"this format cannot hold an image over {LONGEST_SIDE:,} pixels a side")
    return Scaled(scaled, round(dpi or WORKING_DPI), dpi is None)


def impression_type(facts: Facts) -> int:
    if facts.impression_type is not None:
        return facts.impression_type
    return LATENT if facts.latent else UNKNOWN_IMPRESSION


def as_png(crop: Grey, finger: Finger) -> bytes:
    return png.encode_picture(crop, stated_dpi(finger.facts))


def as_wsq(crop: Grey, finger: Finger) -> bytes:
    """At 0.75 bits a pixel, which is the only rate that the encoder has."""
    import _wsq

    grey, dpi, is_nominal = with_resolution(crop, finger.facts)
    below, beside = (max(0, LEAST_WSQ_SIDE - side) for side in grey.shape)
    grey = cv2.copyMakeBorder(grey, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    data: bytes = _wsq.compress(grey.tobytes(), *grey.shape, WSQ_RATIO)
    # It starts with NIST's comment, in which it always claims 500 ppi. There, -1 means unknown.
    end = 4 + int.from_bytes(data[4:6])
    stated = data[6:end].replace(b"\nPPI 500\n", b"\nPPI %d\n" % (-1 if is_nominal else dpi))
    comments = [stated, NOMINAL.encode()] if is_nominal else [stated]
    segments = (wsq.Segment(wsq.COMMENT, comment, b"").whole() for comment in comments)
    return b"".join([wsq.START, *segments, data[end:]])


def as_iso(crop: Grey, finger: Finger) -> bytes:
    """An ISO/IEC 19794-4:2011 record of one uncompressed image."""
    grey, dpi, is_nominal = with_resolution(crop, finger.facts)
    height, width = grey.shape
    comment = struct.pack(">HH", ISO_COMMENT, 4 + len(NOMINAL)) + NOMINAL.encode() if is_nominal else b""
    length = ISO_IMAGE.size + grey.size + len(comment)
    position = finger.position or UNKNOWN_FINGER
    if finger.kind == "palm":
        recorded = finger.origin.record_position or UNKNOWN_PALM
        position = recorded if recorded in ISO_PALMS else UNKNOWN_PALM
    what = 0, position, 0, PER_INCH, dpi, dpi, dpi, dpi
    coding = 8, 0, _iso_impression(finger.facts), width, height, grey.size
    header = ISO_HEADER.pack(ISO_MAGIC, ISO_HEADER.size + length, 1, 0, 1)
    return header + ISO_IMAGE.pack(length, ISO_NO_TIME, *what, *coding) + grey.tobytes() + comment


def _iso_impression(facts: Facts) -> int:
    code = impression_type(facts)
    if code in ISO_IMPRESSIONS:
        return code
    if code in LIVE_ROLLED_CODES:
        return LIVE_ROLLED
    return 0 if code in LIVE_PLAIN_CODES else OTHER_IMPRESSION
