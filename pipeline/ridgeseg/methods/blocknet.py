"""`blocknet`: learned features for each 8x8 block, and a small network over their context."""

import itertools

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask, Size
from ridgeseg.methods import outline
from ridgeseg.methods.decision import Decision
from ridgeseg.methods.network_model import NetworkModel
from ridgeseg.methods.protocol import Method, Setup

CELL = 8
COARSEST = 32  # the network halves its grid down to cells of this many pixels
TILE, HALO = 3072, 384  # large images go in tiles, overlapped by more than the network can see
LEAST_CELLS = 40  # a lone speck of 50x50 pixels is not a print
STRAY_SHARE, WHOLE_PRINT_CELLS = 0.15, 150
RIVAL_SHARE = 0.5  # a latent is one patch: another is kept only if it is nearly as large
UNCERTAIN_BELOW = 0.98
PAGE_PER_PRINT, LEAST_PAGE_CELLS = 4, 1500
CLEAR_PATCH_LOGIT, PATCH_ALLOWANCE = 3, (0.4, 1.2)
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


def _tile_logits(image: Grey, model: NetworkModel) -> Field:
    half = network_input(image, model.description["shape"]["filter_size"])
    flips = FLIPS[: model.description.get("views", 1)]
    total: Field = np.zeros((), np.float32)
    for down, across in flips:
        view = np.ascontiguousarray(half[None, None, ::down, ::across])
        total = total + model.session.run(None, {"half": view})[0][0, 0, ::down, ::across]
    return total[: -(-image.shape[0] // CELL), : -(-image.shape[1] // CELL)] / len(flips)


def block_logits(image: Grey, model: NetworkModel, tile: int = TILE) -> Field:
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


def decide(image: Grey, setup: Setup[NetworkModel, None]) -> Decision:
    model = setup.model
    logits = block_logits(image, model)
    return Decision(
        raw=lambda: outline.enlarge(logits, CELL, image.shape),
        postprocessed=lambda: _cleaned(logits, image.shape, model.description.get("one_patch", False)),
        confidence=_expected_accuracy(logits),
        uncertain_below=UNCERTAIN_BELOW,
        stages=lambda: {"logit": logits, "probability": _probability(logits)},
        probability=lambda: _probability(cv2.resize(logits, None, fx=CELL, fy=CELL))[
            : len(image), : image.shape[1]
        ],
    )


METHOD = Method("blocknet", decide, 0.011, NetworkModel, trainer="ridgeseg.training.network_trainer:TRAINER")


def _probability(logits: Field) -> Field:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _expected_accuracy(logits: Field) -> float:
    """The share of cells that the network expects to have right; a large page does not dilute it."""
    page = max(LEAST_PAGE_CELLS, PAGE_PER_PRINT * int(np.count_nonzero(logits > 0)))
    return max(0.0, 1 - float(_probability(-np.abs(logits)).sum()) / min(logits.size, page))


def _generous(logits: Field) -> Field:
    """A latent image nearly always holds a print, so the fainter its best patch, the lower the bar."""
    smooth = cv2.GaussianBlur(logits, (0, 0), 1)
    return smooth + np.float32(np.clip(CLEAR_PATCH_LOGIT - smooth.max(), *PATCH_ALLOWANCE))


def _cleaned(logits: Field, size: Size, one_patch: bool) -> Mask:
    """Holes filled and specks dropped."""
    if one_patch:
        logits = _generous(logits)
    cells, least = (logits > 0).view(np.uint8), min(LEAST_CELLS, logits.size / 4)
    if one_patch:
        kept = outline.main_pieces(cells, RIVAL_SHARE, least=least)
    else:
        kept = outline.main_pieces(cells, STRAY_SHARE, WHOLE_PRINT_CELLS, least)
    return outline.enlarge(outline.overrule(logits, kept, 2), CELL, size)
