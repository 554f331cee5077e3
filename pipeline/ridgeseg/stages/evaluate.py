"""The stage of `evaluate`: the input files are another tool's masks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ridgeseg.batch.stage import Bench
from ridgeseg.catalog.plan import Planned, TruthUsed
from ridgeseg.catalog.truth import black_is_foreground
from ridgeseg.evaluation.summary import NO_MASK
from ridgeseg.images.masks import two_levels
from ridgeseg.images.record import Pixels
from ridgeseg.runs.results import EXTERNAL, Result, Score, Segmentation
from ridgeseg.stages.finishing import Masked
from ridgeseg.stages.masking import Computed, MaskStage
from ridgeseg.stages.prints import Print


@dataclass(frozen=True)
class EvaluateStage(MaskStage):
    foreground: str | None

    def compute(self, item: Print, pixels: Pixels) -> Computed:
        mask = two_levels(pixels, black_is_foreground(item.path, self.foreground))
        return Computed(Masked(item.facts, Segmentation(method=EXTERNAL, seen_in_training=False), mask))

    def work(self, inputs: Sequence[Planned], earlier: Sequence[Result], bench: Bench) -> Iterator[Result]:
        if not inputs[0].lacks_mask:
            return super().work(inputs, earlier, bench)
        score = Score(TruthUsed.of(inputs[0].truths[0], None))
        return (replace(row, score=score) for row in self.failed(inputs, NO_MASK))
