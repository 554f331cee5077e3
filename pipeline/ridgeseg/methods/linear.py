"""`linear`: Chen, Tian, Cheng and Yang 2004, a linear classifier over three block features."""

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask, Size, as_mask
from ridgeseg.blocks import BLOCK
from ridgeseg.methods import outline
from ridgeseg.methods.block_features import FEATURES, block_features
from ridgeseg.methods.classifier_model import Classifier
from ridgeseg.methods.decision import Decision, coherence
from ridgeseg.methods.protocol import Method, Setup

STRAY_SHARE = 0.25  # smaller pieces than this share of the largest are not prints
OUTLINE_CELLS = 3  # the outline is placed to a third of a block


def decide(image: Grey, setup: Setup[Classifier, None]) -> Decision:
    features = block_features(image, setup.model.description.get("dense_clusters", False))
    values = setup.model.weigh(features)  # equation 6
    foreground = values > 0  # equation 7
    height, width = image.shape
    return Decision(
        raw=lambda: as_mask(foreground).repeat(BLOCK, 0).repeat(BLOCK, 1)[:height, :width],
        postprocessed=lambda: _outlined(values, _cleaned(foreground), (height, width)),
        confidence=coherence(foreground),
        stages=lambda: {
            **dict(zip(FEATURES, features, strict=True)),
            "classifier value": values.clip(-2, 2),
            "opened and closed": _cleaned(foreground),
        },
    )


METHOD = Method("linear", decide, 0.006, Classifier, trainer="ridgeseg.training.classifier_trainer:LINEAR")


def _cleaned(foreground: Field) -> Mask:
    return outline.main_pieces(outline.open_then_close(foreground.view(np.uint8)), STRAY_SHARE)


def _outlined(values: Field, blocks: Mask, size: Size) -> Mask:
    """The paper's straight lines between corners, taken as each piece's convex hull."""
    values = outline.overrule(values.clip(-1, 1), blocks, 0.1)
    fine = (cv2.resize(values, None, fx=OUTLINE_CELLS, fy=OUTLINE_CELLS) > 0).view(np.uint8)
    hulls = (cv2.convexHull(piece) for piece in outline.outlines(fine))
    return outline.fill([outline.to_pixels(h, BLOCK / OUTLINE_CELLS, fine.shape, size) for h in hulls], size)
