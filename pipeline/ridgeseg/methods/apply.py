"""Runs any method on one image: to 500 dpi, decide, post-process, back to the image's size."""

from importlib import import_module
from time import perf_counter
from typing import NamedTuple

from ridgeseg.arrays import Grey, Mask
from ridgeseg.images.record import Pixels
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.methods import METHODS
from ridgeseg.methods.decision import Decision
from ridgeseg.methods.model import Model
from ridgeseg.methods.parameters import ChainParameters


class Outcome(NamedTuple):
    mask: Mask  # at the image's own size
    decision: Decision
    working: Grey  # what the method saw
    decided_at: float  # perf_counter() before post-processing


def apply_method(
    pixels: Pixels,
    dpi: float,
    method: str,
    model: Model | None,
    parameters: ChainParameters | None = None,
    seed: int = 0,
    postprocess: bool = True,
) -> Outcome:
    decide = import_module(f"ridgeseg.methods.{METHODS[method].module}").decide
    native = model is not None and model.description.get("native_resolution", False)
    working = pixels.grey if native else to_working(pixels.grey, dpi)
    decision: Decision = decide(working, model) if model else decide(working, parameters, seed)
    decided_at = perf_counter()
    mask = resize_mask(decision.postprocessed() if postprocess else decision.raw(), pixels.grey.shape)
    return Outcome(mask if pixels.opaque is None else mask & pixels.opaque, decision, working, decided_at)
