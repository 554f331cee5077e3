"""What a stage is: a typed input, a typed row, a key, and the work between them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from ridgeseg.batch.guard import Guard
from ridgeseg.batch.ledger import Ledger, RowType
from ridgeseg.batch.outbox import Outbox
from ridgeseg.batch.parcel import Parcel
from ridgeseg.columns import digest_of
from ridgeseg.storage import Folder
from ridgeseg.storage.ahead import File
from ridgeseg.storage.hold import Hold

Input = TypeVar("Input")

PrintKey = tuple[str, int | None]  # path and record


class Bench(NamedTuple):
    """What a stage works with, for one file."""

    outbox: Outbox
    guard: Guard


class Totals(NamedTuple):
    """What one command did."""

    reused: int = 0  # files whose earlier work was kept
    without_prints: int = 0  # files that gave no row
    pruned: int = 0  # rows
    is_complete: bool = True  # every planned print has its row


@dataclass(frozen=True)
class Stage(ABC, Generic[Input, RowType]):
    """Turns each file's input rows into rows of its own. It travels to workers, so it holds only data.

    Inputs are records with a `path`, and come a file at a time: a stage sees all that share one.
    """

    input_type: ClassVar[type[Any]]
    # A stage that reads the collection keeps the rows of prints that have left it, until --prune.
    keeps_missing: ClassVar[bool] = False

    @property
    @abstractmethod
    def ledger(self) -> Ledger[RowType]:
        """Where its rows go."""

    @property
    @abstractmethod
    def key(self) -> int:
        """A digest of everything besides the input that decides a row. It is asked for every file."""

    @property
    def effort(self) -> float:
        """Rough seconds for each megabyte of pixels. It only sizes shards."""
        return 0.01

    def size_of(self, inputs: Sequence[Input]) -> float:
        """One file's work, relative to others. It only sizes shards."""
        return len(inputs)

    def stamp(self, inputs: Sequence[Input]) -> int:
        """Rows with this stamp need not be made again, if their files are sound and they `still_hold`."""
        return digest_of(self.key, inputs)

    def still_hold(self, inputs: Sequence[Input], rows: Sequence[RowType]) -> bool:
        """For whatever a stamp cannot show."""
        return True

    def is_absent(self, inputs: Sequence[Input]) -> bool:
        """Whether the input names a file that is not there, as a manifest or a link may."""
        return False

    def prepare(self, first: Sequence[Input]) -> None:
        """Load what every file needs, so that it counts towards no image's time."""

    def needs(self, inputs: Sequence[Input], out: Folder) -> list[File]:
        """What `work` will probably read, to fetch early. It reads whatever lies where it writes in `out`."""
        return []

    @abstractmethod
    def work(self, inputs: Sequence[Input], earlier: Sequence[RowType], bench: Bench) -> Iterable[RowType]:
        """One file's rows. It tells the guard of each print, and turns a print's errors into its row."""

    @abstractmethod
    def failed(self, inputs: Sequence[Input], cause: str) -> Iterable[RowType]:
        """The rows of a file on which `work` raised, or killed its process."""

    def reuses(self, rows: Sequence[RowType], earlier: Sequence[RowType]) -> bool:
        """Whether `work` got these rows without doing its main work again."""
        return False

    def may_pass(self, failed: RowType) -> bool:
        """Whether the print's earlier outputs may still be right, and so must stay."""
        return True

    def forget(self, hold: Hold, pruned: set[PrintKey]) -> None:
        """Remove what later stages made of these prints, whose own rows are about to go."""

    @abstractmethod
    def conclude(self, hold: Hold, totals: Totals) -> Any:
        """In a worker, once the table is written: derive other files from it, and return a summary."""


class Job(NamedTuple):
    """What every task of one graph carries. Its size depends on neither the collection nor the model."""

    hold: Hold
    parcel: Parcel[Stage[Any, Any]]
    generation: int
    prune: bool

    @property
    def stage(self) -> Stage[Any, Any]:
        return self.parcel.shared()
