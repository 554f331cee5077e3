"""Brings a run's rows and pictures up to date with masks that people have corrected. It needs no method."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from ridgeseg.arrays import WORKING_DPI, Grey
from ridgeseg.batch.ledger import Ledger
from ridgeseg.batch.outbox import Outbox, State
from ridgeseg.batch.rows import digest_of_file
from ridgeseg.batch.stage import Bench, Stage, Totals
from ridgeseg.catalog.layout import RESULTS
from ridgeseg.errors import BadImage
from ridgeseg.evaluation.summary import Summary
from ridgeseg.images.masks import MaskTarget
from ridgeseg.images.record import Record
from ridgeseg.runs.results import LEDGER, Result
from ridgeseg.stages.collection import summary_of
from ridgeseg.stages.finishing import Finishing, Masked, shape_of, stored_mask
from ridgeseg.stages.prints import records_again
from ridgeseg.storage import Folder
from ridgeseg.storage.hold import Hold


@dataclass(frozen=True)
class CorrectionStage(Stage[Result, Result]):
    """Its input is its own table. A row is worked on when its mask is not the file that it describes."""

    input_type = Result

    root: Folder | None
    finishing: Finishing
    skipped: dict[str, int]

    @property
    def ledger(self) -> Ledger[Result]:
        return LEDGER

    @property
    def key(self) -> int:
        return 0

    @property
    def effort(self) -> float:
        return 0.001

    def stamp(self, inputs: Sequence[Result]) -> int:
        return inputs[0].stamp or 0  # it is `segment`'s, and must stay so

    def work(self, inputs: Sequence[Result], earlier: Sequence[Result], bench: Bench) -> Iterator[Result]:
        @cache
        def records() -> dict[int | None, Record]:
            return records_again(self.root, inputs[0].path, inputs[0].facts)

        for row in inputs:
            bench.guard.begin_print(row.record, (row.facts.width or 0) * (row.facts.height or 0))
            followed = row
            # A mask that is gone or unusable is for `segment` to redo or report. Later stages refuse it.
            with suppress(BadImage):
                followed = self._follow(row, lambda row=row: records()[row.record], bench.outbox)  # type: ignore[misc]
            yield followed

    def _follow(self, row: Result, record: Callable[[], Record], outbox: Outbox) -> Result:
        name, facts = row.segmentation.mask_path, row.facts
        found = outbox.look(name) if name else None
        if not name or not found or found.state in (State.ABSENT, State.SPOILED):
            return row
        digest = digest_of_file(found.data)
        if found.state is State.OURS and row.segmentation.mask_digest is None:  # a row of release 0.1.0
            row = replace(row, segmentation=replace(row.segmentation, mask_digest=digest))
        if digest == row.current_mask_digest:
            return row
        target = MaskTarget((facts.height or 0, facts.width or 0), facts.dpi or WORKING_DPI, row.record)
        with suppress(BadImage):  # the mask can be measured without its image
            target = target._replace(stored_size=record().stored_size)
        edit_digest = digest if found.state is State.THEIRS else None
        masked = Masked(facts, row.segmentation, stored_mask(found.data, name, target), edit_digest)
        score, truth = self.finishing.score(masked, (), row, target)

        @cache
        def image() -> Grey:
            return record().read().grey

        pictures = replace(
            self.finishing.draw(masked, image, truth, outbox),
            probability_path=row.pictures.probability_path,
            probability_digest=row.pictures.probability_digest,
        )
        score = score if row.score.measures.iou is not None else row.score
        return replace(row, shape=shape_of(masked, row), score=score, pictures=pictures)

    def failed(self, inputs: Sequence[Result], cause: str) -> Sequence[Result]:
        return inputs

    def conclude(self, hold: Hold, totals: Totals) -> Summary:
        return summary_of(hold.folder, RESULTS, self.skipped, Totals())
