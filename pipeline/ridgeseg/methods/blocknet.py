"""`blocknet`: learned features for each 8x8 block, and a small network over their context."""

import itertools
from typing import NamedTuple

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask, Size
from ridgeseg.methods import confidence, lifts, outline
from ridgeseg.methods.decision import Decision
from ridgeseg.methods.network_model import CELL as CELL
from ridgeseg.methods.network_model import NetworkModel
from ridgeseg.methods.protocol import Method, Setup

TILE, HALO = 3072, 384  # large images go in tiles, overlapped by more than the network can see
LEAST_CELLS = 40  # a lone speck of 50x50 pixels is not a print
STRAY_SHARE, WHOLE_PRINT_CELLS = 0.15, 150


class Calibration(NamedTuple):
    """How a kind of network's logits are read."""

    temperature: float  # divides the logits, which training makes surer than real prints bear out
    uncertain_below: float  # the confidence under which a mask is poor for its kind of print


GENERAL = Calibration(temperature=1.1, uncertain_below=0.94)
LATENT = Calibration(temperature=1, uncertain_below=0.55)


def output_logits(image: Grey, model: NetworkModel, tile: int = TILE, views: int | None = None) -> Field:
    """`NetworkModel.logits` for an image of any size, worked out in tiles of `tile` pixels."""
    height, width = image.shape
    if height <= tile and width <= tile:
        return model.logits(image, views)
    outputs = model.description["shape"].get("outputs", 1)
    logits = np.empty((outputs, -(-height // CELL), -(-width // CELL)), np.float32)
    for top, left in itertools.product(range(0, height, tile), range(0, width, tile)):
        above, before = min(top, HALO), min(left, HALO)
        part = model.logits(image[top - above : top + tile + HALO, left - before : left + tile + HALO], views)
        target = logits[:, top // CELL : (top + tile) // CELL, left // CELL : (left + tile) // CELL]
        target[:] = part[:, above // CELL :, before // CELL :][:, : target.shape[1], : target.shape[2]]
    return logits


def block_logits(image: Grey, model: NetworkModel, tile: int = TILE, views: int | None = None) -> Field:
    """One logit per 8x8 block, positive for readable ridges: on a lift, those of any print."""
    return output_logits(image, model, tile, views)[-1]


def decide(image: Grey, setup: Setup[NetworkModel, None]) -> Decision:
    outputs, size = output_logits(image, setup.model), image.shape
    logits, latent = outputs[0], setup.model.description.get("one_patch", False)
    if latent:
        scores = lifts.print_scores(logits)
        kept = lifts.meant_print(scores)
    else:
        scores = logits
        least = min(LEAST_CELLS, logits.size / 4)
        kept = outline.main_pieces((logits > 0).view(np.uint8), STRAY_SHARE, WHOLE_PRINT_CELLS, least)
    calibration = LATENT if latent else GENERAL

    def chances(values: Field) -> Field:
        return confidence.probability(values / np.float32(calibration.temperature))

    def candidates() -> list[Mask]:
        readable = cv2.GaussianBlur(outputs[-1], (0, 0), 1)
        others = [_drawn(readable, cells, size) for cells in lifts.other_prints(readable, kept)]
        return [_drawn(scores, kept, size), *others] if kept.any() else others

    return Decision(
        raw=lambda: outline.enlarge(logits, CELL, size),
        postprocessed=lambda: _drawn(scores, kept, size),
        confidence=(
            confidence.expected_iou(chances(logits), kept) if kept.any() else confidence.of_empty_mask(image)
        ),
        uncertain_below=calibration.uncertain_below,
        stages=lambda: {"logit": logits, "probability": chances(logits)},
        probability=lambda: chances(cv2.resize(logits, None, fx=CELL, fy=CELL)[: size[0], : size[1]]),
        candidates=candidates if latent else None,
    )


def _drawn(scores: Field, cells: Mask, size: Size) -> Mask:
    """The mask of some cells, with its outline placed finely by their scores."""
    return outline.enlarge(outline.overrule(scores, cells, 2), CELL, size)


METHOD = Method("blocknet", decide, 0.011, NetworkModel, trainer="ridgeseg.training.network_trainer:TRAINER")
