"""Runs a recipe on one image: to 500 dpi, decide, post-process, back to the image's size."""

from time import perf_counter
from typing import NamedTuple

from ridgeseg import models
from ridgeseg.analysis.recipe import Claims, Recipe, Resolution
from ridgeseg.arrays import Grey, Mask
from ridgeseg.images.record import Pixels
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.methods.decision import Decision
from ridgeseg.methods.model import Model
from ridgeseg.methods.protocol import Setup


class Outcome(NamedTuple):
    """A print's mask, and how it came about."""

    mask: Mask  # at the image's own size
    decision: Decision
    working: Grey  # what the method saw
    resolution: Resolution  # the one that was used
    model: Model | None
    latent: bool  # whether it was treated as one
    postprocess_seconds: float


def settle_resolution(pixels: Pixels, claims: Claims) -> Resolution:
    """The resolution at which `segment_pixels` takes this print."""
    return claims.resolution


def segment_pixels(pixels: Pixels, claims: Claims, recipe: Recipe) -> Outcome:
    """Segment one print."""
    latent = bool(claims.latent)
    model = recipe.model or models.default_for(recipe.method.name, claims.database, latent)
    native = model is not None and model.description.get("native_resolution", False)
    working = pixels.grey if native else to_working(pixels.grey, claims.resolution.dpi)
    decision = recipe.method.decide(working, Setup(model, recipe.parameters, recipe.seed))
    decided = perf_counter()
    mask = resize_mask(decision.postprocessed() if recipe.postprocess else decision.raw(), pixels.grey.shape)
    if pixels.opaque is not None:
        mask = mask & pixels.opaque
    return Outcome(mask, decision, working, claims.resolution, model, latent, perf_counter() - decided)
