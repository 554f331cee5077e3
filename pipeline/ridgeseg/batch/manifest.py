"""Builds a manifest: every file's headers and hash, read once, on the shard machinery."""

import shutil
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeseg.batch.execution import Execution
from ridgeseg.batch.ledger import Ledger, parquet_file
from ridgeseg.batch.shards import Job, Parts
from ridgeseg.catalog import manifest
from ridgeseg.catalog.prints import Print, Reader
from ridgeseg.catalog.selection import Collection, Selection, collect
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.summary import Summary, count_rows
from ridgeseg.storage import Folder, Location, open_folder, open_parent

ROWS = "rows.parquet"


@dataclass(frozen=True)
class ManifestJob(Job):
    schema = pa.schema([*manifest.IMAGE_COLUMNS, pa.field("stamp", pa.int64())])

    def work(self, item: Print, started: float) -> None:
        if item.truth:
            self.reader.truth_mask(item.truth, (item.row["height"], item.row["width"]))


def write_manifest(selection: Selection, out: Location, execution: Execution | None = None) -> Summary:
    """One row per print. An interrupted call resumes, from a hidden folder beside `out`."""
    holder, name = open_parent(out)
    _check_replaceable(holder, name)
    collection = collect(selection)
    work = open_folder(f"{holder.location}/.{name}.ridgeseg")
    reader = Reader(collection.root, collection.truth_root, selection.dpi)
    job = ManifestJob(reader, Parts(work, "parts", repr((reader.root.location, reader.dpi))))
    with work.locked("lock"):
        Ledger(job, ROWS, collection, {}).bring_up_to_date(execution or Execution())
        export_manifest(work, ROWS, collection, holder, name)
        with parquet_file(work, ROWS) as file:
            rows = file.read(["path", "error", "truth_path"])
        work.remove(ROWS)
    if work.is_local:
        shutil.rmtree(work.location, ignore_errors=True)
    return count_rows(rows, dict(collection.skipped))


def _check_replaceable(holder: Folder, name: str) -> None:
    if holder.stat(name) is None and not holder.is_folder(name):
        return
    with suppress(RidgesegError, OSError), parquet_file(holder, name) as file:
        # A manifest that pandas has saved again holds someone's work, and has pandas's metadata.
        if file.schema_arrow.names == manifest.SCHEMA.names and b"pandas" not in (
            file.schema_arrow.metadata or {}
        ):
            return
    raise RidgesegError(
        f"{holder.location}/{name} exists and is not a manifest that ridgeseg wrote; choose another --out"
    )


def export_manifest(folder: Folder, table: str, collection: Collection, holder: Folder, name: str) -> None:
    """Copy the manifest's columns out of a job's rows, and add where the collection is."""
    places = {
        "format_version": manifest.FORMAT_VERSION,
        **manifest.place_of("root", collection.root, holder),
        **manifest.place_of("truth_root", collection.truth_root, holder),
    }
    with (
        parquet_file(folder, table) as file,
        holder.writing(name) as stream,
        pq.ParquetWriter(stream, manifest.SCHEMA) as writer,
    ):
        for group in range(file.num_row_groups):
            rows = file.read_row_group(group, manifest.IMAGE_COLUMNS.names, use_threads=False)
            for field in manifest.PLACE_COLUMNS:
                rows = rows.append_column(
                    field, pa.repeat(pa.scalar(places[field.name], field.type), len(rows))
                )
            writer.write_table(rows)
