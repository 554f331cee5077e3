"""`pixel`: Bazen and Gerez 2001, a linear classifier over three features of every pixel."""

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask, Size
from ridgeseg.methods import outline
from ridgeseg.methods.classifier_model import Classifier
from ridgeseg.methods.decision import Decision, coherence
from ridgeseg.methods.protocol import Method, Setup

FEATURES = ("Coherence", "Mean", "Variance")
WINDOW_SIGMA = 6.0
# A window this wide leaves nothing between samples 4 pixels apart, so the sums are taken on that
# grid, from every pixel, and the classifier's value is interpolated back to pixels.
CELL = 4
SPECK, MORPHOLOGY = (
    cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)) for side in (5, 9)
)  # in cells
LEAST_SPREAD = 8.0  # grey levels; so that standardising a blank image does not raise its noise to ridges


def _windowed(values: Field) -> Field:
    for _ in range(2):
        values = cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    remaining = np.sqrt(WINDOW_SIGMA**2 - (CELL**2 - 1) / 12) / CELL
    return cv2.GaussianBlur(values, (9, 9), remaining, borderType=cv2.BORDER_REFLECT)


def pixel_features(image: Grey, standardised: bool = False) -> Field:
    """Coherence, local mean and local variance, as float32 of shape (3, height / 4, width / 4).

    With `standardised`, they are those of the image with its lightest parts at 0 and a spread of 1
    where it has ridges, which is the same for a pale print as for a dark one.
    """
    below, beside = (-side % CELL for side in image.shape)
    image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REFLECT)
    grey = image.astype(np.float32)
    gx, gy = (gradient.astype(np.float32) for gradient in cv2.spatialGradient(image))
    xx, yy, xy = _windowed(gx * gx), _windowed(gy * gy), _windowed(gx * gy)
    mean = _windowed(grey)
    variance = _windowed(grey * grey) - mean * mean
    if standardised:
        white, spread = _grey_scale(mean[::2, ::2], variance[::2, ::2])
        mean, variance = (mean - white) / spread, variance / spread**2
    return np.stack([cv2.magnitude(xx - yy, 2 * xy) / (xx + yy + 1e-3), mean, variance])


def _grey_scale(mean: Field, variance: Field) -> tuple[float, float]:
    """The level of an image's lightest tenth, and the standard deviation of its ridges."""
    rank = mean.size * 9 // 10
    deviation = np.sqrt(np.abs(variance))
    # Each deviation weighs by its own size, so the blank page round a print counts for little.
    spread = float(variance.sum() / (deviation.sum() + 1e-3))
    return float(np.partition(mean, rank, axis=None)[rank]), max(spread, LEAST_SPREAD)


def decide(image: Grey, setup: Setup[Classifier, None]) -> Decision:
    features = pixel_features(image, setup.model.description.get("standardised", False))
    values = setup.model.weigh(features)
    return Decision(
        raw=lambda: outline.enlarge(values, CELL, image.shape),
        postprocessed=lambda: _cleaned(values, image.shape),
        confidence=coherence(values[::3, ::3] > 0),
        stages=lambda: {**dict(zip(FEATURES, features, strict=True)), "classifier value": values},
    )


METHOD = Method("pixel", decide, 0.012, Classifier, trainer="ridgeseg.training.classifier_trainer:PIXEL")


def _cleaned(values: Field, size: Size) -> Mask:
    """A dry print comes in patches, so they are joined and filled before the wide opening."""
    patches = cv2.morphologyEx((values > 0).view(np.uint8), cv2.MORPH_OPEN, SPECK)
    margin = len(MORPHOLOGY)  # of empty cells, so that closing cannot bridge a print to the image's edge
    padded = cv2.copyMakeBorder(patches, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    filled = outline.main_pieces(cv2.morphologyEx(padded, cv2.MORPH_CLOSE, MORPHOLOGY), 0)
    cells = cv2.morphologyEx(filled, cv2.MORPH_OPEN, MORPHOLOGY)[margin:-margin, margin:-margin]
    return outline.enlarge(cells.astype(np.float32) - 0.5, CELL, size)
