"""Stages that open each print's image and give a row for each finger in it."""

import itertools
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import Protocol, Self, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeseg.arrays import WORKING_DPI, Grey, Mask
from ridgeseg.batch.guard import cause_of
from ridgeseg.batch.ledger import Ledger
from ridgeseg.batch.outbox import Outbox
from ridgeseg.batch.partitions import FILES_PER_PARTITION, parquet_file
from ridgeseg.batch.rows import FAILED, Row, digest_of_file
from ridgeseg.batch.stage import Bench, Totals
from ridgeseg.catalog.layout import MASKS
from ridgeseg.catalog.plan import Facts, real_name
from ridgeseg.columns import conform, digest_of, schema_of
from ridgeseg.errors import BadImage
from ridgeseg.evaluation.statistics import count_rows, numbers
from ridgeseg.evaluation.summary import Summary
from ridgeseg.images.record import Record
from ridgeseg.stages.finishing import stored_mask
from ridgeseg.stages.later import AboutPrint, LaterStage
from ridgeseg.stages.prints import mask_target, records_again
from ridgeseg.storage import Folder, ahead
from ridgeseg.storage.ahead import LARGEST_FILE, File
from ridgeseg.storage.hold import Hold

NUMBERED = re.compile(r"\.region\d+$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class FingerRow(Row):
    """A stage's result for one finger. A print that failed, or has no finger, gets one with no region."""

    region: int | None = None
    facts: Facts = field(default_factory=Facts)  # with the finger's own position and impression type

    def failed(self, cause: str) -> Self:
        return type(self)(self.path, self.record, FAILED, cause, region=self.region, facts=self.facts)


class EarlierRow(AboutPrint, Protocol):
    """What a later stage needs of the rows that it reads."""

    @property
    def record(self) -> int | None: ...

    @property
    def error(self) -> str | None: ...


Input = TypeVar("Input", bound=EarlierRow)
Output = TypeVar("Output", bound=FingerRow)


@dataclass
class OpenPrint:
    """One print of a run. Its pixels are decoded when they are first needed."""

    record: Record
    facts: Facts
    run: Folder

    @property
    def dpi(self) -> float:
        return self.facts.dpi or WORKING_DPI

    @cached_property
    def grey(self) -> Grey:
        return self.record.read().grey

    def mask(self, name: str | None, digest: str | None) -> Mask:
        """Its mask, provided that the file is the one that an earlier stage saw."""
        data = ahead.read_if_there(self.run, name) if name else None
        if not name or data is None or digest_of_file(data) != digest:
            raise BadImage("its mask is missing or unusable; run segment again")
        return stored_mask(data, name, mask_target(self.facts, self.record))


@dataclass(frozen=True)
class FingerStage(LaterStage[Input, Output]):
    """Opens each file once, and fails one print at a time. A subclass says what to do with a print."""

    run: Folder
    code: str  # a digest of the source that decides its rows

    @cached_property
    def key(self) -> int:
        return digest_of(self.code)

    @abstractmethod
    def work_on(self, inputs: Sequence[Input], image: OpenPrint, outbox: Outbox) -> Iterable[Output]:
        """One print's rows, from the earlier stage's rows about it. There must be at least one."""

    def files_for(self, row: Input, out: Folder) -> list[File]:
        """What `work_on` will probably read or write for one of its rows, besides the image."""
        return []

    def needs(self, inputs: Sequence[Input], out: Folder) -> list[File]:
        first = inputs[0]
        if first.error or (first.facts.size or 0) > LARGEST_FILE:
            return []
        others = {file for row in inputs if not row.error for file in self.files_for(row, out)}
        return [File(self.root, real_name(first.path, first.facts.path_bytes)), *others]

    def work(self, inputs: Sequence[Input], earlier: Sequence[Output], bench: Bench) -> Iterator[Output]:
        versions: dict[str | None, dict[int | None, Record]] = {}  # a missing print's row is of an older file
        for own in _by_print(inputs):
            first, facts = own[0], own[0].facts
            if first.error:
                yield from self.failed(own, first.error)
                continue
            try:
                if facts.sha256 not in versions:
                    versions[facts.sha256] = records_again(self.root, first.path, facts)
                record = versions[facts.sha256][first.record]
                if record.load_decoder:
                    bench.guard.wait_for(record.load_decoder)
                bench.guard.begin_print(first.record, (facts.width or 0) * (facts.height or 0))
                image = OpenPrint(record, facts, self.run)
                rows = list(self.work_on(own, image, bench.outbox))
            except Exception as error:
                rows = list(self.failed(own, cause_of(error, first.path)))
            yield from rows

    def failed(self, inputs: Sequence[Input], cause: str) -> Iterator[Output]:
        for first, *_ in _by_print(inputs):
            yield self.ledger.row_type(first.path, first.record, FAILED, cause, facts=first.facts)


def _by_print(inputs: Sequence[Input]) -> list[list[Input]]:
    return [list(own) for _, own in itertools.groupby(inputs, attrgetter("record"))]


def output_stem(mask_path: str | None, region: int | None = None) -> str:
    """Where a print's outputs go, without folder or suffix; with `region`, those of one of its fingers."""
    stem = str(mask_path).removeprefix(f"{MASKS}/").removesuffix(".png")
    if region is None and not NUMBERED.search(stem):  # such a name could be taken for another print's finger
        return stem
    return f"{stem}.region{region or 1}"


def derive_table(
    hold: Hold, ledger: Ledger[Output], name: str, change: Callable[[pa.Table], pa.Table]
) -> None:
    """Write a table that is `change` of a ledger's rows, a part at a time."""
    schema = change(schema_of(ledger.row_type).empty_table()).schema
    with (
        parquet_file(hold.folder, ledger.table) as file,
        hold.writing(name) as stream,
        pq.ParquetWriter(stream, schema) as writer,
    ):
        for batch in file.iter_batches(FILES_PER_PARTITION, use_threads=False):
            writer.write_table(change(conform(pa.table(batch), ledger.row_type)))


def count_prints(rows: pa.Table, totals: Totals) -> Summary:
    """A summary without tables, from the columns path, error and region of a row per finger."""
    first_of_each = rows.filter(~(numbers(rows["region"]) > 1))
    return replace(count_rows(first_of_each), reused=totals.reused)
