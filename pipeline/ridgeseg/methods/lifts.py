"""Chooses the print that a latent lift was made for, and ranks the other readable prints on it."""

import cv2
import numpy as np

from ridgeseg.arrays import Field, Mask
from ridgeseg.methods import outline

LEAST_PEAK = 2.5  # smudges reach about 2, so a weaker patch is not stretched to the size of a print
SMUDGE_BAR = 1.0  # and only its clearer part is kept
CORE_SHARE = 0.6  # the core's logits are over this share of the peak
COST_PER_CELL = 0.15  # logits, for each cell of distance from the core
USUAL_CELLS, USUAL_BAR = 950, -1.0  # a marked print covers about a quarter of a square inch
BAR_PER_LOG_AREA, BAR_RANGE = 4, (-3, 3)
LEAST_CELLS = 40
LEAST_RIVAL_CELLS = 120  # about half a centimetre across
NECK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))  # prints joined by less than this are two


def print_scores(logits: Field) -> Field:
    """Smoothed logits, moved so that the print is where they are positive.

    Two things that examiners do are added to the network's evidence. They outline one compact patch round
    the clearest ridges, so a doubtful arm towards a neighbour is cut. And they stretch a small print into
    its faint margin while they trim a large one, so the bar rises with the area that passes it.
    """
    smooth = cv2.GaussianBlur(logits, (0, 0), 1.5)
    if (peak := float(smooth.max())) < LEAST_PEAK:
        return smooth - np.float32(SMUDGE_BAR)
    core = _ranked((smooth > CORE_SHARE * peak).view(np.uint8), smooth, least=0)[0]
    scores = smooth - COST_PER_CELL * cv2.distanceTransform(1 - core, cv2.DIST_L2, 3)
    falling = np.sort(scores, axis=None)[::-1]
    bars = USUAL_BAR + BAR_PER_LOG_AREA * np.log(np.arange(1, scores.size + 1) / USUAL_CELLS)
    passing = np.count_nonzero(falling > bars)
    return scores - np.float32(np.clip(bars[max(passing - 1, 0)], *BAR_RANGE))


def _ranked(cells: Mask, scores: Field, least: float) -> list[Mask]:
    """Each piece of at least `least` cells, filled. The most evidence, size times clarity, comes first."""
    pieces = [
        cv2.drawContours(np.zeros(cells.shape, np.uint8), [piece], -1, 1, cv2.FILLED)
        for piece in outline.outlines(cells)
        if outline.area(piece) >= least
    ]
    return sorted(pieces, key=lambda piece: -scores[piece > 0].sum())


def meant_print(scores: Field) -> Mask:
    """The cells of the one best print by `print_scores`: uint8 of 0 and 1, all 0 if there is none."""
    pieces = _ranked((scores > 0).view(np.uint8), scores, min(LEAST_CELLS, scores.size / 4))
    return pieces[0] if pieces else np.zeros(scores.shape, np.uint8)


def other_prints(scores: Field, meant: Mask) -> list[Mask]:
    """The cells of each readable print beside the `meant` one, best first."""
    rest = ((scores > 0) & (cv2.dilate(meant, outline.SQUARE) == 0)).view(np.uint8)
    return _ranked(cv2.morphologyEx(rest, cv2.MORPH_OPEN, NECK), scores, LEAST_RIVAL_CELLS)
