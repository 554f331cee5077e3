"""Which of a run's masks a person has accepted or corrected. docs/review.md describes review.parquet."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import pyarrow.parquet as pq

from ridgeseg.batch.outbox import State, state_of
from ridgeseg.batch.rows import OK, Output, digest_of_file
from ridgeseg.batch.stage import PrintKey
from ridgeseg.catalog.layout import HOME, MASKS
from ridgeseg.columns import from_table, schema_of, to_table
from ridgeseg.errors import BadImage, RidgesegError, reason
from ridgeseg.images import authorship
from ridgeseg.runs.folder import Run, read_columns
from ridgeseg.runs.results import OUTDATED_EDIT
from ridgeseg.storage import Folder
from ridgeseg.storage.folder import stays_inside
from ridgeseg.storage.hold import Hold, holding
from ridgeseg.storage.local import LocalFolder

REVIEWS = "review.parquet"
REVIEW_HOME = f"{HOME}/review"
SECONDS_BETWEEN_TRIES = 0.05


class Busy(RidgesegError):
    """The run cannot be written to for now, most often because another command has it."""


class Standing(StrEnum):
    """Where a print stands in a review."""

    WAITING = "waiting"
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    FAILED = "failed"
    MISSING = "missing"


REVIEWED = (Standing.ACCEPTED, Standing.CORRECTED)


@dataclass(frozen=True, slots=True)
class Review:
    """A row of review.parquet. An acceptance holds only for the very image and mask that were seen."""

    path: str = ""
    record: int | None = None
    accepted_sha256: str | None = None
    accepted_digest: str | None = None
    computed_mask: bytes | None = None  # the file that a correction replaced


@dataclass(frozen=True, slots=True)
class MaskRow:
    """The columns of results.parquet that a review needs of every print."""

    path: str
    record: int | None
    status: str
    missing: bool
    sha256: str | None
    dpi: float | None
    dpi_source: str | None
    flags: str | None
    mask_path: str | None
    mask_digest: str | None
    mask_edit_digest: str | None

    @property
    def key(self) -> PrintKey:
        return self.path, self.record

    @property
    def recorded(self) -> "MaskState":
        """The mask that the row describes."""
        return MaskState(self.mask_edit_digest or self.mask_digest, self.mask_edit_digest is not None)


class MaskState(NamedTuple):
    """Which file a print's mask is."""

    digest: str | None  # None in a row of release 0.1.0
    is_correction: bool


@contextmanager
def patiently(take: Callable[[], AbstractContextManager[Hold]], seconds: float) -> Iterator[Hold]:
    """The hold that `take` gives. Raises `Busy` if another still has it after so many seconds."""
    deadline = time.monotonic() + seconds
    with ExitStack() as stack:
        while True:
            try:
                hold = stack.enter_context(take())
                break
            except RidgesegError as error:
                if time.monotonic() > deadline:
                    raise Busy(str(error)) from error
                time.sleep(SECONDS_BETWEEN_TRIES)
        yield hold


def holding_reviews(run: Folder, seconds: float) -> AbstractContextManager[Hold]:
    """The right to change a run's reviews, waited for `patiently`.

    It is apart from the hold on the run, so that a review goes on while `segment` has that.
    """
    return patiently(lambda: holding(run, REVIEW_HOME), seconds)


def read_reviews(run: Run) -> dict[PrintKey, Review]:
    """The rows of review.parquet, by print; none if the run has never been reviewed."""
    if REVIEWS not in run.info.reserved or not run.folder.stat(REVIEWS):
        return {}
    rows = from_table(read_columns(run.folder, REVIEWS, Review), Review)
    return {(row.path, row.record): row for row in rows}


def write_reviews(hold: Hold, reviews: dict[PrintKey, Review]) -> None:
    """Replace review.parquet. The reviews must have been read under this same `holding_reviews`."""
    kept = (review for review in reviews.values() if review.accepted_digest or review.computed_mask)
    with hold.writing(REVIEWS) as file:
        pq.write_table(to_table(sorted(kept, key=lambda own: (own.path, own.record or 0)), Review), file)


def read_own_file(run: Folder, kind: str, name: str | None) -> bytes:
    """A file in the run's folder `kind`. A table may come from someone else, and must not lead elsewhere."""
    if not name:
        raise BadImage(f"the run has nothing in {kind}/ for this print")
    if not name.startswith(f"{kind}/") or not stays_inside(name):
        raise BadImage(f"{name} is not a name inside the run")
    try:
        if isinstance(run, LocalFolder) and not LocalFolder(run.path(kind)).name_of(
            LocalFolder(run.path(name))
        ):
            raise BadImage(f"{name} is a link that leads out of the run")
        return run.read(name)
    except OSError as error:
        raise BadImage(f"cannot read {name}: {reason(error)}") from error


def look_at_mask(run: Run, row: MaskRow) -> tuple[bytes, MaskState]:
    """The file that now lies in the mask's place. Raises `BadImage` if there is none to go by."""
    name = row.mask_path or ""
    data = read_own_file(run.folder, MASKS, name)
    digest, state = digest_of_file(data), state_of(data, name, Output(name, row.mask_digest))
    if state is State.SPOILED:
        raise BadImage(f"{name} is damaged; run segment again")
    is_new = state is State.THEIRS and digest != row.mask_edit_digest
    if is_new and not run.info.complete and authorship.is_as_written(data):
        raise BadImage("`segment` has made this mask again, and has yet to finish")
    return data, MaskState(digest, state is State.THEIRS)


def is_accepted(row: MaskRow, mask: MaskState, review: Review | None) -> bool:
    """Whether `review` accepts this very image and mask."""
    if review is None or review.accepted_digest is None:
        return False
    return review.accepted_sha256 == row.sha256 and mask.digest in (None, review.accepted_digest)


def standing_of(row: MaskRow, mask: MaskState, review: Review | None) -> Standing:
    """Where a print stands, given the mask that it has now."""
    if row.status != OK:
        return Standing.FAILED
    if row.missing:
        return Standing.MISSING
    accepted = is_accepted(row, mask, review)
    is_of_another_image = mask == row.recorded and OUTDATED_EDIT in (row.flags or "")
    if mask.is_correction and (accepted or not is_of_another_image):
        return Standing.CORRECTED
    return Standing.ACCEPTED if accepted else Standing.WAITING


def reviewed_rows(run: Run) -> list[MaskRow]:
    """The prints whose masks, as they now lie in the run, are accepted or corrected."""
    reviews = read_reviews(run)

    def is_reviewed(row: MaskRow) -> bool:
        try:
            return standing_of(row, look_at_mask(run, row)[1], reviews.get(row.key)) in REVIEWED
        except BadImage:
            return False

    rows = from_table(run.results(schema_of(MaskRow).names), MaskRow)
    return [row for row, wanted in zip(rows, run.folder.each(is_reviewed, rows), strict=True) if wanted]
