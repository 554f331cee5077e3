"""The grey-level model (equations 1 and 2), as maps that a ring's sums are read from."""

from typing import NamedTuple

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Points
from ridgeseg.methods import outline

CELL = 4  # pixels per cell of the maps
VALLEY_REACH = np.ones((7, 7), np.uint8)  # at half size; wider than any ridge
LEAST_CONTRAST = 5  # grey levels; with shallower ridges than this the image is blank
LEAST_STRUCTURE = 1.12
CONTRAST_FLOOR = 0.6  # of the image's own ridge depth, so that noise is not raised to ridges
START_DEPTH = 0.12  # of the same; the mean depth at the widest start, which takes in the faintest ridges
START_CONTRASTS = 0.45, 0.7  # of the same; the contrast at the starts that may leave out an earlier print
PEAK_REACH = np.ones((5, 5), np.uint8)  # at half size; one ridge and one valley
SPREAD = 0.7  # of the pooled deviation; narrower peaks make faint ridges count against a background
START_MORPHOLOGY = np.ones((5, 5), np.uint8)


class Evidence(NamedTuple):
    """What the chain knows of an image."""

    flattened: Grey  # half size; ridges dark, valleys and background white
    ridges: Field  # half size; true for ridge pixels
    maps: Field  # (rows, columns, 4): background log density, ridge share, ridge log density, contrast
    starts: list[Points]  # threshold outlines, the widest first; none for a blank image


def gather(image: Grey, ring_width: float) -> Evidence:
    """The evidence in a (height, width) uint8 image at 500 dpi, for rings of this width in pixels."""
    below, beside = (max(-side % CELL, 2 * CELL - side) for side in image.shape)
    half = _halve(cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE))
    depth = cv2.morphologyEx(half, cv2.MORPH_BLACKHAT, VALLEY_REACH)  # flattens the illumination
    common, rare = np.searchsorted(_histogram(depth).cumsum(), np.array([0.95, 0.999]) * depth.size)
    typical = max(common, rare / 3)  # a print may cover under a twentieth of a page
    local = cv2.blur(cv2.dilate(depth, VALLEY_REACH), (7, 7))
    floor = min(max(CONTRAST_FLOOR * typical, LEAST_CONTRAST), 255)
    flattened = cv2.bitwise_not(cv2.divide(depth, np.maximum(local, np.uint8(floor)), scale=255))

    split, ridges = cv2.threshold(flattened, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    terms = _level_terms(flattened, int(split))
    box = (max(1, round(ring_width / CELL)) | 1,) * 2
    peaks = cv2.blur(_halve(cv2.dilate(depth, PEAK_REACH)), (5, 5))
    contrast = peaks * np.float32(1 / max(typical, 1))
    maps = cv2.merge([*(cv2.blur(_halve(cv2.LUT(flattened, term)), box) for term in terms), contrast])
    if typical < LEAST_CONTRAST or not _has_structure(image):
        return Evidence(flattened, ridges, maps, [])
    any_ridges = cv2.blur(_halve(depth), (5, 5)) > START_DEPTH * typical
    starts = _largest_piece(any_ridges)
    if starts:  # hulls, because a print's own pale patches make bays in the stricter outlines
        starts += [cv2.convexHull(p) for level in START_CONTRASTS for p in _largest_piece(contrast > level)]
    in_pixels = [outline.to_pixels(start, CELL, contrast.shape, image.shape) for start in starts]
    return Evidence(flattened, ridges, maps, in_pixels)


def _halve(values: Field) -> Field:
    return cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _histogram(levels: Grey) -> Field:
    return cv2.calcHist([levels], [0], None, [256], [0, 256]).ravel()


def _has_structure(image: Grey) -> bool:
    """Sensor noise differs as much between neighbours as three pixels apart; ridges do not."""
    if min(image.shape) < 4:
        return False
    near, far = (
        cv2.norm(image[:-3, :-3], image[d:, d:][: len(image) - 3, : image.shape[1] - 3]) for d in (1, 3)
    )
    return far > LEAST_STRUCTURE * near


def _level_terms(flattened: Grey, split: int) -> Field:
    """For each grey level, what a pixel of that level adds to the three ring sums."""
    counts, levels = _histogram(flattened).astype(float) + 1e-6, np.arange(256.0)
    is_ridge = levels <= split
    ridge_mean, valley_mean = (
        own @ levels / own.sum() for own in (counts * is_ridge, counts * ~is_ridge + 1e-9)
    )
    own_mean = np.where(is_ridge, ridge_mean, valley_mean)
    sigma = SPREAD * max(1.0, np.sqrt(counts @ (levels - own_mean) ** 2 / counts.sum()))
    # Constants of the normal density are left out: they are the same for every curve.
    background = -0.5 * (np.minimum(levels - valley_mean, 0) / sigma) ** 2
    ridge = -0.5 * (np.maximum(levels - ridge_mean, 0) / sigma) ** 2
    return np.array([background, is_ridge, ridge * is_ridge], np.float32)


def _largest_piece(cells: Field) -> list[Points]:
    """The outline of the largest piece of true cells, if there is one."""
    pieces = outline.outlines(outline.open_then_close(cells.view(np.uint8), START_MORPHOLOGY))
    return [max(pieces, key=outline.area)] if pieces else []
