"""What a command tells its user when it ends."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ridgeseg.catalog.walk import skipped_text
from ridgeseg.evaluation.tables import Table, printable

MOST_FAILURES = 5  # to name
NO_MASK = "there is no mask for this truth"


class Tally(NamedTuple):
    """How many rows have some trouble, and the first few paths with their causes."""

    rows: int = 0
    examples: tuple[tuple[str, str], ...] = ()

    def lines(self, label: str, column: str) -> list[str]:
        lines = [printable(f"{label}: {path}: {cause}") for path, cause in self.examples]
        if self.rows > len(lines):
            lines.append(f"... and {self.rows - len(lines)} more; see the {column} column.")
        return lines


@dataclass(frozen=True)
class Summary:
    """What a command did, as counts and tables. `print` shows it, and run.json holds its numbers."""

    images: int
    failed: int
    with_truth: int
    failures: list[tuple[str, str]]  # the first few paths and causes
    skipped: dict[str, int] = field(default_factory=dict)
    flags: dict[str, int] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    means: dict[str, dict[str, float | None]] = field(default_factory=dict)  # by database and column
    reused: int = 0  # files that an earlier call had finished
    edited: int = 0
    missing: int = 0  # prints that are no longer in the input, and whose results are kept
    missing_paths: list[str] = field(default_factory=list)  # the first few
    pruned: int = 0
    dpi_assumed: int = 0
    dpi_estimated: int = 0
    without_mask: int = 0  # of the failed: truths that `evaluate` was given no mask for
    not_scored: Tally = Tally()  # noqa: RUF009
    not_drawn: Tally = Tally()  # noqa: RUF009
    remarks: list[str] = field(default_factory=list)  # a later stage's own

    def skipped_text(self) -> str:
        return skipped_text(self.skipped)

    def notes(self) -> list[str]:
        flags = ", ".join(f"{count} {flag}" for flag, count in self.flags.items() if flag != "edited")
        missing = printable(
            ", ".join(self.missing_paths) + (", ..." if self.missing > len(self.missing_paths) else "")
        )
        optional = (
            (
                self.without_mask,
                f"Truths with no mask: {self.without_mask}. The errors above leave them out.",
            ),
            (self.reused, f"Files already done, and kept: {self.reused}."),
            (self.edited, f"Corrected masks, kept and measured: {self.edited}."),
            (
                self.missing,
                f"Missing from the input: {self.missing} ({missing}). Their results stay until --prune.",
            ),
            (self.pruned, f"Pruned: {self.pruned}."),
            (self.dpi_assumed, f"Resolution not stated, and assumed to be 500 dpi: {self.dpi_assumed}."),
            (self.dpi_estimated, f"Resolution estimated from the ridges: {self.dpi_estimated}."),
            (flags, f"Worth a look (see the flags column): {flags}."),
            (self.skipped, printable(f"Skipped {self.skipped_text()}.")),
        )
        counts = (
            f"Images: {self.images}, of which {self.images - self.failed} ok, {self.failed} failed, "
            f"{self.with_truth} with truth."
        )
        return [counts, *(text for applies, text in optional if applies), *self.remarks]

    def problems(self) -> list[str]:
        """A line for each of the first few things that went wrong; empty if nothing did."""
        return [
            *Tally(self.failed, tuple(self.failures)).lines("Failed", "error"),
            *self.not_scored.lines("Not scored", "score_error"),
            *self.not_drawn.lines("No picture", "picture_error"),
        ]

    def __str__(self) -> str:
        return "\n\n".join(
            [*(table.as_text() for table in self.tables), "\n".join(self.notes() + self.problems())]
        )

    def as_json(self) -> dict[str, Any]:
        """The numbers, for run.json."""
        counts = {name: value for name, value in vars(self).items() if isinstance(value, int)}
        counts |= {"not_scored": self.not_scored.rows, "not_drawn": self.not_drawn.rows}
        return {"ok": self.images - self.failed, **counts, "flags": self.flags, "means": self.means}
