"""Writes a manifest, with a seal by which a later command can tell that nobody has edited it."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeseg.batch.extras import extra_names
from ridgeseg.batch.partitions import Chunk, Span, parquet_file, read_span
from ridgeseg.catalog import manifest
from ridgeseg.catalog.places import Whereabouts
from ridgeseg.catalog.plan import Truth, TruthUsed
from ridgeseg.columns import conform, schema_of, to_table
from ridgeseg.errors import RidgesegError
from ridgeseg.runs.results import Result
from ridgeseg.storage import Folder
from ridgeseg.storage.hold import Hold

# The seal is in the footer, and is the SHA-256 of every byte before it. Tools that copy the footer's
# metadata, as pyarrow does, therefore cannot keep it valid.
SEAL_KEY, SEAL_START, SEAL_LENGTH = "ridgeseg", b"sealed with sha256:", 64
BLOCK, IN_MEMORY_BYTES = 2**20, 2**25


class Places(NamedTuple):
    """Where a manifest's collection and its truth are."""

    root: Whereabouts
    truth_root: Whereabouts

    @classmethod
    def of(cls, root: Folder, truth_root: Folder | None, holder: Folder) -> "Places":
        return cls(Whereabouts.of(root, holder), Whereabouts.of(truth_root, holder))


def write_plan(hold: Hold, name: str, plan: list[Chunk], places: Places) -> None:
    """The manifest as it stands before any file is read. What only reading can tell is null."""

    parts = (rows for chunk in plan for rows in read_span(hold.folder, [chunk], Span()))
    tables = (conform(_with_truth_columns(rows), manifest.ManifestRow) for rows in parts)
    _write_sealed(hold, name, manifest.SCHEMA, tables, places)


def _with_truth_columns(plan: pa.Table) -> pa.Table:
    """A manifest's row names one truth: the likeliest, if it is for that very record."""
    nothing, used = TruthUsed(), []
    for truths, record in zip(plan["truths"].to_pylist(), plan["record"].to_pylist(), strict=True):
        first = Truth(**truths[0]) if truths else None
        used.append(TruthUsed.of(first, None) if first and first.record in (None, record) else nothing)
    columns = to_table(used, TruthUsed)
    return pa.table([*plan.columns, *columns.columns], [*plan.column_names, *columns.column_names])


def write_manifest_file(hold: Hold, name: str, table: str, places: Places) -> None:
    """The manifest with what reading found, and users' own columns, from a table of results."""
    with parquet_file(hold.folder, table) as source:
        stored = source.schema_arrow
        extras = [own for own in extra_names(stored, schema_of(Result)) if own not in manifest.SCHEMA.names]
        schema = pa.schema([*manifest.SCHEMA, *map(stored.field, extras)])

        def tables() -> Iterator[pa.Table]:
            for group in range(source.num_row_groups):
                rows = source.read_row_group(
                    group, [n for n in schema.names if n in stored.names], use_threads=False
                )
                yield rows.append_column("dpi_written", rows["dpi"]).append_column(
                    "latent_written", rows["latent"]
                )

        _write_sealed(hold, name, schema, tables(), places)


def _write_sealed(
    hold: Hold, name: str, schema: pa.Schema, tables: Iterator[pa.Table], places: Places
) -> None:
    constants = {
        "format_version": manifest.FORMAT_VERSION,
        "root": places.root.relative,
        "root_absolute": places.root.absolute,
        "truth_root": places.truth_root.relative,
        "truth_root_absolute": places.truth_root.absolute,
    }
    with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as draft:
        with pq.ParquetWriter(draft, schema) as writer:
            for rows in tables:
                columns = dict(zip(rows.column_names, rows.columns, strict=True))
                for column, value in constants.items():
                    columns[column] = pa.repeat(pa.scalar(value, schema.field(column).type), len(rows))
                writer.write_table(pa.table(columns, schema=schema))
            writer.add_key_value_metadata({SEAL_KEY: SEAL_START + b"0" * SEAL_LENGTH})
        draft.write(_hash_up_to_seal(draft))
        draft.seek(0)
        with hold.writing(name) as file:
            shutil.copyfileobj(draft, file)


def _hash_up_to_seal(file: IO[bytes]) -> bytes:
    """Leaves the file's position at the seal. Empty if it has none."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - 8))
    footer = file.seek(max(0, size - 8 - int.from_bytes(file.read(4), "little")))
    found = file.read().find(SEAL_START)
    if found < 0:
        return b""
    digest, end = hashlib.sha256(), footer + found + len(SEAL_START)
    file.seek(0)
    while block := file.read(min(BLOCK, end - file.tell())):
        digest.update(block)
    return digest.hexdigest().encode()


def is_untouched(folder: Folder, name: str) -> bool:
    """Whether the file is a manifest just as ridgeseg wrote it."""
    with folder.open(name) as file:
        expected = _hash_up_to_seal(file)
        return bool(expected) and file.read(SEAL_LENGTH) == expected


def predates_seals(folder: Folder, name: str) -> bool:
    """Whether it looks as release 0.1.0 wrote it. An edit made with pyarrow would look the same."""
    with suppress(RidgesegError), parquet_file(folder, name) as file:
        columns = file.schema_arrow.names
        is_by_pyarrow = "arrow" in file.metadata.created_by and not file.schema_arrow.metadata
        return is_by_pyarrow and "root_absolute" in columns and "dpi_written" not in columns
    return False
