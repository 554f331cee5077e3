"""A job's rows: one Parquet file, plus the parts that workers have published since it was written.

Rows are matched to files by identity and settings, never by shard, so a shard that ran twice or a
run that was killed at any moment leaves nothing to repair.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ridgeseg.batch.execution import Execution
from ridgeseg.batch.shards import Done, Job
from ridgeseg.catalog.manifest import real_name
from ridgeseg.catalog.selection import Collection
from ridgeseg.catalog.source import Source
from ridgeseg.errors import RidgesegError
from ridgeseg.storage import Folder

FILES_PER_GROUP = 4096  # bounds the memory that merging takes
NOBODY = -1


class _Chunk(NamedTuple):
    name: str
    group: int
    files: NDArray[Any]  # for each row, its file's place in the collection; NOBODY if out of date


@contextmanager
def parquet_file(folder: Folder, name: str) -> Iterator[Any]:
    with folder.open(name) as stream:
        try:
            file = pq.ParquetFile(stream)
        except pa.ArrowInvalid as error:
            raise RidgesegError(f"{folder.location}/{name} is damaged; delete it and run again") from error
        yield file


class Ledger:
    """The caller holds the folder's lock."""

    def __init__(self, job: Job, table: str, collection: Collection, outputs: dict[str, str]) -> None:
        """`outputs` maps each column that names an output file to the folder that holds them."""
        assert job.parts is not None
        self.job, self.table, self.collection, self.outputs = job, table, collection, outputs
        self.folder, self.prefix, self.settings = job.parts
        self.sources = collection.sources
        self.places = {source.path: place for place, source in enumerate(self.sources)}
        self.chunks: list[_Chunk] = []
        self.owners = np.full(len(self.sources), NOBODY)  # the chunk whose rows stand for each file
        self.succeeded = np.zeros(len(self.sources), bool)
        self.outdated = self.touched = False
        self.released: set[str] = set()  # the outputs of rows that went out of date

    def bring_up_to_date(self, execution: Execution) -> int:
        """Process what is new, changed or failed, and leave one Parquet file of every row.

        Returns the number of files whose earlier rows were kept.
        """
        self._read(
            [self.table] * bool(self.folder.stat(self.table)) + self._parts(), self._existing_outputs()
        )
        if self.outdated:  # before any output is replaced, so that no old row describes a new file
            self._merge()
        pending = [self.sources[place] for place in np.flatnonzero(~self.succeeded)]
        without_prints = 0

        def count(done: Done) -> None:
            nonlocal without_prints
            without_prints += done.without_prints

        try:
            execution.run(self.job, pending, count)
        except KeyboardInterrupt:
            self._finish()
            raise
        self._finish()
        if without_prints:
            self.collection.skipped[
                "files that hold no print (our own masks, containers of other records)"
            ] = without_prints
        return len(self.sources) - len(pending)

    def _finish(self) -> None:
        known = {chunk.name for chunk in self.chunks}
        self._read([name for name in self._parts() if name not in known], None)
        if self.touched or not self.folder.stat(self.table) or any(c.name != self.table for c in self.chunks):
            self._merge()

    def _parts(self) -> list[str]:
        return sorted(name for name in self.folder.names_under(self.prefix) if name.endswith(".parquet"))

    def _existing_outputs(self) -> set[str]:
        return {name for place in set(self.outputs.values()) for name in self.folder.names_under(place)}

    def _read(self, names: list[str], existing: set[str] | None) -> None:
        columns = ["path", "path_bytes", "status", "size", "mtime_ns", "sha256", "stamp", *self.outputs]
        for name in names:
            with parquet_file(self.folder, name) as file:
                for group in range(file.num_row_groups):
                    self._admit(
                        name,
                        group,
                        file.read_row_group(group, columns, use_threads=False).to_pylist(),
                        existing,
                    )

    def _admit(self, name: str, group: int, rows: list[dict[str, Any]], existing: set[str] | None) -> None:
        places = [self.places.get(row["path"], NOBODY) for row in rows]
        stale, failed = {NOBODY}, set()
        for place, row in zip(places, rows, strict=True):
            if place == NOBODY:
                self._check_removed(row)
            elif not self._is_current(row, self.sources[place], existing):
                stale.add(place)
            elif row["status"] != "ok":
                failed.add(place)
        files = np.array([NOBODY if place in stale else place for place in places], np.int32)
        for index in np.flatnonzero(files == NOBODY):
            self.outdated = True
            self.released.update(filter(None, map(rows[index].get, self.outputs)))
        for place in set(places) - stale:
            if place not in failed or not self.succeeded[place]:
                self.owners[place], self.succeeded[place] = len(self.chunks), place not in failed
        self.chunks.append(_Chunk(name, group, files))

    def _check_removed(self, row: dict[str, Any]) -> None:
        """Results are dropped only for files that are really gone."""
        if self.outputs.get("mask_path") and self.collection.root.stat(real_name(row)):
            raise RidgesegError(
                f"{self.folder.location} holds results for {row['path']}, which still exists but is not "
                "part of this input; choose another --out"
            )

    def _is_current(self, row: dict[str, Any], source: Source, existing: set[str] | None) -> bool:
        if row["size"] != source.size or row["stamp"] != source.stamp(self.settings):
            return False
        if existing is not None and any(
            row[column] and row[column] not in existing for column in self.outputs
        ):
            return False
        if row["mtime_ns"] == source.mtime_ns:
            return True
        self.touched = True
        return row["sha256"] is not None and row["sha256"] == content_hash(self.collection.root, source.name)

    def _merge(self) -> None:
        spans = [
            (chunk.files[chunk.files >= 0].min(initial=2**30), chunk.files.max(initial=NOBODY))
            for chunk in self.chunks
        ]
        merged: list[_Chunk] = []
        owners = np.full_like(self.owners, NOBODY)
        with self.folder.writing(self.table) as stream, pq.ParquetWriter(stream, self.job.schema) as writer:
            for start in range(0, len(self.sources), FILES_PER_GROUP):
                end = start + FILES_PER_GROUP
                near = [i for i, (low, high) in enumerate(spans) if low < end and high >= start]
                table, files = self._rows_between(start, end, near)
                if len(files):
                    writer.write_table(table, row_group_size=len(files))
                    owners[files] = len(merged)
                    merged.append(_Chunk(self.table, len(merged), files))
        for name in {chunk.name for chunk in self.chunks} - {self.table}:
            self.folder.remove(name)
        self.chunks, self.owners = merged, owners
        self.outdated = self.touched = False

    def _rows_between(self, start: int, end: int, chunks: list[int]) -> tuple[pa.Table, NDArray[Any]]:
        tables, places = [self.job.schema.empty_table()], [np.zeros(0, np.int32)]
        for index in chunks:
            name, group, files = self.chunks[index]
            wanted = (files >= start) & (files < end) & (self.owners[files] == index)
            if wanted.any():
                with parquet_file(self.folder, name) as file:
                    tables.append(file.read_row_group(group, use_threads=False).filter(wanted))
                places.append(files[wanted])
        files = np.concatenate(places)
        order = np.argsort(files, kind="stable")
        table = pa.concat_tables(tables).take(order)
        times = pa.array([self.sources[place].mtime_ns for place in files[order]], pa.int64())
        return table.set_column(table.schema.get_field_index("mtime_ns"), "mtime_ns", times), files[order]

    def unowned_outputs(self) -> set[str]:
        """Files in the output folders that no row points to."""
        names = self._existing_outputs()
        with parquet_file(self.folder, self.table) as file:
            for batch in file.iter_batches(columns=list(self.outputs), use_threads=False):
                for column in batch.columns:
                    names.difference_update(column.to_pylist())
        return names


def content_hash(folder: Folder, name: str) -> str | None:
    try:
        return hashlib.sha256(folder.read(name)).hexdigest()
    except OSError:
        return None
