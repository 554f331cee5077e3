"""What the rows of every stage have in common, and the output files that they record."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from ridgeseg.columns import Int64, getter, once_per_type, schema_of

OK, FAILED = "ok", "failed"


def digest_of_file(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


class Output(NamedTuple):
    """A file that a stage wrote into the run."""

    name: str
    digest: str | None  # of what was written; None in the rows of release 0.1.0
    edit_digest: str | None = None  # of the correction that a person has put in its place


@dataclass(frozen=True)
class Row:
    """A stage's result for one print. A subclass adds columns, all with defaults.

    A row records each file that it wrote in two columns, `NAME_path` and `NAME_digest`. That is how
    a spoiled file is noticed, and how ours are told from other people's.
    """

    path: str = ""
    record: int | None = None
    status: str = OK
    error: str | None = None
    missing: bool = False  # the print is no longer in the input
    stamp: Int64 | None = None  # a digest of everything that decided the row
    leftovers: tuple[Output, ...] = ()  # in a failed row: what was written before it failed

    def failed(self, cause: str) -> Self:
        """The same print, with no result."""
        return type(self)(self.path, self.record, FAILED, cause)


@once_per_type
def _output_getters(kind: type) -> list[Callable[[Any], Any]]:
    """For each of a row type's outputs, a function from a row to the fields of an `Output`."""
    columns = schema_of(kind).names
    stems = (column.removesuffix("_path") for column in columns if column.endswith("_path"))
    wanted = ([f"{stem}_{part}" for part in ("path", "digest", "edit_digest")] for stem in stems)
    return [
        getter(kind, *(name for name in names if name in columns)) for names in wanted if names[1] in columns
    ]


def outputs_of(rows: Iterable[Row]) -> dict[str, Output]:
    """By name, leftovers included."""
    found = {}
    for row in rows:
        found.update({output.name: output for output in row.leftovers})
        for values in (get(row) for get in _output_getters(type(row))):
            if values[0]:
                found[values[0]] = Output(*values)
    return found
