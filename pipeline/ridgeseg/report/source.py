"""A run as the report reads it: a few columns at a time, and whole rows only where they are shown."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa

from ridgeseg.batch.partitions import newest_rows, parquet_file, take
from ridgeseg.catalog.layout import RESULTS
from ridgeseg.columns import conform, from_table, schema_of
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.statistics import EXTERNAL, Numbers, numbers
from ridgeseg.runs.folder import SAMPLE_ROWS, Run, read_columns
from ridgeseg.runs.results import LEDGER, Result
from ridgeseg.storage import Folder, Location


class ReportedRun(Run):
    """A run that is only read. If it is unfinished, it has the rows that are done so far."""

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        self.load()
        self._columns: dict[str, pa.ChunkedArray] = {}
        self._unfinished = self._rows_so_far() if self.exists and not self.info.complete else None
        if self._unfinished is None:
            Run.finished(location)  # which says what is wrong with it

    def _rows_so_far(self) -> pa.Table | None:
        """None unless shards have published rows that the table does not hold yet."""
        parts = []
        for name in sorted(self.folder.names_under(LEDGER.parts)):
            with suppress(RidgesegError, FileNotFoundError):  # a command may be at work on it
                parts.append(read_columns(self.folder, name, Result))
        if not parts:
            return None
        earlier = [super().results()] if self.folder.stat(RESULTS) else []
        return newest_rows([*earlier, *parts], Result)

    @property
    def is_external(self) -> bool:
        """Whether `evaluate` made it."""
        return bool(self.info.settings.get("method") == EXTERNAL)

    @cached_property
    def root(self) -> Folder | None:
        return self.find_root()

    @cached_property
    def truth_root(self) -> Folder | None:
        return self.find_truth_root()

    def results(self, columns: list[str] | None = None) -> pa.Table:
        """These columns of the results. Each is read once."""
        columns = columns or schema_of(Result).names
        if new := [name for name in columns if name not in self._columns]:
            table = super().results(new) if self._unfinished is None else self._unfinished.select(new)
            self._columns.update(zip(new, table.columns, strict=True))
        return pa.table({name: self._columns[name] for name in columns})

    def replace_column(self, name: str, column: pa.ChunkedArray) -> None:
        """Give later calls of `results` this column; the run itself does not change."""
        self._columns[name] = column

    def column(self, name: str) -> pa.ChunkedArray:
        return self.results([name])[name]

    def numbers(self, name: str) -> Numbers:
        """A column as floats, with NaN for null."""
        return numbers(self.column(name))

    def rows(self, wanted: list[int]) -> list[Result]:
        """Whole rows, by number. Only the row groups that hold them are read."""
        if self._unfinished is not None:
            return from_table(take(self._unfinished, wanted), Result)
        found: dict[int, Result] = {}
        with parquet_file(self.folder, RESULTS) as file:
            start = 0
            for group in range(file.num_row_groups):
                end = start + file.metadata.row_group(group).num_rows
                if own := [row for row in wanted if start <= row < end]:
                    table = take(file.read_row_group(group, use_threads=False), [row - start for row in own])
                    found.update(zip(own, from_table(conform(table, Result), Result), strict=True))
                start = end
        return [found[row] for row in wanted]

    def _sample(self, column: str) -> list[Result]:
        return self.rows(np.flatnonzero(self.column(column).is_valid().to_numpy())[:SAMPLE_ROWS].tolist())
