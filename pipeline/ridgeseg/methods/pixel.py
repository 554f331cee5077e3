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
MORPHOLOGY = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))  # in cells


def _windowed(values: Field) -> Field:
    for _ in range(2):
        values = cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    remaining = np.sqrt(WINDOW_SIGMA**2 - (CELL**2 - 1) / 12) / CELL
    return cv2.GaussianBlur(values, (9, 9), remaining, borderType=cv2.BORDER_REFLECT)


def pixel_features(image: Grey) -> Field:
    """Coherence, local mean and local variance, as float32 of shape (3, height / 4, width / 4)."""
    below, beside = (-side % CELL for side in image.shape)
    image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REFLECT)
    grey = image.astype(np.float32)
    gx, gy = (gradient.astype(np.float32) for gradient in cv2.spatialGradient(image))
    xx, yy, xy = _windowed(gx * gx), _windowed(gy * gy), _windowed(gx * gy)
    mean = _windowed(grey)
    variance = _windowed(grey * grey) - mean * mean
    return np.stack([cv2.magnitude(xx - yy, 2 * xy) / (xx + yy + 1e-3), mean, variance])


def decide(image: Grey, setup: Setup[Classifier, None]) -> Decision:
    features = pixel_features(image)
    values = setup.model.weigh(features)
    return Decision(
        raw=lambda: outline.enlarge(values, CELL, image.shape),
        postprocessed=lambda: _cleaned(values, image.shape),
        confidence=coherence(values[::3, ::3] > 0),
        stages=lambda: {**dict(zip(FEATURES, features, strict=True)), "classifier value": values},
    )


METHOD = Method("pixel", decide, 0.012, Classifier, trainer="ridgeseg.training.classifier_trainer:PIXEL")


def _cleaned(values: Field, size: Size) -> Mask:
    cells = outline.open_then_close((values > 0).view(np.uint8), MORPHOLOGY)
    return outline.enlarge(outline.main_pieces(cells, 0).astype(np.float32) - 0.5, CELL, size)
