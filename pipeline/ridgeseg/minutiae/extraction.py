"""`minutiae`: mindtct over a run, as a stage that resumes and fails one print at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ridgeseg.arrays import WORKING_DPI
from ridgeseg.batch.execution import Execution
from ridgeseg.batch.guard import cause_of
from ridgeseg.batch.ledger import Ledger
from ridgeseg.batch.outbox import Outbox
from ridgeseg.batch.partitions import parquet_file
from ridgeseg.batch.rows import FAILED, OK, Row
from ridgeseg.batch.stage import Bench, Totals
from ridgeseg.catalog.layout import HOME, MASKS
from ridgeseg.catalog.plan import Facts, TruthUsed
from ridgeseg.columns import digest_of, schema_of
from ridgeseg.evaluation.statistics import count_rows, database_groups, numbers
from ridgeseg.evaluation.summary import Summary
from ridgeseg.evaluation.tables import Table, number
from ridgeseg.images.record import Record
from ridgeseg.minutiae import nist, templates
from ridgeseg.minutiae.masking import find_minutiae
from ridgeseg.runs.folder import read_columns
from ridgeseg.runs.results import LEDGER, Result
from ridgeseg.runs.versions import code_digest
from ridgeseg.stages.later import LaterStage, mask_of_row, opened
from ridgeseg.stages.prints import records_again
from ridgeseg.storage import Folder, Location
from ridgeseg.storage.hold import Hold


class Point(NamedTuple):
    x: int
    y: int
    angle: float
    kind: str
    quality: int


@dataclass(frozen=True, slots=True)
class Template(Row):
    """One print's minutiae, and the files that hold them."""

    facts: Facts = field(default_factory=Facts)
    truth: TruthUsed = field(default_factory=TruthUsed)
    kept: int | None = None
    rejected: int | None = None
    xyt_path: str | None = None
    xyt_digest: str | None = None
    iso_path: str | None = None
    iso_digest: str | None = None
    minutiae: tuple[Point, ...] = ()

    def failed(self, cause: str) -> Self:
        return type(self)(self.path, self.record, FAILED, cause, facts=self.facts)


class Names(NamedTuple):
    """What a run calls its minutiae files, with masks or without."""

    points: str
    images: str
    templates: str
    parts: str

    @classmethod
    def of(cls, masked: bool) -> "Names":
        tag = "" if masked else "-no-mask"
        return cls(
            f"minutiae{tag}.parquet",
            f"minutiae{tag}-images.parquet",
            f"templates{tag}",
            f"{HOME}/minutiae{tag}",
        )


@dataclass(frozen=True)
class MinutiaeStage(LaterStage[Result, Template]):
    input_type = Result

    run: Folder
    masked: bool
    code: str

    @property
    def ledger(self) -> Ledger[Template]:
        names = Names.of(self.masked)
        return Ledger(names.images, names.parts, Template)

    @cached_property
    def key(self) -> int:
        return digest_of(self.code, self.masked)

    @property
    def effort(self) -> float:
        return 0.25

    def stamp(self, inputs: Sequence[Result]) -> int:
        masks = [row.current_mask_digest for row in inputs] if self.masked else None
        return digest_of(
            self.key, masks, [(r.record, r.error, r.facts, r.segmentation.mask_path) for r in inputs]
        )

    def work(self, inputs: Sequence[Result], earlier: Sequence[Template], bench: Bench) -> Iterator[Template]:
        usable = [row for row in inputs if row.status == OK and not row.missing] or inputs
        records = records_again(self.root, usable[0].path, usable[0].facts) if usable[0].status == OK else {}
        for row in inputs:
            blank = Template(row.path, row.record, facts=row.facts)
            try:
                bench.guard.begin_print(row.record, (row.facts.width or 0) * (row.facts.height or 0))
                yield (
                    blank.failed(row.error)
                    if row.error
                    else self._extract(row, records[row.record], bench.outbox)
                )
            except Exception as error:
                yield blank.failed(cause_of(error, row.path))

    def _extract(self, row: Result, record: Record, outbox: Outbox) -> Template:
        grey, dpi, name = record.read().grey, row.facts.dpi or WORKING_DPI, row.segmentation.mask_path
        mask = mask_of_row(self.run, name, row.current_mask_digest, row.facts) if self.masked else None
        found, rejected = find_minutiae(grey, mask, dpi)
        stem = Names.of(self.masked).templates + str(name).removeprefix(MASKS).removesuffix(".png")
        iso = templates.iso(found, grey.shape, dpi, row.facts.identity.finger_position)
        return Template(
            row.path,
            row.record,
            facts=row.facts,
            kept=len(found),
            rejected=rejected,
            xyt_path=f"{stem}.xyt",
            xyt_digest=outbox.write(f"{stem}.xyt", templates.xyt(found, len(grey))),
            iso_path=f"{stem}.iso",
            iso_digest=outbox.write(f"{stem}.iso", iso),
            minutiae=tuple(Point(x, y, a, templates.KINDS[k], q) for x, y, a, k, q in found.tolist()),
        )

    def failed(self, inputs: Sequence[Result], cause: str) -> Iterator[Template]:
        return (Template(row.path, row.record, facts=row.facts).failed(cause) for row in inputs)

    def conclude(self, hold: Hold, totals: Totals) -> Summary:
        names = Names.of(self.masked)
        _flatten(hold, names)
        rows = read_columns(
            hold.folder, names.images, Template, ["path", "error", "database", "kept", "rejected"]
        )
        kept, rejected = numbers(rows["kept"]), numbers(rows["rejected"])
        lines = [
            [label, str(len(done)), number(kept[done].mean(), 1, 1), number(rejected[done].mean(), 1, 1)]
            for label, group in database_groups(rows["database"]).items()
            if len(done := group[~np.isnan(kept[group])])
        ]
        title = f"Minutiae per image, written to {names.points} and {names.templates}/"
        table = Table(title, ["database", "images", "kept", "rejected by the mask"], lines)
        return replace(count_rows(rows), tables=[table], reused=totals.reused)


def extract_minutiae(location: Location, masked: bool = True, execution: Execution | None = None) -> Summary:
    """Write a finished run's minutiae and templates; with `masked` false, the baseline's."""
    nist.require_nbis()
    with opened(location, execution, __name__) as run:
        stage = MinutiaeStage(run.require_images(), run.run.folder, masked, code_digest("images", "minutiae"))
        run.run.reserve(run.hold, Names.of(masked)[:3])
        return run.bring_up_to_date(stage, LEDGER)


def _flatten(hold: Hold, names: Names) -> None:
    """From a row per image to a row per minutia."""
    columns = schema_of(Template)
    schema = pa.schema(
        [columns.field("path"), columns.field("record"), *columns.field("minutiae").type.value_type]
    )
    with (
        parquet_file(hold.folder, names.images) as file,
        hold.writing(names.points) as stream,
        pq.ParquetWriter(stream, schema) as writer,
    ):
        for batch in file.iter_batches(2048, columns=["path", "record", "minutiae"]):
            owners = batch.select(["path", "record"]).take(pc.list_parent_indices(batch["minutiae"]))
            writer.write_batch(
                pa.record_batch([*owners.columns, *batch["minutiae"].flatten().flatten()], schema)
            )
