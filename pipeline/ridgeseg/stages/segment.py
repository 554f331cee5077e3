"""The stage of `segment`: a method gives each print its mask."""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ridgeseg import models
from ridgeseg.analysis.claims import Claims, Resolution
from ridgeseg.analysis.one_image import Outcome, segment_pixels
from ridgeseg.analysis.segmenter import Segmenter
from ridgeseg.arrays import WORKING_DPI, as_grey
from ridgeseg.catalog.plan import Facts, Planned
from ridgeseg.columns import Polygon
from ridgeseg.errors import RidgesegError
from ridgeseg.images import png
from ridgeseg.images.record import Pixels
from ridgeseg.methods import METHODS, MethodChoice, find_method, reference_of
from ridgeseg.runs.results import Segmentation
from ridgeseg.stages.finishing import PROBABILITIES, Masked, stated_dpi
from ridgeseg.stages.mask_stage import Computed, MaskStage
from ridgeseg.stages.prints import Print

SCORING_EFFORT = 0.006
PICTURE_EFFORT = 0.02


@dataclass(frozen=True)
class PackedSegmenter:
    """A segmenter as plain data, from which each worker builds its own."""

    method: str | bytes  # a name, or a pickled function
    import_folder: str | None  # where the module of a user's method lies
    code_digest: str | None  # of that method, so that editing it redoes its masks
    model: tuple[str, bytes] | None  # carried along, so that workers need not see its file
    parameters: Any
    seed: int
    postprocess: bool

    @classmethod
    def of(cls, choice: MethodChoice, segmenter: Segmenter) -> "PackedSegmenter":
        method, folder, digest = (choice, None, None) if choice in METHODS else _pack_own(choice)
        model = (segmenter.model.name, segmenter.model.data) if segmenter.model else None
        return cls(method, folder, digest, model, segmenter.parameters, segmenter.seed, segmenter.postprocess)

    @cached_property
    def unpacked(self) -> Segmenter:
        if self.import_folder and self.import_folder not in sys.path:
            sys.path.append(self.import_folder)
        try:
            method = find_method(pickle.loads(self.method) if isinstance(self.method, bytes) else self.method)
        except (RidgesegError, ImportError) as error:
            raise RidgesegError(
                f"a worker cannot import your method, so install it there too: {error}"
            ) from error
        model = models.from_bytes(*self.model) if self.model else None
        return Segmenter(method, model, self.parameters, self.seed, self.postprocess)


def _pack_own(choice: MethodChoice) -> tuple[str | bytes, str | None, str]:
    """A user's method, the folder to import it from, and a digest of its code."""
    import cloudpickle  # unlike pickle, it carries a function from a notebook or a script's top level

    packed: str | bytes
    if isinstance(choice, str):
        find_method(choice)
        packed, module = choice, sys.modules.get(reference_of(choice).partition(":")[0])
    else:
        try:
            packed, module = cloudpickle.dumps(choice), inspect.getmodule(getattr(choice, "func", choice))
        except Exception as error:  # whatever it holds may raise anything
            raise RidgesegError(
                f"your method cannot be sent to worker processes ({error}); "
                "put it in a module, and give it as 'MODULE:FUNCTION'"
            ) from error
    folder, code = None, packed if isinstance(packed, bytes) else b""
    if module and module.__name__ != "__main__" and module.__file__:
        file = Path(module.__file__).absolute()
        folder = str(file.parents[module.__name__.count(".") + (file.stem == "__init__")])
        with suppress(OSError):  # it may be inside an archive
            code += file.read_bytes()
    return packed, folder, hashlib.sha256(code).hexdigest()


@dataclass(frozen=True)
class SegmentStage(MaskStage):
    """Computes each print's mask."""

    segmenter: PackedSegmenter
    method_effort: float

    @property
    def effort(self) -> float:
        scoring = SCORING_EFFORT if self.collection.truth_root else 0
        return self.method_effort + scoring + PICTURE_EFFORT * len(self.finishing.kinds)

    def prepare(self, first: Sequence[Planned]) -> None:
        super().prepare(first)
        segmenter = self.segmenter.unpacked
        if self.segmenter.code_digest is None:  # a user's function is called on their prints alone
            stripes = np.tile(np.arange(64, dtype=np.uint8) % 8 * 32, (64, 1))
            segment_pixels(Pixels(stripes), Claims(Resolution(WORKING_DPI, "option")), segmenter)

    def compute(self, item: Print, pixels: Pixels) -> Computed:
        segmenter = self.segmenter.unpacked
        outcome = segment_pixels(pixels, item.claims, segmenter)
        facts, probability = _settled(item.facts, outcome), None
        if PROBABILITIES in self.finishing.kinds:
            probability = png.encode_picture(as_grey(255 * outcome.probability()), stated_dpi(facts))
        segmentation = Segmentation(
            method=segmenter.method.name,
            model=outcome.model.name if outcome.model else None,
            seen_in_training=outcome.model is not None and facts.sha256 in outcome.model.trained_on,
            confidence=outcome.decision.confidence,
            uncertain=outcome.uncertain,
            candidates=[outline.tolist() for outline in outcome.other_candidates()]
            if outcome.latent
            else None,
        )
        if chain := outcome.decision.chain:
            segmentation = replace(
                segmentation,
                iterations=chain.iterations,
                acceptance_rate=chain.acceptance_rate,
                score=None if chain.scores is None else float(chain.scores[-1]),
                boundary=_boundary(outcome),
            )
        return Computed(
            Masked(facts, segmentation, outcome.mask, None, probability), outcome.postprocess_seconds
        )


def _settled(facts: Facts, outcome: Outcome) -> Facts:
    """With the resolution and kind that the picture decided, where it overruled the file."""
    if outcome.resolution != (facts.dpi, facts.dpi_source):
        facts = replace(facts, dpi=outcome.resolution.dpi, dpi_source=outcome.resolution.source)
    if outcome.latent != facts.latent and facts.latent_source != "option":
        facts = replace(facts, latent=outcome.latent, latent_source="picture")
    return facts


def _boundary(outcome: Outcome) -> Polygon | None:
    """A chain's best curve, in the image's own pixels."""
    curve = outcome.decision.chain.boundary if outcome.decision.chain else None
    if curve is None:
        return None
    scale = np.divide(outcome.mask.shape, outcome.working.shape)[::-1]
    return ((curve + 0.5) * scale - 0.5).tolist()
