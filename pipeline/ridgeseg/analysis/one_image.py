"""Segments one image: settle its resolution, go to 500 dpi, choose a model, decide, and come back."""

from functools import lru_cache
from time import perf_counter
from typing import NamedTuple

import cv2
import numpy as np

from ridgeseg import models
from ridgeseg.analysis.claims import Claims, Resolution
from ridgeseg.analysis.kind import looks_latent
from ridgeseg.analysis.ridge_search import shows_ridges
from ridgeseg.analysis.segmenter import Segmenter
from ridgeseg.analysis.settling import settle_resolution
from ridgeseg.arrays import Field, Grey, Mask, Points
from ridgeseg.images.record import Pixels
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.methods.decision import Decision
from ridgeseg.methods.model import Model
from ridgeseg.methods.outline import outlines
from ridgeseg.methods.protocol import Setup

_default_model = lru_cache(models.default_for)  # asked for every print, where microseconds count


class Outcome(NamedTuple):
    """A print's mask, and how it came about."""

    mask: Mask  # at the image's own size
    decision: Decision
    working: Grey  # what the method saw
    resolution: Resolution  # the one that was used
    model: Model | None
    latent: bool  # whether it was treated as one
    postprocess_seconds: float

    @property
    def uncertain(self) -> bool:
        """Whether the method doubts its mask enough to ask for a look."""
        return self.decision.uncertain

    def probability(self) -> Field:
        """Of fingerprint, as float32 at the image's size. A method without one gives its mask as 0 and 1."""
        if self.decision.probability is None:
            return (self.mask > 0).astype(np.float32)
        return cv2.resize(self.decision.probability(), self.mask.shape[::-1]).clip(0, 1)

    def other_candidates(self) -> list[Points]:
        """Outlines, in the image's pixels, of a latent's readable prints other than the mask's own."""
        others = self.decision.candidates()[1:] if self.decision.candidates else []
        pieces = (outlines(resize_mask(other, self.mask.shape)) for other in others)
        return [max(found, key=cv2.contourArea).reshape(-1, 2) for found in pieces if found]


class _Attempt(NamedTuple):
    """One model's answer, at the size that the method saw."""

    model: Model | None
    decision: Decision
    mask: Mask
    postprocess_seconds: float


def segment_pixels(pixels: Pixels, claims: Claims, segmenter: Segmenter) -> Outcome:
    """Segment one print.

    Args:
        pixels: The print, at any resolution.
        claims: What its file, name or manifest row says. Only what the user gave is beyond doubt.
        segmenter: The method, and the model if the user chose one.

    Raises:
        BadImage: The print would be over the size limit at 500 dpi, or a user's method answered wrongly.
    """
    resolution = settle_resolution(pixels, claims)
    method, latent = segmenter.method.name, bool(claims.latent)
    kind_is_open = (
        not segmenter.model and not claims.latent_is_given and models.LATENT in models.shipped(method)
    )
    model = segmenter.model or _default_model(method, claims.database, latent and not kind_is_open)
    native = model is not None and model.description.get("native_resolution", False)
    working = pixels.grey if native else to_working(pixels.grey, resolution.dpi)

    attempt = _attempt(working, model, segmenter)
    if kind_is_open:
        as_latent = _attempt_as_latent(working, attempt, segmenter, hinted=latent)
        attempt, latent = as_latent or attempt, as_latent is not None
    elif segmenter.model and segmenter.model.description.get("one_patch", False):
        latent = True

    mask = resize_mask(attempt.mask, pixels.grey.shape)
    if pixels.opaque is not None:
        mask = mask & pixels.opaque
    return Outcome(
        mask, attempt.decision, working, resolution, attempt.model, latent, attempt.postprocess_seconds
    )


def _attempt(working: Grey, model: Model | None, segmenter: Segmenter) -> _Attempt:
    decision = segmenter.method.decide(working, Setup(model, segmenter.parameters, segmenter.seed))
    decided = perf_counter()
    mask = decision.postprocessed() if segmenter.postprocess else decision.raw()
    return _Attempt(model, decision, mask, perf_counter() - decided)


def _attempt_as_latent(
    working: Grey, general: _Attempt, segmenter: Segmenter, hinted: bool
) -> _Attempt | None:
    """The latent model's answer, or None if the picture is not a latent's."""

    def cleaned(attempt: _Attempt) -> Mask:  # so that turning post-processing off does not change the kind
        return attempt.mask if segmenter.postprocess else attempt.decision.postprocessed()

    if not looks_latent(working, cleaned(general), hinted, general.decision.uncertain):
        return None
    attempt = _attempt(working, _default_model(segmenter.method.name, None, True), segmenter)
    # That model expects a print, so on a page without one it may mark the best smudge.
    return attempt if hinted or shows_ridges(working, cleaned(attempt)) else None
