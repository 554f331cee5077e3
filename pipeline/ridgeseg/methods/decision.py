"""What a method hands back, and the confidence that several methods share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from ridgeseg.arrays import Field, Mask


@dataclass(slots=True)
class Decision:
    """A method's answer for a 500 dpi image. Only the mask that is asked for gets drawn."""

    raw: Callable[[], Mask]
    postprocessed: Callable[[], Mask]
    confidence: float
    stages: Callable[[], dict[str, Field]]  # intermediate pictures, for `explain`
    uncertain_below: float = 0.9  # the confidence under which a mask deserves a look
    columns: dict[str, Any] = field(default_factory=dict)  # extra result columns
    history: tuple[Field, Field] | None = None  # a chain's curves, and its score at every iteration


def coherence(foreground: Field) -> float:
    """Confidence for hard decisions: their IoU with the majority of each cell's 5x5 neighbourhood."""
    majority = cv2.medianBlur(foreground.view(np.uint8), 5) > 0
    union = np.count_nonzero(foreground | majority)
    return float(np.count_nonzero(foreground & majority) / union) if union else 1.0
