"""Tables in the order of their paths, read one range of paths at a time."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import Any, BinaryIO, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ridgeseg.columns import conform, from_table, schema_of
from ridgeseg.errors import RidgesegError
from ridgeseg.storage import Folder

Record = TypeVar("Record")

FILES_PER_PARTITION = 4096  # bounds the memory of every task
MOST_STRETCHES = 64


class Span(NamedTuple):
    """The paths from `start` up to, but not including, `end`."""

    start: str = ""
    end: str | None = None

    def within(self, paths: list[str]) -> range:
        """Its part of a sorted list."""
        stop = len(paths) if self.end is None else bisect_left(paths, self.end)
        return range(bisect_left(paths, self.start), stop)


class Chunk(NamedTuple):
    """One row group of a Parquet file, and the paths that it covers."""

    name: str
    group: int
    first: str
    last: str
    rows: int
    megabytes: float = 0  # of pixels to work through, roughly

    def overlaps(self, span: Span) -> bool:
        return self.last >= span.start and (span.end is None or self.first < span.end)


class Partition(NamedTuple):
    """A span of paths, and where everything about them is stored."""

    number: int
    span: Span
    inputs: list[Chunk]  # what the stage is to work on
    stored: list[Chunk]  # its earlier rows, oldest first
    extras: list[Chunk]  # a manifest's own columns


def cut(inputs: list[Chunk], stored: list[Chunk], extras: Sequence[Chunk] = ()) -> list[Partition]:
    """A partition for each chunk of input, and more where many earlier rows have no input any more."""
    starts, rows_since = {""}, 0
    input_starts = {chunk.first for chunk in inputs[1:]}
    for first, rows in sorted(
        [*((first, 0) for first in input_starts), *((c.first, c.rows) for c in stored)]
    ):
        if first in input_starts or rows_since > 2 * FILES_PER_PARTITION:
            starts.add(first)
            rows_since = 0
        rows_since += rows
    edges = sorted(starts)
    spans = itertools.starmap(Span, itertools.zip_longest(edges, edges[1:]))
    partitions = [Partition(number, span, [], [], []) for number, span in enumerate(spans)]
    for kind, chunks in (("inputs", inputs), ("stored", stored), ("extras", extras)):
        for chunk in chunks:
            for partition in partitions[
                bisect_right(edges, chunk.first) - 1 : bisect_right(edges, chunk.last)
            ]:
                getattr(partition, kind).append(chunk)
    return partitions


@contextmanager
def parquet_file(folder: Folder, name: str) -> Iterator[Any]:
    with folder.open(name) as stream:
        try:
            file = pq.ParquetFile(stream)
        except (pa.ArrowInvalid, OSError) as error:
            raise RidgesegError(f"{folder.location}/{name} is damaged; delete it and run again") from error
        yield file


def write_quickly(table: pa.Table, stream: BinaryIO, one_group: bool = False) -> None:
    """For files that are read once and deleted."""
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    pq.write_table(table, stream, row_group_size=len(table) if one_group else FILES_PER_PARTITION, **options)


def chunks_of(folder: Folder, name: str) -> list[Chunk] | None:
    """A file's chunks; None unless its rows are in order and its groups small, as ours are."""
    chunks: list[Chunk] = []
    with parquet_file(folder, name) as file:
        columns = [column for column in ("path", "width", "height") if column in file.schema_arrow.names]
        if "path" not in columns:
            raise RidgesegError(f"{folder.location}/{name} has lost its path column; delete it and run again")
        for group in range(file.num_row_groups):
            if file.metadata.row_group(group).num_rows > 4 * FILES_PER_PARTITION:
                return None
            table = file.read_row_group(group, columns, use_threads=False)
            paths = table["path"].to_pylist()
            if None in paths or paths != sorted(paths) or (chunks and paths and paths[0] < chunks[-1].last):
                return None
            if paths:
                pixels = np.nansum(np.prod([table[side].to_numpy() for side in columns[1:]], 0, dtype=float))
                chunks.append(Chunk(name, group, paths[0], paths[-1], len(paths), float(pixels) / 1e6))
    return chunks


def read_span(
    folder: Folder, chunks: Iterable[Chunk], span: Span, columns: list[str] | None = None
) -> Iterator[pa.Table]:
    """The span's rows as they are stored: one table for each file, in the order of `chunks`."""
    for name, own in itertools.groupby((c for c in chunks if c.overlaps(span)), attrgetter("name")):
        with parquet_file(folder, name) as file:
            table = file.read_row_groups([chunk.group for chunk in own], columns, use_threads=False)
        rows = span.within(table["path"].to_pylist())
        yield table.slice(rows.start, len(rows))


def newest_rows(tables: Iterable[pa.Table], kind: type, without: Iterable[str] = ()) -> pa.Table:
    """In order of path, each file's rows from the last table that has any."""
    tables = [conform(table, kind) for table in tables] or [schema_of(kind).empty_table()]
    newest: dict[str, range] = {}
    row = 0
    for table in tables:
        for path, same in itertools.groupby(table["path"].to_pylist()):
            newest[path] = range(row, row := row + len(list(same)))
    for path in without:
        newest.pop(path, None)
    order = [row for path in sorted(newest) for row in newest[path]]
    return take(pa.concat_tables(tables), order)


def take(table: pa.Table, rows: Sequence[int | None]) -> pa.Table:
    """These rows, where None gives one of nulls. A few stretches of rows are joined without copying."""
    if None not in rows:
        numbers = np.array(rows, np.int64)
        stretches = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1)
        if len(rows) and len(stretches) <= MOST_STRETCHES:
            return pa.concat_tables(table.slice(stretch[0], len(stretch)) for stretch in stretches)
    return table.take(pa.array(rows, pa.int64()))


def by_file(
    folder: Folder, chunks: Iterable[Chunk], span: Span, kind: type[Record], only: set[str] | None = None
) -> dict[str, list[Record]]:
    """The span's rows as records, by path and in its order; with `only`, just those of these paths."""
    table = newest_rows(read_span(folder, chunks, span), kind)
    if only is not None:
        table = take(table, [row for row, path in enumerate(table["path"].to_pylist()) if path in only])
    return {path: list(same) for path, same in itertools.groupby(from_table(table, kind), attrgetter("path"))}


def paths_in(folder: Folder, chunks: Iterable[Chunk], span: Span) -> Iterator[str]:
    """One chunk at a time, so a path may come more than once."""
    for chunk in chunks:
        for table in read_span(folder, [chunk], span, ["path"]):
            yield from table["path"].to_pylist()
