"""NIST's mindtct, bozorth3 and NFIQ 2, through nbis-py."""

import struct
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from ridgeseg.arrays import WORKING_DPI, Grey, Points
from ridgeseg.errors import RidgesegError
from ridgeseg.images import png
from ridgeseg.minutiae.templates import ISO_MAGIC, MINUTIA, iso_points

MOST_MINUTIAE = 150  # nbis-py keeps no more
LEAST_SIDE = 32  # mindtct's windows do not fit in a smaller image
NBIS_QUALITY_STEPS = 63


def require_nbis() -> None:
    if find_spec("nbis") is None:
        raise RidgesegError(
            "minutiae, quality and matching need nbis-py: install ridgeseg with its minutiae extra"
        )


@cache
def _extractor(with_nfiq2: bool = False) -> Any:
    import nbis

    settings = nbis.NbisExtractorSettings(
        min_quality=0.0, get_center=False, check_fingerprint=False, compute_nfiq2=with_nfiq2, ppi=None
    )
    return nbis.new_nbis_extractor(settings)


def mindtct(image: Grey) -> Points:
    """The minutiae of a 500 dpi image."""
    if min(image.shape) < LEAST_SIDE:
        return np.zeros(0, MINUTIA)
    found = _extractor().extract_minutiae(png.encode_picture(image, WORKING_DPI)).get()
    return np.array(
        [(m.x(), m.y(), m.angle(), m.kind().value, max(1, round(100 * m.reliability()))) for m in found],
        MINUTIA,
    )


def nfiq2(image: Grey) -> int | None:
    """The quality of a 500 dpi image of one finger, from 0 to 100; None if NFIQ 2 cannot score it."""
    import nbis

    if min(image.shape) < LEAST_SIDE:
        return None
    try:
        return int(_extractor(True).extract_minutiae(png.encode_picture(image, WORKING_DPI)).quality().score)
    except nbis.NbisError.Nfiq2ComputeFailed:  # it gives no cause
        return None


def for_matching(minutiae: Points) -> Any:
    """500 dpi minutiae as nbis-py's object, by way of its private variant of the ISO record."""
    scaled = minutiae.copy()
    scaled["quality"] = np.round(minutiae["quality"] * NBIS_QUALITY_STEPS / 100)
    points = iso_points(scaled)
    width, height = (int(minutiae[axis].max(initial=0)) + 1 for axis in "xy")
    header = struct.pack(">8sI2xHH7xB", ISO_MAGIC, 26 + len(points), width, height, len(minutiae))
    return _extractor().load_iso_19794_2_2005(header + points)


def bozorth3(probe: Any, gallery: Any) -> int:
    return int(probe.compare(gallery))
