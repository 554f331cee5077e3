"""A run folder: its run.json, its tables, and where its collection is."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import pyarrow as pa

from ridgeseg.batch.partitions import parquet_file
from ridgeseg.catalog.layout import HOME, RESULTS, RUN_FILE, RUN_KIND, is_run
from ridgeseg.catalog.places import Whereabouts, Witness, find_again
from ridgeseg.catalog.plan import real_name
from ridgeseg.columns import conform, from_table
from ridgeseg.errors import RidgesegError
from ridgeseg.runs.results import Result
from ridgeseg.storage import Folder, Location, open_folder
from ridgeseg.storage.hold import Hold, holding

FORMAT_VERSION = 2
SAMPLE_ROWS = 256


@dataclass(frozen=True)
class RunInfo:
    """What run.json holds. docs/schemas.md describes each key."""

    kind: str = RUN_KIND
    format_version: int = FORMAT_VERSION
    complete: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    pictures: list[str] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)
    versions: dict[str, str | None] = field(default_factory=dict)
    root: str | None = None
    root_absolute: str | None = None
    truth_root: str | None = None
    truth_root_absolute: str | None = None
    reserved: list[str] = field(default_factory=list)  # the names that later commands have taken
    verified_ns: int = 0  # an image that has changed in any way since this time is hashed again


class Run:
    """A run folder, which may not exist yet."""

    def __init__(self, location: Location) -> None:
        self.folder = open_folder(location)
        self.info = RunInfo()
        self.exists = False

    @classmethod
    def finished(cls, location: Location) -> "Run":
        """An existing run that has results, to read."""
        run = cls(location)
        run.load()
        if not run.exists:
            raise RidgesegError(f"{run.folder.location} is not a run: it has no {RUN_FILE} from ridgeseg")
        if not run.folder.stat(RESULTS):
            raise RidgesegError(f"{run.folder.location} has no results yet; repeat its command to finish it")
        return run

    def load(self) -> None:
        self.exists = is_run(self.folder)
        if not self.exists:
            return
        try:
            stored = json.loads(self.folder.read(RUN_FILE))
        except ValueError as error:
            raise RidgesegError(f"{self.folder.location}/{RUN_FILE} is damaged: {error}") from error
        self.info = RunInfo(**{f.name: stored[f.name] for f in fields(RunInfo) if f.name in stored})
        if self.info.format_version > FORMAT_VERSION:
            raise RidgesegError(f"{self.folder.location} comes from a newer ridgeseg; upgrade to open it")

    @contextmanager
    def held(self) -> Iterator[Hold]:
        """Sole use of the folder, for as long as the block lasts."""
        with holding(self.folder, HOME) as hold:
            self.load()
            yield hold

    def save(self, hold: Hold, **changes: Any) -> None:
        """Change these fields of run.json."""
        info = replace(self.info, **changes)
        if info != self.info or not self.exists:
            with hold.writing(RUN_FILE) as file:
                file.write(json.dumps(asdict(info), indent=2).encode())
        self.info, self.exists = info, True

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse to take a name under which the user keeps something."""
        for name in names:
            if name not in (*self.info.reserved, *self.info.pictures) and self.folder.exists(name):
                raise RidgesegError(
                    f"{self.folder.location}/{name} was not written by ridgeseg; move it first"
                )

    def reserve(self, hold: Hold, names: Iterable[str]) -> None:
        """Record that these files and folders are ours: listing skips them, and --prune looks in them."""
        self.check_free(names := set(names))
        self.save(hold, reserved=sorted(names.union(self.info.reserved)))

    def results(self, columns: list[str] | None = None) -> pa.Table:
        """Columns of results.parquet, with today's types whichever release or tool saved it."""
        return read_columns(self.folder, RESULTS, Result, columns)

    def _sample(self, column: str) -> list[Result]:
        """Some rows that have a value in this column."""
        if not self.folder.stat(RESULTS):
            return []
        with parquet_file(self.folder, RESULTS) as file:
            for batch in file.iter_batches(SAMPLE_ROWS, use_threads=False):
                rows = conform(pa.table(batch), Result)
                if rows[column].null_count < len(rows):
                    return from_table(rows, Result)
        return []

    def find_root(self) -> Folder | None:
        """Where the collection is now; None if it is neither beside the run nor at its old place."""
        witnesses = [
            Witness(real_name(row.path, row.facts.path_bytes), sha256=row.facts.sha256)
            for row in self._sample("sha256")
            if row.facts.sha256
        ]
        return find_again(Whereabouts(self.info.root, self.info.root_absolute), self.folder, witnesses)

    def find_truth_root(self) -> Folder | None:
        """Likewise for the truth folder."""
        if self.info.truth_root is None:
            return None
        used = (row.score.truth for row in self._sample("truth_path"))
        witnesses = [Witness(truth.name, sha256=own.truth_sha256) for own in used for truth in own.again()]
        return find_again(
            Whereabouts(self.info.truth_root, self.info.truth_root_absolute), self.folder, witnesses
        )


def read_columns(folder: Folder, table: str, kind: type, columns: list[str] | None = None) -> pa.Table:
    """Some or all columns of a table of `kind`; one that it lacks has its default."""
    with parquet_file(folder, table) as file:
        present = None if columns is None else [name for name in columns if name in file.schema_arrow.names]
        return conform(file.read(present, use_threads=False), kind, columns)
