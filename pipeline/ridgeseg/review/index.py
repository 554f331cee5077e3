"""A run's results as they were at one moment, ready to search and sort."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ridgeseg.batch.partitions import take
from ridgeseg.batch.rows import OK
from ridgeseg.batch.stage import PrintKey
from ridgeseg.columns import from_table
from ridgeseg.runs.results import OUTDATED_EDIT, Result
from ridgeseg.runs.reviews import MaskRow, Standing

ANY_FLAG = "any"
# The columns that each order sorts by, before the name. Prints without a value come last.
ORDERS = {
    "worst": [("iou", "ascending"), ("confidence", "ascending")],
    "least-confident": [("confidence", "ascending")],
    "most-confident": [("confidence", "descending")],
    "name": [],
}


class NoSuchPrint(LookupError):
    """The page asked for a print that the run does not have, or no longer has."""


class Query(NamedTuple):
    """What the grid is to show. An empty field lets every print through."""

    search: str = ""
    flag: str = ""
    database: str = ""
    standing: str = ""
    order: str = ""


def id_of(key: PrintKey) -> str:
    """What the page calls a print. It is not a path, and it stays the same when the run grows."""
    digest = hashlib.blake2b(f"{key[1]}:{key[0]}".encode(), digest_size=9).digest()
    return base64.urlsafe_b64encode(digest).decode()


def _booleans(column: pa.ChunkedArray) -> NDArray[np.bool_]:
    return pc.fill_null(column, False).to_numpy()


class Index:
    """A run's prints by id. Each is known by its position in `table`, which has the columns of `Result`."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        keys = zip(table["path"].to_pylist(), table["record"].to_pylist(), strict=True)
        self.ids = [id_of(key) for key in keys]
        self.positions = {id: position for position, id in enumerate(self.ids)}
        self._sorted: dict[str, NDArray[np.intp]] = {}

    def position(self, id: str) -> int:
        if id not in self.positions:
            raise NoSuchPrint
        return self.positions[id]

    def rows(self, positions: Sequence[int]) -> list[tuple[Result, MaskRow]]:
        rows = take(self.table, list(positions))
        return list(zip(from_table(rows, Result), from_table(rows, MaskRow), strict=True))

    def mask_rows(self, positions: Sequence[int]) -> list[MaskRow]:
        return from_table(take(self.table, list(positions)), MaskRow)

    def find(self, **values: Any) -> list[int]:
        """The rows that have all these values."""
        wanted = np.ones(len(self.table), bool)
        for name, value in values.items():
            column = self.table[name]
            wanted &= _booleans(pc.is_null(column) if value is None else pc.equal(column, value))
        return np.flatnonzero(wanted).tolist()

    @property
    def is_scored(self) -> bool:
        return self.table["iou"].null_count < len(self.table)

    @cached_property
    def recorded_standings(self) -> NDArray[np.str_]:
        """Each print's standing by its row alone, which knows of no acceptance."""
        cases = {
            Standing.FAILED: ~_booleans(pc.equal(self.table["status"], OK)),
            Standing.MISSING: _booleans(self.table["missing"]),
            Standing.CORRECTED: _booleans(self.table["edited"]) & ~self._flagged(OUTDATED_EDIT),
        }
        return np.select(list(cases.values()), [case.value for case in cases], Standing.WAITING.value)

    @cached_property
    def databases(self) -> dict[str, int]:
        return dict(sorted(self._counts("database").items()))

    @cached_property
    def flags(self) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for flags, count in self._counts("flags").items():
            counts.update(dict.fromkeys([ANY_FLAG, *flags.split(",")], count))
        return dict(counts)

    def _counts(self, column: str) -> dict[str, int]:
        found = pc.value_counts(self.table[column]).to_pylist()
        return {each["values"]: each["counts"] for each in found if each["values"]}

    def _flagged(self, flag: str) -> NDArray[np.bool_]:
        flags = self.table["flags"]
        sets = [own for own in self._counts("flags") if flag == ANY_FLAG or flag in own.split(",")]
        return _booleans(pc.is_in(flags, pa.array(sets, pa.string())))

    def select(self, query: Query, standings: NDArray[np.str_]) -> list[str]:
        """The ids of the prints that a query asks for, in its order."""
        wanted = np.ones(len(self.table), bool)
        for word in query.search.split():
            wanted &= _booleans(pc.match_substring(self.table["path"], word, ignore_case=True))
        if query.flag:
            wanted &= self._flagged(query.flag)
        if query.database:
            wanted &= _booleans(pc.equal(self.table["database"], query.database))
        if query.standing:
            wanted &= standings == query.standing
        order = self._in_order(query.order if query.order in ORDERS else "worst")
        return [self.ids[position] for position in order[wanted[order]].tolist()]

    def _in_order(self, order: str) -> NDArray[np.intp]:
        if order not in self._sorted:
            keys = [*ORDERS[order], ("path", "ascending"), ("record", "ascending")]
            self._sorted[order] = pc.sort_indices(self.table, keys).to_numpy().astype(np.intp)
        return self._sorted[order]
