"""What a method hands back, and the confidence that several methods share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ridgeseg.arrays import Field, Mask, Points


class ChainTrace(NamedTuple):
    """How a Markov chain went. A blank image starts none, and has zero iterations and nothing else."""

    iterations: int = 0
    acceptance_rate: float | None = None
    curves: Field | None = None  # (snapshots, points, 2), from the first curve to the best
    scores: Field | None = None  # the best log PL by each iteration

    @property
    def boundary(self) -> Points | None:
        return None if self.curves is None else self.curves[-1]


@dataclass(slots=True)
class Decision:
    """A method's answer for a 500 dpi image. Only the mask that is asked for gets drawn."""

    raw: Callable[[], Mask]
    postprocessed: Callable[[], Mask]
    confidence: float
    stages: Callable[[], dict[str, Field]]  # intermediate pictures, for `explain`
    uncertain_below: float = 0.9  # the confidence under which a mask deserves a look
    probability: Callable[[], Field] | None = None  # of fingerprint, 0 to 1, at the image's size
    candidates: Callable[[], list[Mask]] | None = None  # a latent's readable prints, the mask's own first
    chain: ChainTrace | None = None

    @property
    def uncertain(self) -> bool:
        """Whether the method doubts its mask enough to ask for a look."""
        return self.confidence < self.uncertain_below


def coherence(foreground: Field) -> float:
    """Confidence for hard decisions: their IoU with the majority of each cell's 5x5 neighbourhood."""
    votes = cv2.boxFilter(
        foreground.view(np.uint8), -1, (5, 5), normalize=False, borderType=cv2.BORDER_REPLICATE
    )
    majority = votes > 12  # a median filter gives the same in ten times as long
    union = np.count_nonzero(foreground | majority)
    return float(np.count_nonzero(foreground & majority) / union) if union else 1.0
