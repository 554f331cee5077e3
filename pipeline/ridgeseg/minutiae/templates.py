"""Minutiae as an array, and as the two template formats that matchers read."""

import struct

import numpy as np

from ridgeseg.arrays import Points, Size
from ridgeseg.errors import BadImage
from ridgeseg.images.record import CM_PER_INCH

# As in ISO 19794-2: pixels from the top left; degrees anticlockwise from the x axis, pointing along
# the ridge that ends, or between the branches of a fork; kind 1 or 2; quality from 1 to 100.
MINUTIA = np.dtype([("x", "i4"), ("y", "i4"), ("angle", "f8"), ("kind", "i4"), ("quality", "i4")])
KINDS = {1: "ending", 2: "bifurcation"}
ISO_COORDINATES = 2**14
ISO_HEADER = struct.Struct(">8sIHHHHHBx")  # magic, length, equipment, size, resolution, views
ISO_VIEW = struct.Struct(">BBBB")  # position, view and impression, quality, minutiae
ISO_POINT = np.dtype([("kind_and_x", ">u2"), ("y", ">u2"), ("angle", "u1"), ("quality", "u1")])
ISO_ANGLE_STEPS = 256
ISO_MAGIC = b"FMR\0 20\0"
LIVE_PLAIN, LIVE_ROLLED, INKED_PLAIN, INKED_ROLLED, SWIPE = 0, 1, 2, 3, 8  # the only impression types it has
LIVE_ROLLED_CODES = (21, 23, 25, 27, 42)  # what later editions of ANSI/NIST-ITL call rolled


def rescaled(minutiae: Points, factor: float) -> Points:
    scaled = minutiae.copy()
    for axis in "xy":
        scaled[axis] = np.floor((minutiae[axis] + 0.5) * factor)
    return scaled


def in_crop(minutiae: Points, crop_to_image: Points) -> Points:
    """An image's minutiae in the frame of a crop, given the (2, 3) matrix of `upright_crop`."""
    turn, shift = crop_to_image[:, :2], crop_to_image[:, 2]
    moved = minutiae.copy()
    moved["x"], moved["y"] = np.rint((np.column_stack([minutiae["x"], minutiae["y"]]) - shift) @ turn).T
    moved["angle"] = (minutiae["angle"] + np.degrees(np.arctan2(turn[1, 0], turn[0, 0]))) % 360
    return moved


def iso_impression(impression_type: int | None, latent: bool) -> int:
    """The nearest that ISO 19794-2:2005 has to an ANSI/NIST impression type."""
    if latent:
        return INKED_PLAIN
    if impression_type in (LIVE_ROLLED, INKED_PLAIN, INKED_ROLLED, SWIPE):
        return impression_type
    return LIVE_ROLLED if impression_type in LIVE_ROLLED_CODES else LIVE_PLAIN


def xyt(minutiae: Points, height: int) -> bytes:
    """As mindtct writes it: y from the bottom, and the angle pointing the other way."""
    lines = (
        f"{x} {height - y} {round(angle + 180) % 360} {quality}\n"
        for x, y, angle, _, quality in minutiae.tolist()
    )
    return "".join(lines).encode()


def iso_points(minutiae: Points) -> bytes:
    """The six bytes that ISO 19794-2 gives each minutia."""
    points = np.empty(len(minutiae), ISO_POINT)
    points["kind_and_x"] = minutiae["kind"] * ISO_COORDINATES + minutiae["x"]
    points["angle"] = np.rint(minutiae["angle"] * ISO_ANGLE_STEPS / 360) % ISO_ANGLE_STEPS
    points["y"], points["quality"] = minutiae["y"], minutiae["quality"]
    return points.tobytes()


def from_iso_points(data: bytes) -> Points:
    """Undoes `iso_points`. mindtct's 32 directions come back exactly."""
    points = np.frombuffer(data, ISO_POINT)
    minutiae = np.empty(len(points), MINUTIA)
    minutiae["kind"], minutiae["x"] = np.divmod(points["kind_and_x"], ISO_COORDINATES)
    minutiae["angle"] = points["angle"] * (360 / ISO_ANGLE_STEPS)
    minutiae["y"], minutiae["quality"] = points["y"], points["quality"]
    return minutiae


def iso(
    minutiae: Points, size: Size, dpi: float, position: int | None, impression: int = LIVE_PLAIN
) -> bytes:
    """An ISO/IEC 19794-2:2005 record of one view. nbis-py's own has a header of another layout."""
    height, width = size
    if max(size) > ISO_COORDINATES:
        raise BadImage(f"ISO 19794-2 cannot hold an image over {ISO_COORDINATES} pixels a side")
    quality = round(float(minutiae["quality"].mean())) if len(minutiae) else 0
    finger = position if position is not None and position <= 10 else 0  # it has no code for a slap
    no_extended_data = bytes(2)
    view = ISO_VIEW.pack(finger, impression, quality, len(minutiae)) + iso_points(minutiae) + no_extended_data
    per_cm = round(dpi / CM_PER_INCH)
    return ISO_HEADER.pack(ISO_MAGIC, ISO_HEADER.size + len(view), 0, width, height, per_cm, per_cm, 1) + view
