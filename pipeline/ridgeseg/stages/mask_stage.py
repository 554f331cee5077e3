"""What `segment` and `evaluate` share: each print is read, given a mask, scored and written."""

import time
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from ridgeseg.arrays import Grey
from ridgeseg.batch.ledger import Ledger
from ridgeseg.batch.outbox import Outbox, State
from ridgeseg.batch.rows import OK, digest_of_file
from ridgeseg.batch.stage import PrintKey, Totals
from ridgeseg.catalog.layout import MANIFEST, MASKS, RESULTS
from ridgeseg.catalog.plan import Planned
from ridgeseg.columns import digest_of
from ridgeseg.evaluation.summary import Summary
from ridgeseg.images import png
from ridgeseg.images.record import Pixels
from ridgeseg.runs.manifest_file import Places, write_manifest_file
from ridgeseg.runs.prune import forget_prints
from ridgeseg.runs.results import LEDGER, Result, Times
from ridgeseg.stages.collection import CollectionStage, summary_of
from ridgeseg.stages.finishing import (
    PROBABILITIES,
    Finishing,
    Masked,
    shape_of,
    stated_dpi,
    stored_mask,
    with_correction,
)
from ridgeseg.stages.prints import Print, mask_target
from ridgeseg.storage import Folder
from ridgeseg.storage.ahead import File
from ridgeseg.storage.hold import Hold


class Computed(NamedTuple):
    """A new mask, which has no file yet."""

    masked: Masked
    postprocess_seconds: float = 0


class Stopwatch:
    """Splits the time since `started` into laps."""

    def __init__(self, started: float) -> None:
        self._started = self._last = started

    def lap(self) -> float:
        before, self._last = self._last, time.perf_counter()
        return self._last - before

    @property
    def total(self) -> float:
        return self._last - self._started


@dataclass(frozen=True)
class MaskStage(CollectionStage):
    """A stage that ends with a mask for each print. Subclasses say where it comes from."""

    finishing: Finishing
    method_key: int  # a digest of everything besides the print that decides a mask

    @abstractmethod
    def compute(self, item: Print, pixels: Pixels) -> Computed: ...

    def backdrop(self, item: Print) -> Grey:
        """What pictures are drawn on."""
        return item.pixels.grey

    @property
    def ledger(self) -> Ledger[Result]:
        return LEDGER

    @cached_property
    def key(self) -> int:
        return digest_of(self.method_key, self.finishing.kinds)

    def needs(self, inputs: Sequence[Planned], out: Folder) -> list[File]:
        read, stem = super().needs(inputs, out), inputs[0].output_stem(None, prints=1)
        written = [File(out, f"{kind}/{stem}.png") for kind in (MASKS, *self.finishing.kinds)]
        return read + written if read else []

    def work_on(self, item: Print, before: Result | None, outbox: Outbox, started: float) -> Result:
        clock = Stopwatch(started)
        name, key = self._mask_name(item, before, outbox), self._mask_key(item)
        masked = self._kept(item, before, name, key, outbox) if before else None
        times = before.times if before and masked else None

        if masked is None:
            pixels = item.pixels
            reading = clock.lap()
            masked, postprocessing = self.compute(item, pixels)
            segmenting = clock.lap() - postprocessing
            masked = self._written(masked, item, name, key, outbox)
            writing = clock.lap()

        shape = shape_of(masked, before)
        score, truth = self.finishing.score(
            masked, item.truths, before, mask_target(masked.facts, item.record)
        )
        evaluating = clock.lap()
        pictures = self.finishing.draw(masked, partial(self.backdrop, item), truth, outbox)
        times = times or Times(
            reading, segmenting, postprocessing, evaluating, writing + clock.lap(), clock.total
        )
        return Result(
            item.path,
            item.record.number,
            facts=masked.facts,
            segmentation=masked.segmentation,
            shape=shape,
            score=score,
            pictures=pictures,
            times=times,
        )

    def _mask_key(self, item: Print) -> int:
        return digest_of(self.method_key, item.facts.sha256, item.facts.raw, item.record.number, item.claims)

    def _mask_name(self, item: Print, before: Result | None, outbox: Outbox) -> str:
        """The planned name, unless moving there would leave a correction behind or take another's."""
        planned, earlier = f"{MASKS}/{item.output_stem}.png", before and before.segmentation.mask_path
        if (
            earlier
            and earlier != planned
            and State.THEIRS in (outbox.look(earlier).state, outbox.look(planned).state)
        ):
            return earlier
        return planned

    def _kept(self, item: Print, before: Result, name: str, key: int, outbox: Outbox) -> Masked | None:
        """The mask that the run already holds, if it would come out the same."""
        segmentation, found, probability = before.segmentation, outbox.look(name), None
        if (segmentation.mask_key, segmentation.mask_path) != (key, name) or found.state in (
            State.ABSENT,
            State.SPOILED,
        ):
            return None
        if PROBABILITIES in self.finishing.kinds:
            stored = outbox.look(PROBABILITIES + name.removeprefix(MASKS))
            if stored.state is not State.OURS or not before.pictures.probability_path:
                return None
            probability = stored.data
        facts = replace(
            item.facts,
            dpi=before.facts.dpi,
            dpi_source=before.facts.dpi_source,
            latent=before.facts.latent,
            latent_source=before.facts.latent_source,
        )
        mask = stored_mask(found.data, name, mask_target(facts, item.record))
        edit_digest = digest_of_file(found.data) if found.state is State.THEIRS else None
        return Masked(facts, segmentation, mask, edit_digest, probability)

    def _written(self, masked: Masked, item: Print, name: str, key: int, outbox: Outbox) -> Masked:
        """Write a new mask, or give way to the correction that lies in its place."""
        data, found = png.encode_mask(masked.mask, stated_dpi(masked.facts)), outbox.look(name)
        segmentation = replace(
            masked.segmentation, mask_path=name, mask_digest=digest_of_file(data), mask_key=key
        )
        masked = masked._replace(segmentation=segmentation)
        if found.state is State.THEIRS and found.data != data:
            return with_correction(masked, found.data, mask_target(masked.facts, item.record))
        outbox.write(name, data)
        return masked

    def reuses(self, rows: Sequence[Result], earlier: Sequence[Result]) -> bool:
        kept = {(row.record, row.times) for row in earlier}  # a kept mask keeps its times
        return all(row.status == OK and (row.record, row.times) in kept for row in rows)

    def forget(self, hold: Hold, pruned: set[PrintKey]) -> None:
        forget_prints(hold, pruned)

    def conclude(self, hold: Hold, totals: Totals) -> Summary:
        places = Places.of(self.collection.root, self.finishing.truth_root, hold.folder)
        write_manifest_file(hold, MANIFEST, RESULTS, places)
        return summary_of(hold.folder, RESULTS, self.skipped, totals)
