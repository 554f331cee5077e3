"""A shard: about a second's work, done by the same routine on a laptop and on a cluster."""

import os
import time
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeseg.batch.processes import Pool, WorkerDied
from ridgeseg.batch.worker import NOWHERE, note_position
from ridgeseg.catalog.prints import Print, Reader, Row, fail
from ridgeseg.catalog.source import Source
from ridgeseg.errors import CannotWrite, RidgesegError
from ridgeseg.images.formats import import_readers
from ridgeseg.images.suffixes import DECODING_EFFORT
from ridgeseg.storage import Folder

SHARD_SECONDS, LEAST_SHARD_SECONDS = 1.0, 0.06
SECONDS_PER_FILE = 0.0003
MOST_IDLE_DEATHS = 3


class Parts(NamedTuple):
    """Where a job publishes its rows, and under which settings."""

    folder: Folder
    prefix: str
    settings: str

    def publish(self, rows: pa.Table) -> None:
        try:
            with self.folder.writing(f"{self.prefix}/{time.time_ns()}-{os.urandom(4).hex()}.parquet") as file:
                pq.write_table(rows, file, write_statistics=False)
        except OSError as error:
            raise CannotWrite.to(self.folder.location, error) from error


@dataclass(frozen=True)
class Job(ABC):
    """What to do with each print. It is pickled to workers, so it holds only data."""

    reader: Reader
    parts: Parts | None  # None sends the rows back to the caller
    schema: ClassVar[pa.Schema]

    @property
    def effort(self) -> float:
        """Rough seconds per megabyte of pixels."""
        return 0.002

    def prepare(self) -> None:  # noqa: B027
        """Load what every image needs, so that it counts towards no image's time."""

    @abstractmethod
    def work(self, item: Print, started: float) -> None:
        """Add columns to the print's row. Reading it began at perf_counter() `started`."""


class Done(NamedTuple):
    files: int
    without_prints: int
    rows: list[Row]  # empty when they were published


def cut_shards(sources: list[Source], effort: float, workers: int) -> list[list[Source]]:
    """In order, shrinking towards the end so that all workers finish together."""
    costs = [
        SECONDS_PER_FILE + effort * s.size / 1e6 * DECODING_EFFORT.get(s.name[s.name.rfind(".") :].lower(), 1)
        for s in sources
    ]
    remaining, room = sum(costs), 0.0
    shards: list[list[Source]] = []
    for source, cost in zip(sources, costs, strict=True):
        if room <= 0:
            shards.append([])
            room = min(SHARD_SECONDS, max(LEAST_SHARD_SECONDS, remaining / (2 * workers)))
        shards[-1].append(source)
        room, remaining = room - cost, remaining - cost
    return shards


def process_shard(job: Job, shard: list[Source]) -> Done:
    """Runs in a worker process. The Parquet part, published last, is the mark of completion."""
    job.prepare()
    import_readers([shard[0].name, *(truth.name for truth in shard[0].truths)])
    rows: list[Row] = []
    without_prints = 0
    for index, source in enumerate(shard):
        note_position(index, pixels=source.size)
        started, before = time.perf_counter(), len(rows)
        stamp = source.stamp(job.parts.settings) if job.parts else None
        for item in job.reader.prints(source):
            if item.row["status"] == "ok":
                note_position(index, item.record.number, item.row["width"] * item.row["height"])
                try:
                    job.work(item, started)
                except CannotWrite:
                    raise
                except Exception as error:
                    fail(item.row, error)
            rows.append(item.row | {"stamp": stamp})
            started = time.perf_counter()
        without_prints += len(rows) == before
    note_position(NOWHERE)
    if job.parts and rows:
        job.parts.publish(pa.Table.from_pylist(rows, job.schema))
    return Done(len(shard), without_prints, [] if job.parts else rows)


def run_shard(job: Job, shard: list[Source], timeout: float, pool: Pool) -> Done:
    """The Dask task. A print that hangs its worker, or crashes it twice, fails alone."""
    pieces, results = [shard], []
    crashes: Counter[Any] = Counter()
    while pieces:
        piece = pieces.pop()
        try:
            results.append(pool.call(process_shard, job, piece, timeout=timeout))
        except WorkerDied as death:
            at = death.file if 0 <= death.file < len(piece) else None
            culprit = None if at is None else (piece[at].name, death.record)
            crashes[culprit] += 1  # once might be the machine's doing, such as running out of memory
            if crashes[culprit] > MOST_IDLE_DEATHS:
                raise RidgesegError(
                    f"worker processes keep dying, and no image is to blame: {death}"
                ) from death
            if at is not None and (death.hung or crashes[culprit] > 1):
                blamed = replace(piece[at], fatal=(*piece[at].fatal, (death.record or None, str(death))))
                piece = [*piece[:at], blamed, *piece[at + 1 :]]
            pieces += filter(None, (piece[at or 0 :], piece[: at or 0]))
    return Done(len(shard), sum(r.without_prints for r in results), [row for r in results for row in r.rows])
