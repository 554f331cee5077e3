"""Makes a method of a user's plain function, which returns a mask or a probability map."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ridgeseg.arrays import Field, Grey, Size, as_mask
from ridgeseg.errors import BadImage, RidgesegError
from ridgeseg.methods.decision import Decision, coherence
from ridgeseg.methods.protocol import Method, Setup

CONFIDENCE_STEP = 12  # pixels between the decisions that `coherence` compares


def method_from(found: Any, name: str | None = None) -> Method:
    """`found` itself if it is a `Method`, otherwise a method that calls it."""
    if isinstance(found, Method):
        return found
    if not callable(found):
        raise RidgesegError(f"the method {name or found!r} is not a function")
    function = found.func if isinstance(found, partial) else found
    own_name = f"{function.__module__}:{getattr(function, '__qualname__', type(function).__name__)}"
    return Method(name or own_name, partial(_decide, found))


def _decide(function: Callable[[Grey], ArrayLike], image: Grey, _: Setup[None, None]) -> Decision:
    # A copy, so that a function that draws on its input cannot change the run's pictures.
    probability = _as_probability(function(image.copy()), image.shape)
    mask = as_mask(probability > 0.5)
    return Decision(
        raw=lambda: mask,
        postprocessed=lambda: mask,
        confidence=coherence(mask[::CONFIDENCE_STEP, ::CONFIDENCE_STEP] > 0),
        stages=lambda: {"returned": probability},
        probability=lambda: probability,
    )


def _as_probability(returned: ArrayLike, size: Size) -> Field:
    """From a mask of bool, 0/1 or 0/255, or probabilities from 0 to 1 or, as uint8, to 255."""
    values = np.asarray(returned)
    if values.dtype.kind not in "buif":
        raise BadImage(f"the method returned {type(returned).__name__}, not a mask or a probability map")
    if values.squeeze().shape != np.empty(size, bool).squeeze().shape:
        raise BadImage(f"the method returned shape {values.shape} for an image of shape {size}")
    probability = values.reshape(size).astype(np.float32)
    low, high = probability.min(), probability.max()
    if 0 <= low <= high <= 1:
        return probability
    in_eight_bits = values.dtype.kind != "f" or not cv2.countNonZero(probability % 255)
    if low >= 0 and 127 < high <= 255 and in_eight_bits:
        return probability / 255
    raise BadImage(
        f"the method returned values from {low:g} to {high:g}; return a mask, or probabilities from 0 to 1"
    )
