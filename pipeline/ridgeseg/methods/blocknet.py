"""`blocknet`: learned features for each 8x8 block, and a small network over their context."""

import itertools

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask, Size
from ridgeseg.methods import outline
from ridgeseg.methods.decision import Decision, expected_overlap
from ridgeseg.methods.model import Model

CELL = 8
COARSEST = 32  # the network halves its grid down to cells of this many pixels
TILE, HALO = 3072, 384  # large images go in tiles, overlapped by more than the network can see
LEAST_CELLS = 40  # a lone speck of 50x50 pixels is not a print
STRAY_SHARE, WHOLE_PRINT_CELLS = 0.15, 150
RIVAL_SHARE = 0.5  # a latent is one patch: another is kept only if it is nearly as large
FLIPS = ((1, 1), (1, -1), (-1, 1), (-1, -1))


def padded_size(size: Size) -> Size:
    height, width = size
    return height + -height % COARSEST, width + -width % COARSEST


def network_input(image: Grey, filter_size: int) -> Field:
    """The image at half size, extended to whole cells and by the reach of the first filters."""
    (height, width), margin = image.shape, filter_size - 2
    rows, columns = padded_size((height, width))
    borders = margin, rows - height + margin, margin, columns - width + margin
    padded = cv2.copyMakeBorder(image, *borders, cv2.BORDER_REPLICATE)
    return cv2.resize(padded, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).astype(np.float32)


def _tile_logits(image: Grey, model: Model) -> Field:
    half = network_input(image, model.description["shape"]["filter_size"])
    flips = FLIPS[: model.description.get("views", 1)]
    total: Field = np.zeros((), np.float32)
    for down, across in flips:
        view = np.ascontiguousarray(half[None, None, ::down, ::across])
        total = total + model.session.run(None, {"half": view})[0][0, 0, ::down, ::across]
    return total[: -(-image.shape[0] // CELL), : -(-image.shape[1] // CELL)] / len(flips)


def block_logits(image: Grey, model: Model, tile: int = TILE) -> Field:
    """One logit per 8x8 block, positive for fingerprint."""
    height, width = image.shape
    if height <= tile and width <= tile:
        return _tile_logits(image, model)
    logits = np.empty((-(-height // CELL), -(-width // CELL)), np.float32)
    for top, left in itertools.product(range(0, height, tile), range(0, width, tile)):
        above, before = min(top, HALO), min(left, HALO)
        part = _tile_logits(image[top - above : top + tile + HALO, left - before : left + tile + HALO], model)
        target = logits[top // CELL : (top + tile) // CELL, left // CELL : (left + tile) // CELL]
        target[:] = part[above // CELL :, before // CELL :][: target.shape[0], : target.shape[1]]
    return logits


def decide(image: Grey, model: Model) -> Decision:
    logits = block_logits(image, model)
    probability = 0.5 + 0.5 * np.tanh(logits / 2)
    return Decision(
        raw=lambda: outline.enlarge(logits, CELL, image.shape),
        postprocessed=lambda: _cleaned(logits, image.shape, model.description.get("one_patch", False)),
        confidence=expected_overlap(probability),
        stages=lambda: {"logit": logits, "probability": probability},
    )


def _cleaned(logits: Field, size: Size, one_patch: bool) -> Mask:
    """Holes filled and specks dropped."""
    cells, least = (logits > 0).view(np.uint8), min(LEAST_CELLS, logits.size / 4)
    if one_patch:
        kept = outline.main_pieces(cells, RIVAL_SHARE, least=least)
    else:
        kept = outline.main_pieces(cells, STRAY_SHARE, WHOLE_PRINT_CELLS, least)
    return outline.enlarge(outline.overrule(logits, kept, 2), CELL, size)
