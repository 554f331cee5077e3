"""What the stages that read a collection share: one planned file in, a row for each print out."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ridgeseg.batch.guard import cause_of
from ridgeseg.batch.listing import megabytes_of
from ridgeseg.batch.outbox import Outbox
from ridgeseg.batch.stage import Bench, Stage, Totals
from ridgeseg.catalog.places import content_hash
from ridgeseg.catalog.plan import Planned, real_name
from ridgeseg.catalog.selection import Collection
from ridgeseg.columns import digest_of, getter, schema_of
from ridgeseg.errors import BadImage
from ridgeseg.evaluation.statistics import summarise
from ridgeseg.evaluation.summary import Summary
from ridgeseg.images.formats import import_readers
from ridgeseg.images.record import Record
from ridgeseg.runs.folder import read_columns
from ridgeseg.runs.results import Result
from ridgeseg.stages.prints import Print, describe, open_prints
from ridgeseg.storage import Folder
from ridgeseg.storage.ahead import LARGEST_FILE, File

WITHOUT_PRINTS = "files that hold no print (our own masks, containers of other records)"
MEGABYTES_PER_FILE = 0.03  # what opening a file costs, in pixels

# Times tell that a file needs another look, but decide no result.
_what_decides = getter(Planned, *(name for name in schema_of(Planned).names if not name.endswith("_ns")))


@dataclass(frozen=True)
class CollectionStage(Stage[Planned, Result]):
    """A stage whose input is the plan: it opens each file, and gives a row for each print."""

    input_type = Planned
    keeps_missing = True
    decodes = True  # whether it reads pixels, and not only headers

    collection: Collection
    skipped: dict[str, int]  # what listing left out, for the summary
    verified_ns: int  # files that have changed since then are read again, whatever their size and time

    @abstractmethod
    def work_on(self, item: Print, before: Result | None, outbox: Outbox, started: float) -> Result:
        """The row of a print whose header is sound. Reading it began at perf_counter() `started`."""

    def size_of(self, inputs: Sequence[Planned]) -> float:
        return MEGABYTES_PER_FILE + megabytes_of(inputs[0])

    def stamp(self, inputs: Sequence[Planned]) -> int:
        return digest_of(self.key, *map(_what_decides, inputs))

    def is_absent(self, inputs: Sequence[Planned]) -> bool:
        return (inputs[0].size, inputs[0].mtime_ns) == (0, 0) and not inputs[0].lacks_mask

    def prepare(self, first: Sequence[Planned]) -> None:
        import_readers([first[0].name, *(truth.name for truth in first[0].truths)])

    def needs(self, inputs: Sequence[Planned], out: Folder) -> list[File]:
        file, truth_root = inputs[0], self.collection.truth_root
        if file.size > LARGEST_FILE:
            return []
        truths = [File(truth_root, file.truths[0].name)] if truth_root and file.truths else []
        return [File(self.collection.root, file.name), *truths]

    def still_hold(self, inputs: Sequence[Planned], rows: Sequence[Result]) -> bool:
        file, truth_root = inputs[0], self.collection.truth_root
        if file.mtime_ns != rows[0].facts.mtime_ns or file.changed_ns >= self.verified_ns:
            return False
        used = {row.score.truth for row in rows if row.score.truth.truth_path}
        return not any(row.pictures.picture_error or row.score.score_error for row in rows) and (
            truth_root is None
            or all(
                content_hash(truth_root, real_name(own.truth_path or "", own.truth_path_bytes))
                == own.truth_sha256
                for own in used
            )
        )

    def work(self, inputs: Sequence[Planned], earlier: Sequence[Result], bench: Bench) -> Iterator[Result]:
        started, before = time.perf_counter(), {row.record: row for row in earlier}
        bench.guard.allow_for(inputs[0].size)
        for item in open_prints(self.collection.root, inputs, self.collection.holds_masks):
            try:
                item.check()
                if self.decodes and item.record.load_decoder:
                    started += bench.guard.wait_for(item.record.load_decoder)
                bench.guard.begin_print(item.record.number, item.pixel_count)
                yield self.work_on(item, before.get(item.record.number), bench.outbox, started)
            except Exception as error:
                yield Result(item.path, item.record.number, facts=item.facts).failed(
                    cause_of(error, item.path)
                )
            started = time.perf_counter()

    def failed(self, inputs: Sequence[Planned], cause: str) -> Iterator[Result]:
        for planned in inputs:
            facts, _ = describe(planned, Record.unreadable("", BadImage(cause)), None)
            yield Result(planned.path, planned.record, facts=facts).failed(cause)


def summary_of(folder: Folder, table: str, skipped: dict[str, int], totals: Totals) -> Summary:
    """Of a table of results, with what the command that wrote it left out, kept and pruned."""
    if totals.without_prints:
        skipped = skipped | {WITHOUT_PRINTS: totals.without_prints}
    summary = summarise(lambda columns: read_columns(folder, table, Result, columns), skipped)
    return replace(summary, reused=totals.reused, pruned=totals.pruned)
