"""A manifest file: its columns, and reading one that pandas, Polars, DuckDB or pyarrow has saved again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeseg.catalog.places import Whereabouts, Witness, find_again
from ridgeseg.catalog.plan import Facts, TruthUsed, real_name
from ridgeseg.columns import conform, from_table, schema_of
from ridgeseg.errors import RidgesegError
from ridgeseg.storage import Folder
from ridgeseg.storage.folder import stays_inside

FORMAT_VERSION = 2
SAMPLE_ROWS = 1024


@dataclass(frozen=True)
class ManifestRow:
    """One print in a manifest. The places are columns because pandas drops a file's metadata."""

    path: str | None = None
    record: int | None = None
    status: str | None = None
    error: str | None = None
    facts: Facts = field(default_factory=Facts)
    truth: TruthUsed = field(default_factory=TruthUsed)
    # Copies of two columns as they were written, by which an edit to either is noticed.
    dpi_written: float | None = None
    latent_written: bool | None = None
    format_version: int | None = None
    root: str | None = None
    root_absolute: str | None = None
    truth_root: str | None = None
    truth_root_absolute: str | None = None


SCHEMA = schema_of(ManifestRow)


@dataclass(frozen=True)
class ManifestFile:
    """A manifest that is given as the input."""

    holder: Folder
    name: str

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        try:
            with self.holder.open(self.name) as stream:
                file = pq.ParquetFile(stream)
                if "path" not in file.schema_arrow.names:
                    raise RidgesegError("it has no path column")
                if not file.metadata.num_rows:
                    raise RidgesegError("it has no rows")
                yield file
        except (pa.ArrowException, RidgesegError) as error:
            raise RidgesegError(f"{self.name} is not a usable manifest: {error}") from error

    def read(self) -> tuple[pa.Table, list[ManifestRow]]:
        """The table as it is, and its rows."""
        with self._opened() as file:
            table = file.read(use_threads=False)
            return table, self._rows(table)

    def _rows(self, table: pa.Table) -> list[ManifestRow]:
        rows = from_table(conform(table, ManifestRow), ManifestRow)
        if any((row.format_version or 1) > FORMAT_VERSION for row in rows):
            raise RidgesegError("it comes from a newer ridgeseg; upgrade to read it")
        if not all(row.path for row in rows):
            raise RidgesegError("a row has no path")
        if len({row.root_absolute for row in rows} - {None}) > 1:
            raise RidgesegError("it mixes collections; make one manifest of a folder that holds them all")
        if len({row.truth_root_absolute for row in rows} - {None}) > 1:
            raise RidgesegError("it mixes truth folders; make one manifest with a folder that holds them all")
        return rows

    def _first_rows_with(self, column: str) -> list[ManifestRow]:
        """Only a sample is read, since the process that plans a run must stay small."""
        with self._opened() as file:
            if column in file.schema_arrow.names:
                for batch in file.iter_batches(SAMPLE_ROWS, use_threads=False):
                    if batch[column].null_count < len(batch):
                        return self._rows(pa.table(batch.filter(batch[column].is_valid())))
        return []

    def find_root(self) -> Folder:
        rows = self._first_rows_with("root") or self._first_rows_with("root_absolute")
        if not rows:
            raise RidgesegError(
                f"{self.name} has no root column; keep every column when filtering a manifest"
            )
        witnesses = [
            Witness(self.name_in_collection(row), row.facts.size, row.facts.mtime_ns, row.facts.sha256)
            for row in rows
        ]
        return self._found(Whereabouts(rows[0].root, rows[0].root_absolute), witnesses)

    def find_truth_root(self) -> Folder | None:
        rows = self._first_rows_with("truth_path")
        if not rows:
            return None
        placed = self._first_rows_with("truth_root") or self._first_rows_with("truth_root_absolute")
        if not placed:
            raise RidgesegError(f"{self.name} names truth masks but has no truth_root; fill that column in")
        witnesses = [
            Witness(t.name, sha256=row.truth.truth_sha256) for row in rows for t in row.truth.again()
        ]
        return self._found(Whereabouts(placed[0].truth_root, placed[0].truth_root_absolute), witnesses)

    def _found(self, stored: Whereabouts, witnesses: list[Witness]) -> Folder:
        folder = find_again(stored, self.holder, witnesses)
        if folder is None:
            raise RidgesegError(
                f"the files of {self.name} are neither at {stored.relative} beside it nor at "
                f"{stored.absolute}; move a manifest together with its collection, or make it again"
            )
        return folder

    def name_in_collection(self, row: ManifestRow) -> str:
        return self.inside(real_name(row.path or "", row.facts.path_bytes))

    def inside(self, name: str) -> str:
        """The name, provided that it stays within its folder."""
        if not stays_inside(name):
            raise RidgesegError(f"{self.name} lists {name!r}, which is not a path inside its collection")
        return "/".join(part for part in name.split("/") if part != ".")
