"""The stage of `manifest`: each file's headers and hash, and whether its truth can be read."""

from dataclasses import dataclass, replace
from functools import cached_property

import ridgeseg
from ridgeseg.batch.ledger import Ledger
from ridgeseg.batch.outbox import Outbox
from ridgeseg.batch.stage import Totals
from ridgeseg.columns import digest_of
from ridgeseg.evaluation.summary import Summary
from ridgeseg.runs.manifest_file import Places, write_manifest_file
from ridgeseg.runs.results import Result, Score
from ridgeseg.stages.collection import CollectionStage, summary_of
from ridgeseg.stages.prints import Print, mask_target, read_truth
from ridgeseg.storage.hold import Hold


def home_of(manifest: str) -> str:
    """The hidden folder, beside a manifest, from which an interrupted command resumes."""
    return f".{manifest}.ridgeseg"


def ledger_of(manifest: str) -> Ledger[Result]:
    return Ledger(f"{home_of(manifest)}/rows.parquet", f"{home_of(manifest)}/parts", Result)


@dataclass(frozen=True)
class ManifestStage(CollectionStage):
    """Describes each print from its header, and checks its truth."""

    decodes = False

    name: str  # of the manifest, within the held folder

    @property
    def ledger(self) -> Ledger[Result]:
        return ledger_of(self.name)

    @cached_property
    def key(self) -> int:
        return digest_of(ridgeseg.__version__, self.collection.root.location)

    @property
    def effort(self) -> float:
        return 0.002

    def work_on(self, item: Print, before: Result | None, outbox: Outbox, started: float) -> Result:
        truth = read_truth(self.collection.truth_root, item.truths, mask_target(item.facts, item.record))
        row = Result(item.path, item.record.number, facts=item.facts, score=Score(truth.used))
        return row.failed(truth.error) if truth.error else row

    def conclude(self, hold: Hold, totals: Totals) -> Summary:
        places = Places.of(self.collection.root, self.collection.truth_root, hold.folder)
        summary = summary_of(hold.folder, self.ledger.table, self.skipped, totals._replace(pruned=0))
        if summary.images:
            write_manifest_file(hold, self.name, self.ledger.table, places)
        hold.remove([self.ledger.table])
        return replace(summary, tables=[])
