"""Merges each partition's new rows with its earlier ones, and joins the partitions into one table."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeseg.batch import partitions
from ridgeseg.batch.extras import aligned, extra_names, with_extras
from ridgeseg.batch.ledger import Ledger, Stored
from ridgeseg.batch.parcel import Parcel
from ridgeseg.batch.partitions import Partition, newest_rows, parquet_file, read_span
from ridgeseg.batch.reconcile import Changes, Reconciled
from ridgeseg.batch.shards import ShardReport
from ridgeseg.batch.stage import Job, PrintKey, Totals
from ridgeseg.columns import schema_of
from ridgeseg.errors import RidgesegError
from ridgeseg.storage.hold import Hold


class Merged(NamedTuple):
    """One partition's rows, in the scratch folder; None if they are just as they were stored."""

    name: str | None
    totals: Totals
    parts: list[str]  # that went into it
    dropped: Parcel[tuple[list[PrintKey], list[str]]] | None = None  # rows, and output files


def merge(job: Job, partition: Partition, reconciled: Reconciled, *shards: list[ShardReport]) -> Merged:
    if reconciled.changes is None:
        return Merged(None, Totals(reconciled.kept), [])
    hold, ledger, changes = job.hold, job.stage.ledger, reconciled.changes.open()
    reports = [report for shard in shards for report in shard]
    parts, tables = _read_parts(hold, ledger.parts_folder(job.generation, partition.number))
    published = {path for table in tables for path in table["path"].to_pylist()}
    without_prints = {path for report in reports for path in report.without_prints}
    gone = {path for path, _ in changes.dropped} | (without_prints - published)
    rows = _marked_missing(rows_of(hold, ledger, partition, tables, gone), changes)
    name = hold.scratch(f"merged-{os.urandom(8).hex()}")
    with hold.creating(name) as file, pa.ipc.new_stream(file, rows.schema) as writer:
        writer.write_table(rows)
    dropped = changes.dropped + [key for report in reports for key in report.dropped]
    removed = changes.removed + [name for report in reports for name in report.removed]
    totals = Totals(
        reconciled.kept + sum(report.reused for report in reports),
        len(without_prints),
        len(dropped) if job.prune else 0,
        is_complete=(published | without_prints).issuperset(changes.pending),
    )
    return Merged(name, totals, parts, Parcel.of((dropped, removed), hold) if dropped or removed else None)


def _read_parts(hold: Hold, folder: str) -> tuple[list[str], list[pa.Table]]:
    parts, tables = sorted(hold.folder.names_under(folder)), []
    for part in parts:
        try:
            with parquet_file(hold.folder, part) as file:
                tables.append(file.read(use_threads=False))
        except (RidgesegError, FileNotFoundError):
            continue  # its files now lack rows, so the graph is run again
    return parts, tables


def rows_of(
    hold: Hold,
    ledger: Ledger[Any],
    partition: Partition,
    new: Sequence[pa.Table] = (),
    gone: Iterable[str] = (),
) -> pa.Table:
    """The partition's newest rows, with users' own columns."""
    stored = list(read_span(hold.folder, partition.stored, partition.span))
    rows = newest_rows([*stored, *new], ledger.row_type, without=gone)
    for source in (*stored, *read_span(hold.folder, partition.extras, partition.span)):
        rows = with_extras(rows, source, schema_of(ledger.row_type))
    return rows


def _marked_missing(rows: pa.Table, changes: Changes) -> pa.Table:
    if not changes.missing:
        return rows
    missing = set(changes.missing)
    marks = [
        was or path in missing
        for path, was in zip(*rows.select(["path", "missing"]).to_pydict().values(), strict=True)
    ]
    return rows.set_column(rows.column_names.index("missing"), "missing", pa.array(marks, pa.bool_()))


def compact(job: Job, all_partitions: list[Partition], stored: Stored, *merged: Merged) -> Totals:
    """Write the stage's table, and delete the parts that went into it."""
    hold, ledger = job.hold, job.stage.ledger
    dropped = [own.dropped.open() for own in merged if own.dropped]
    if job.prune and (pruned := {key for keys, _ in dropped for key in keys}):
        job.stage.forget(hold, pruned)  # first, since after a kill only these rows would lead us to it
    is_as_stored = stored.table == ledger.table and not stored.parts and not any(own.name for own in merged)
    if not is_as_stored or any(partition.extras for partition in all_partitions):
        write_table(hold, ledger, all_partitions, stored, [own.name for own in merged])
    remove_parts(hold, [*stored.parts, *(part for own in merged for part in own.parts)])
    hold.tidy(name for _, names in dropped for name in names)
    reused, without_prints, pruned_rows, complete = zip(*(own.totals for own in merged), strict=True)
    return Totals(sum(reused), sum(without_prints), sum(pruned_rows), all(complete))


def write_table(
    hold: Hold, ledger: Ledger[Any], all_partitions: list[Partition], stored: Stored, merged: list[str | None]
) -> None:
    ours = schema_of(ledger.row_type)
    fields = {field.name: field for field in ours}
    extras = {chunk.name for partition in all_partitions for chunk in partition.extras}
    for source in filter(None, (stored.table, *extras)):
        with parquet_file(hold.folder, source) as file:
            fields |= {
                name: file.schema_arrow.field(name).with_nullable(True)
                for name in extra_names(file.schema_arrow, ours)
            }
    schema = pa.schema(fields.values())
    with hold.writing(ledger.table) as stream, pq.ParquetWriter(stream, schema) as writer:
        for partition, name in zip(all_partitions, merged, strict=True):
            rows = (
                pa.ipc.open_stream(hold.folder.read(name)).read_all()
                if name
                else rows_of(hold, ledger, partition)
            )
            if len(rows):
                writer.write_table(aligned(rows, schema), row_group_size=partitions.FILES_PER_PARTITION)


def remove_parts(hold: Hold, oldest_first: list[str]) -> None:
    """One at a time, so that a kill cannot leave an old part without the newer one that overrules it."""
    for part in oldest_first:
        hold.remove([part])
    hold.tidy(oldest_first)


def salvage(hold: Hold, ledger: Ledger[Any]) -> None:
    """After Ctrl-C: put the rows that were finished into the table, where users look for them."""
    stored = ledger.survey(hold)
    if stored.parts:
        everything = partitions.cut([], stored.chunks)
        write_table(hold, ledger, everything, stored, [None] * len(everything))
        remove_parts(hold, stored.parts)
