"""Chooses the print that a latent lift was made for, and ranks the other readable prints on it."""

import cv2
import numpy as np

from ridgeseg.arrays import Field, Mask
from ridgeseg.methods import outline

CLEAR_BAR, LOWEST_BAR = -0.4, -1.2  # logits at which a clear print's outline is drawn, and a faint one's
BELOW_PEAK = 3
LEAST_CELLS = 40
LEAST_RIVAL_CELLS = 120  # about half a centimetre across
NECK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))  # prints joined by less than this are two


def print_scores(logits: Field) -> Field:
    """Smoothed logits, moved so that the print is where they are positive.

    A lift nearly always holds a print, so the fainter its best patch, the lower the bar.
    """
    smooth = cv2.GaussianBlur(logits, (0, 0), 1)
    return smooth - np.float32(np.clip(smooth.max() - BELOW_PEAK, LOWEST_BAR, CLEAR_BAR))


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
