"""NIST's mindtct, bozorth3 and NFIQ 2, through nbis-py.

This relies on two private details of nbis-py, whose version is pinned for that reason: how it copies
bytes, and the layout of its variant of the ISO record.
"""

import ctypes
import struct
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from ridgeseg.arrays import Grey, Points
from ridgeseg.errors import RidgesegError
from ridgeseg.minutiae.templates import ISO_MAGIC, MINUTIA, from_iso_points, iso_points

MOST_MINUTIAE = 150  # nbis-py keeps no more
LEAST_SIDE = 32  # mindtct's windows do not fit in a smaller image
RECORD_HEADER = struct.Struct(">8sI2xHH7xB")  # magic, length, width, height, minutiae
RECORD_QUALITY_STEPS = 63


def require_nbis() -> None:
    """Raise a `RidgesegError` that says what to install, if nbis-py is missing."""
    if find_spec("nbis") is None:
        raise RidgesegError(
            "minutiae, quality and matching need nbis-py: install ridgeseg with its minutiae extra"
        )


def _write_at_once(builder: Any, data: bytes) -> None:
    """Stands in for nbis-py's copy of a byte at a time, which takes almost as long as mindtct itself."""
    with builder._reserve(len(data)):
        ctypes.memmove(
            ctypes.addressof(builder.rbuf.data.contents) + builder.rbuf.len, bytes(data), len(data)
        )


@cache
def _extractor(with_nfiq2: bool = False) -> Any:
    """Made once in a process, since nbis-py loads NFIQ 2's model for each, even if it is not wanted."""
    import nbis

    nbis.nbis._UniffiRustBufferBuilder.write = _write_at_once
    settings = nbis.NbisExtractorSettings(
        min_quality=0.0, get_center=False, check_fingerprint=False, compute_nfiq2=with_nfiq2, ppi=None
    )
    return nbis.new_nbis_extractor(settings)


def _as_pgm(image: Grey) -> bytes:
    """nbis-py takes only the bytes of a file, and these need no compressing."""
    height, width = image.shape
    return b"P5 %d %d 255\n%b" % (width, height, image.tobytes())


def mindtct(image: Grey) -> Points:
    """The minutiae, as (n,) `MINUTIA`, of a (height, width) uint8 image at 500 dpi."""
    if min(image.shape) < LEAST_SIDE:
        return np.zeros(0, MINUTIA)
    found = _extractor().extract_minutiae(_as_pgm(image))
    # The record takes one call, where each field of each minutia takes two. But its quality is coarser.
    minutiae = from_iso_points(found.to_iso_19794_2_2005()[RECORD_HEADER.size :])
    minutiae["quality"] = [max(1, round(100 * minutia.reliability())) for minutia in found.get()]
    return minutiae


def nfiq2(image: Grey) -> int | None:
    """The quality of a 500 dpi image of one finger, from 0 to 100; None if NFIQ 2 cannot score it."""
    import nbis

    if min(image.shape) < LEAST_SIDE:
        return None
    try:
        return int(_extractor(True).extract_minutiae(_as_pgm(image)).quality().score)
    except nbis.NbisError.Nfiq2ComputeFailed:  # it gives no cause
        return None


def for_matching(minutiae: Points) -> Any:
    """nbis-py's object for (n,) `MINUTIA` at 500 dpi, which `bozorth3` takes."""
    scaled = minutiae.copy()
    scaled["quality"] = np.round(minutiae["quality"] * RECORD_QUALITY_STEPS / 100)
    points = iso_points(scaled)
    width, height = (int(minutiae[axis].max(initial=0)) + 1 for axis in "xy")
    header = RECORD_HEADER.pack(ISO_MAGIC, RECORD_HEADER.size + len(points), width, height, len(minutiae))
    return _extractor().load_iso_19794_2_2005(header + points)


def bozorth3(probe: Any, gallery: Any) -> int:
    """The score of two results of `for_matching`. Their order makes no difference."""
    return int(probe.compare(gallery))
