"""`blocknet`: learned features for each 8x8 block, and a small network over their context."""

import itertools

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask, Size
from ridgeseg.methods import confidence, lifts, outline
from ridgeseg.methods.decision import Decision
from ridgeseg.methods.network_model import CELL, COARSEST, NetworkModel
from ridgeseg.methods.protocol import Method, Setup

TILE, HALO = 3072, 384  # large images go in tiles, overlapped by more than the network can see
BLANK_KEPT, BLANK_LOGIT = 32, -12.0  # pixels of a flat margin that the network sees, and its answer beyond
LEAST_CELLS = 40  # a lone speck of 50x50 pixels is not a print
LEAST_BREADTH = np.ones((5, 5), np.uint8)  # nor is a line of type, nowhere 40 pixels thick
STRAY_SHARE, WHOLE_PRINT_CELLS = 0.15, 150
# The confidence under which a mask is poor for its kind. A slap's faint lower joints lower its
# confidence without harming it, and two people's masks of one latent can differ by more than a third.
UNCERTAIN_PRINT, UNCERTAIN_SLAP, UNCERTAIN_LATENT = 0.9, 0.8, 0.55
SLAP_PIECES = 3


def output_logits(image: Grey, model: NetworkModel, tile: int = TILE, views: int | None = None) -> Field:
    """`NetworkModel.logits` for an image of any size, worked out in tiles of `tile` pixels."""
    shape = model.description["shape"]
    rows, columns = _whole(image) if shape.get("position") else _without_blank_margins(image)
    marked = image[rows, columns]
    if marked.shape == image.shape and max(image.shape) <= tile:
        return model.logits(image, views)
    cells = (-(-side // CELL) for side in image.shape)
    logits = np.full((shape.get("outputs", 1), *cells), BLANK_LOGIT, np.float32)
    for top, left in itertools.product(*(range(0, side, tile) for side in marked.shape)):
        above, before = min(top, HALO), min(left, HALO)
        part = model.logits(
            marked[top - above : top + tile + HALO, left - before : left + tile + HALO], views
        )
        part = part[:, above // CELL :, before // CELL :][:, : tile // CELL, : tile // CELL]
        row, column = (rows.start + top) // CELL, (columns.start + left) // CELL
        logits[:, row : row + part.shape[1], column : column + part.shape[2]] = part
    return logits


def _whole(image: Grey) -> tuple[slice, slice]:
    return slice(0, image.shape[0]), slice(0, image.shape[1])


def _without_blank_margins(image: Grey) -> tuple[slice, slice]:
    """Many live scanners leave the space round a finger perfectly flat, and it is not worth the time."""
    paper = image.item(0)
    if image.item(-1) != paper:
        return _whole(image)
    x, y, width, height = cv2.boundingRect((image != paper).view(np.uint8))

    def span(start: int, length: int) -> slice:  # in whole cells, so that each keeps its pixels
        end = start + length + BLANK_KEPT
        return slice(max(0, start - BLANK_KEPT) // COARSEST * COARSEST, end + -end % COARSEST)

    return span(y, height), span(x, width)


def block_logits(image: Grey, model: NetworkModel, tile: int = TILE, views: int | None = None) -> Field:
    """One logit per 8x8 block, positive for readable ridges: on a lift, those of any print."""
    return output_logits(image, model, tile, views)[-1]


def decide(image: Grey, setup: Setup[NetworkModel, None]) -> Decision:
    outputs, size = output_logits(image, setup.model), image.shape
    logits, latent = outputs[0], setup.model.description.get("one_patch", False)
    if latent:
        scores = lifts.print_scores(logits)
        kept = lifts.meant_print(scores)
        evidence = (logits + scores) / 2  # by the logits alone, every print that was trimmed would seem wrong
    else:
        scores, evidence, kept = logits, logits, _prints(logits)

    def candidates() -> list[Mask]:
        readable = cv2.GaussianBlur(outputs[-1], (0, 0), 1)
        others = [_drawn(readable, cells, size) for cells in lifts.other_prints(readable, kept)]
        return [_drawn(scores, kept, size), *others] if kept.any() else others

    return Decision(
        raw=lambda: outline.enlarge(logits, CELL, size),
        postprocessed=lambda: _drawn(scores, kept, size),
        confidence=(
            confidence.expected_iou(evidence, kept) if kept.any() else confidence.of_empty_mask(image)
        ),
        uncertain_below=UNCERTAIN_LATENT if latent else _uncertain_below(kept),
        stages=lambda: {"logit": logits, "probability": confidence.probability(logits)},
        probability=lambda: confidence.probability(outline.enlarged(logits, CELL, size)),
        candidates=candidates if latent else None,
    )


def _prints(logits: Field) -> Mask:
    """The cells of every print (0 or 1), with holes filled, and without specks or thin strips."""
    least = min(LEAST_CELLS, logits.size / 4)
    cells = outline.main_pieces((logits > 0).view(np.uint8), STRAY_SHARE, WHOLE_PRINT_CELLS, least)
    for core in outline.outlines(cv2.erode(cells, LEAST_BREADTH)):
        cv2.floodFill(cells, None, core[0, 0].tolist(), 2, flags=8)
    return (cells == 2).view(np.uint8)


def _uncertain_below(kept: Mask) -> float:
    pieces = sum(outline.area(piece) >= WHOLE_PRINT_CELLS for piece in outline.outlines(kept))
    return UNCERTAIN_SLAP if pieces >= SLAP_PIECES else UNCERTAIN_PRINT


def _drawn(scores: Field, cells: Mask, size: Size) -> Mask:
    """The mask of some cells, with its outline placed finely by their scores."""
    return outline.enlarge(outline.overrule(scores, cells, 2), CELL, size)


METHOD = Method("blocknet", decide, 0.011, NetworkModel, trainer="ridgeseg.training.network_trainer:TRAINER")
