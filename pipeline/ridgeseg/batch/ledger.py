"""Where a stage keeps its rows: one table, and the parts that shards have published since it was written.

Rows are matched to files by path, never by shard, and the newest win. So a shard that ran twice, or
a command that was killed at any moment, leaves nothing to repair.
"""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from ridgeseg.batch.partitions import Chunk, chunks_of, parquet_file, take, write_quickly
from ridgeseg.batch.rows import Row
from ridgeseg.columns import to_table
from ridgeseg.errors import RidgesegError
from ridgeseg.storage.hold import Hold

RowType = TypeVar("RowType", bound=Row)

GENERATION = re.compile(r"/g(\d+)-")


class Stored(NamedTuple):
    """What a ledger holds at the start of a command."""

    chunks: list[Chunk]  # oldest first
    table: str | None  # the table, or a sorted copy of it
    parts: list[str]  # oldest first
    generation: int  # for new parts: above that of all these


@dataclass(frozen=True)
class Ledger(Generic[RowType]):
    """Where a stage keeps its rows: a table, and the parts that shards have published since."""

    table: str
    parts: str  # their folder
    row_type: type[RowType]

    def survey(self, hold: Hold) -> Stored:
        """Find out which paths are stored where."""
        table, chunks = _in_order(hold, self.table) if hold.folder.stat(self.table) else (None, [])
        parts = sorted(hold.folder.names_under(self.parts))
        for part in parts:
            with suppress(RidgesegError):  # a damaged part's files are done again
                chunks += _in_order(hold, part)[1]
        generations = (int(found[1]) for part in parts if (found := GENERATION.search(part)))
        return Stored(chunks, table, parts, max(generations, default=0) + 1)

    def parts_folder(self, generation: int, partition: int) -> str:
        return f"{self.parts}/g{generation:06}-{partition:06}"

    def publish(self, hold: Hold, folder: str, rows: list[RowType]) -> None:
        """Add a part. It holds all the rows of each of its files, in order of path."""
        with hold.writing(f"{folder}/{time.time_ns()}-{os.urandom(4).hex()}.parquet") as file:
            write_quickly(to_table(rows, self.row_type), file)


def _in_order(hold: Hold, name: str) -> tuple[str, list[Chunk]]:
    """A table and its chunks. One that another tool or release 0.1.0 saved may need a sorted copy."""
    if (chunks := chunks_of(hold.folder, name)) is not None:
        return name, chunks
    with parquet_file(hold.folder, name) as file:
        table = file.read(use_threads=False)
    paths = table["path"].to_pylist()
    records = table["record"].to_pylist() if "record" in table.column_names else [None] * len(table)
    order = sorted((row for row, path in enumerate(paths) if path), key=lambda r: (paths[r], records[r] or 0))
    with hold.creating(copy := hold.scratch(f"sorted-{os.urandom(8).hex()}")) as file:
        write_quickly(take(table, order), file)
    return copy, chunks_of(hold.folder, copy) or []
