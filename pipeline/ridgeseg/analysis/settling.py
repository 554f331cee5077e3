"""Settles a print's resolution: a claim stands unless the ridges clearly contradict it."""

import math

from ridgeseg.analysis.claims import Claims, Resolution
from ridgeseg.analysis.glance import Periods, ridges_fit
from ridgeseg.analysis.kind import may_be_a_scene
from ridgeseg.analysis.ridge_search import MOST_ENLARGED_PIXELS, estimate_dpi, is_clearer_halved
from ridgeseg.analysis.spectrum import USUAL_PERIOD
from ridgeseg.arrays import WORKING_DPI, Size
from ridgeseg.catalog.naming import DATABASE_DPI
from ridgeseg.images.record import MAX_PIXELS, Pixels
from ridgeseg.images.resolution import working_size

# Ridge periods in pixels, once a print is brought from its claimed resolution to 500 dpi. Adults' prints
# run from 6.1 to 14.3, so only a period beyond these limits contradicts a claim.
FINEST, COARSEST = 5.3, 14.7
FINEST_IF_STATED = 4.4  # a file that says 500 dpi and has finer ridges is more likely a child's
STATED_500 = Resolution(WORKING_DPI, "tag")
COARSEST_IF_LARGE = 13.3  # the coarsest come from small sensors; a large picture is more often 1000 dpi
LARGE_PIXELS = 1_000_000
FEW_WAVES = 2  # a large untagged lift is seldom 500 dpi, so a little evidence beats none
COARSEST_IF_DOUBTFUL = 12.4
DOUBTFUL_TAGS = (300, 350)  # cameras and editors write these unasked
# A fine finger at 1000 dpi has the spacing of a coarse one at 500, so there the network must choose.
FINEST_AT_1000, LEAST_PIXELS_AT_1000 = 11.7, 250_000

# Nearly all prints are taken at these resolutions, which says more than one finger's ridges can.
# Each stands in for the estimates that its prints commonly give.
SCANNER_DPI = {500: (330, 720), 1000: (720, 1350)}


def settle_resolution(pixels: Pixels, claims: Claims) -> Resolution:
    """The resolution at which a print is segmented, whatever the method.

    It is the claimed one if the user gave it, if the ridges fit it, or if there are no ridges.
    Otherwise it is the known database's if they fit that, or else one whose source is "estimated".
    """
    grey, claimed = pixels.grey, claims.resolution
    if claimed.is_given:
        return claimed
    # In a large photograph or lift, a few patches of cloth or print could pass for ridges.
    misleading = claimed.source != "tag" and grey.size >= LARGE_PIXELS and may_be_a_scene(grey)
    finest, coarsest = _believed_periods(grey.shape, claimed)
    may_be_double = claimed.dpi == WORKING_DPI and grey.size >= LEAST_PIXELS_AT_1000
    if may_be_double and not misleading and ridges_fit(grey, claimed.dpi, (finest, FINEST_AT_1000)):
        return claimed
    fits = not misleading and ridges_fit(grey, claimed.dpi, (finest, coarsest))
    if fits and may_be_double and is_clearer_halved(grey):
        return Resolution(2 * WORKING_DPI, "estimated")
    # A low tag that the ridges do not bear out must not blow a photograph up to gigabytes.
    if _enlarges_beyond(MAX_PIXELS if fits else MOST_ENLARGED_PIXELS, grey.shape, claimed.dpi):
        claimed = Resolution()
    elif fits:
        return claimed
    estimate = estimate_dpi(grey, FEW_WAVES) if misleading else estimate_dpi(grey)
    if estimate is None or _enlarges_beyond(MOST_ENLARGED_PIXELS, grey.shape, estimate):
        return claimed
    return _likeliest(estimate, grey.shape, claimed, claims.database)


def _likeliest(estimate: float, size: Size, claimed: Resolution, database: str | None) -> Resolution:
    """The claim or the database's resolution if the ridges allow it, and otherwise their own."""
    candidates = [claimed]
    if database in DATABASE_DPI:
        candidates.append(Resolution(DATABASE_DPI[database], "database"))
    for candidate in candidates:
        finest, coarsest = _believed_periods(size, candidate)
        if finest <= USUAL_PERIOD * estimate / candidate.dpi <= coarsest:
            return candidate
    usual = (dpi for dpi, (least, most) in SCANNER_DPI.items() if least <= estimate < most)
    return Resolution(next(usual, round(estimate / 10) * 10), "estimated")


def _believed_periods(size: Size, resolution: Resolution) -> Periods:
    finest = FINEST_IF_STATED if resolution == STATED_500 else FINEST
    if resolution.dpi in DOUBTFUL_TAGS:
        return finest, COARSEST_IF_DOUBTFUL
    is_large = size[0] * size[1] * (WORKING_DPI / resolution.dpi) ** 2 >= LARGE_PIXELS
    return finest, COARSEST_IF_LARGE if is_large else COARSEST


def _enlarges_beyond(pixels: int, size: Size, dpi: float) -> bool:
    return dpi < WORKING_DPI and math.prod(working_size(size, dpi)) > pixels
