"""Writes a manifest, with a seal by which a later command can tell that nobody has edited it."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeseg.batch.extras import extra_names
from ridgeseg.batch.partitions import parquet_file, take
from ridgeseg.catalog import manifest
from ridgeseg.catalog.places import Whereabouts
from ridgeseg.storage import Folder
from ridgeseg.storage.hold import Hold

# The seal is in the footer, and is the SHA-256 of every byte before it. Tools that copy the footer's
# metadata, as pyarrow does, therefore cannot keep it valid.
SEAL_KEY, SEAL_START, SEAL_LENGTH = "ridgeseg", b"sealed with sha256:", 64
BLOCK = 2**20


def write_manifest_file(
    hold: Hold, name: str, table: str, ours: pa.Schema, root: Whereabouts, truth: Whereabouts
) -> None:
    """Copy the manifest's columns, and users' own, out of a stage's `table`, whose schema is `ours`."""
    constants = {
        "format_version": manifest.FORMAT_VERSION,
        "root": root.relative,
        "root_absolute": root.absolute,
        "truth_root": truth.relative,
        "truth_root_absolute": truth.absolute,
    }
    with parquet_file(hold.folder, table) as source, tempfile.TemporaryFile() as draft:
        extras = [n for n in extra_names(source.schema_arrow, ours) if n not in manifest.SCHEMA.names]
        schema = pa.schema([*manifest.SCHEMA, *map(source.schema_arrow.field, extras)])
        with pq.ParquetWriter(draft, schema) as writer:
            for rows in _present_rows(
                source, [name for name in schema.names if name in source.schema_arrow.names]
            ):
                columns = dict(zip(rows.column_names, rows.columns, strict=True))
                columns |= {"dpi_written": rows["dpi"], "latent_written": rows["latent"]}
                for column, value in constants.items():
                    columns[column] = pa.repeat(pa.scalar(value, schema.field(column).type), len(rows))
                writer.write_table(pa.table(columns, schema=schema))
            writer.add_key_value_metadata({SEAL_KEY: SEAL_START + b"0" * SEAL_LENGTH})
        draft.write(_hash_up_to_seal(draft))
        draft.seek(0)
        with hold.writing(name) as file:
            shutil.copyfileobj(draft, file)


def _present_rows(source: pq.ParquetFile, columns: list[str]) -> Iterator[pa.Table]:
    for group in range(source.num_row_groups):
        rows = source.read_row_group(group, [*columns, "missing"], use_threads=False)
        present = [row for row, missing in enumerate(rows["missing"].to_pylist()) if not missing]
        if present:
            yield (rows if len(present) == len(rows) else take(rows, present)).select(columns)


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
