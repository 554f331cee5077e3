"""A run that other commands, tabs and image editors may change while the page is open."""

import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ridgeseg.batch.rows import OK
from ridgeseg.catalog.layout import MASKS, RESULTS, RUN_FILE
from ridgeseg.catalog.naming import as_text
from ridgeseg.errors import BadImage, RidgesegError
from ridgeseg.evaluation.statistics import EXTERNAL
from ridgeseg.review.index import Index, id_of
from ridgeseg.runs.folder import Run
from ridgeseg.runs.results import Result
from ridgeseg.runs.reviews import (
    REVIEWS,
    MaskRow,
    MaskState,
    Review,
    Standing,
    is_accepted,
    look_at_mask,
    read_reviews,
    standing_of,
)
from ridgeseg.storage import Entry, Folder, Location
from ridgeseg.storage.local import LocalFolder
from ridgeseg.storage.zipped import ZipFolder

ANY_WRITE_PERMISSION = 0o222
ROWS_PER_SWEEP = 256


@dataclass(frozen=True)
class Seen:
    """One print, with the file that lay in its mask's place when it was looked at."""

    id: str
    row: Result
    mask_row: MaskRow
    review: Review | None
    state: MaskState
    data: bytes | None = None
    problem: str | None = None  # why there is no `data`

    @property
    def standing(self) -> Standing:
        return standing_of(self.mask_row, self.state, self.review)

    @property
    def is_accepted(self) -> bool:
        return is_accepted(self.mask_row, self.state, self.review)

    @property
    def is_ahead_of_row(self) -> bool:
        return _is_ahead(self.state, self.mask_row)

    @property
    def version(self) -> str:
        """A name for this image and mask together. An edit gives the one that it was made on."""
        return f"{(self.row.facts.sha256 or '')[:16]}-{self.state.digest}"


def _is_ahead(state: MaskState, row: MaskRow) -> bool:
    """Whether the row describes another mask than this one."""
    return state != row.recorded and (row.recorded.digest is not None or state.is_correction)


class LiveRun:
    """The newest results and reviews of a run. It reads and never writes. Any thread may use it."""

    index: Index
    root: Folder | None  # where the images are now
    truth_root: Folder | None

    def __init__(self, location: Location) -> None:
        self.run = Run.finished(location)
        self.folder = self.run.folder
        self.name = as_text(os.path.basename(self.folder.location))
        self.revision = 0  # grows with every change that the page should show
        self._lock = threading.RLock()
        self._loaded: dict[str, Entry | None] = {}
        self._reviews: dict[str, Review] = {}  # by id, as is the next
        self._ahead: dict[str, MaskState] = {}  # masks that their rows have yet to follow
        self._standings: tuple[int, NDArray[np.str_]] | None = None
        self._reload()

    @property
    def has_images(self) -> bool:
        """Whether its rows are of prints. A run of `evaluate` was given only masks."""
        return self.run.info.settings.get("method") != EXTERNAL

    @property
    def is_writable(self) -> bool:
        folder = self.folder
        if not isinstance(folder, LocalFolder):
            return not isinstance(folder, ZipFolder)
        places = filter(os.path.exists, (folder.location, folder.path(MASKS)))
        # The mode counts too, since root may write anywhere.
        return all(os.access(p, os.W_OK) and os.stat(p).st_mode & ANY_WRITE_PERMISSION for p in places)

    @property
    def has_masks_ahead(self) -> bool:
        return bool(self._ahead)

    def refresh(self) -> None:
        """Read again whichever tables have changed. While they cannot be read, the old ones stand."""
        with suppress(RidgesegError, OSError):
            self._reload()

    def _reload(self) -> None:
        with self._lock:
            now = {name: self.folder.stat(name) for name in (RUN_FILE, RESULTS, REVIEWS)}
            if now == self._loaded:
                return
            self.run.load()
            if now[RESULTS] != self._loaded.get(RESULTS):
                self.index = Index(self.run.results())
            if now[RESULTS] != self._loaded.get(RESULTS) or now[RUN_FILE] != self._loaded.get(RUN_FILE):
                self.root, self.truth_root = self.run.find_root(), self.run.find_truth_root()
                ahead, self._ahead = self._ahead, {}
                self._look_at_masks(self._positions(ahead))
            self._reviews = {id_of(key): review for key, review in read_reviews(self.run).items()}
            self._loaded = now
            self.revision += 1

    def _positions(self, ids: Iterable[str]) -> list[int]:
        return sorted(self.index.positions[id] for id in ids if id in self.index.positions)

    def look(self, id: str) -> Seen:
        """The print with this id. Raises `NoSuchPrint` if it is not the run's."""
        with self._lock:
            return self._look_at_rows([self.index.position(id)])[0]

    def look_at_many(self, ids: Sequence[str]) -> list[Seen]:
        """Those of these prints that the run still has."""
        with self._lock:
            return self._look_at_rows(self._positions(ids))

    def look_for(self, **values: object) -> list[Seen]:
        """The prints that have these values in their columns."""
        with self._lock:
            return self._look_at_rows(self.index.find(**values))

    def _look_at_rows(self, positions: Sequence[int]) -> list[Seen]:
        return list(self.folder.each(lambda pair: self._seen(*pair), self.index.rows(positions)))

    def _seen(self, row: Result, mask_row: MaskRow) -> Seen:
        id = id_of(mask_row.key)
        review = self._reviews.get(id)
        if row.status != OK:
            return Seen(id, row, mask_row, review, mask_row.recorded, problem=row.error)
        try:
            data, state = self._look_at_mask(mask_row)
        except BadImage as error:
            return Seen(id, row, mask_row, review, mask_row.recorded, problem=str(error))
        return Seen(id, row, mask_row, review, state, data)

    def _look_at_mask(self, row: MaskRow) -> tuple[bytes, MaskState]:
        """Read it, and remember it if it is not the one that its row describes."""
        id, ahead = id_of(row.key), None
        try:
            data, state = look_at_mask(self.run, row)
            ahead = state if _is_ahead(state, row) else None
            return data, state
        finally:
            if self._ahead.get(id) != ahead:
                if ahead:
                    self._ahead[id] = ahead
                else:
                    self._ahead.pop(id, None)
                self.revision += 1

    def _look_at_masks(self, positions: Sequence[int]) -> None:
        for row in self.index.mask_rows(positions):
            with suppress(BadImage):
                self._look_at_mask(row)

    def sweep(self, stopped: threading.Event) -> None:
        """Look at every mask, a few at a time, to find those that were corrected in another program."""
        start = 0
        while start < len(self.index.ids) and not stopped.wait(0.005):  # the pause lets requests in
            with self._lock:
                self._look_at_masks(range(len(self.index.ids))[start : start + ROWS_PER_SWEEP])
            start += ROWS_PER_SWEEP

    def standings(self) -> tuple[Index, NDArray[np.str_]]:
        """The results, and the `Standing` of each of their prints."""
        with self._lock:
            if self._standings is None or self._standings[0] != self.revision:
                standings = self.index.recorded_standings.copy()
                positions = self._positions({*self._reviews, *self._ahead})
                for position, row in zip(positions, self.index.mask_rows(positions), strict=True):
                    id = self.index.ids[position]
                    state = self._ahead.get(id, row.recorded)
                    standings[position] = standing_of(row, state, self._reviews.get(id))
                self._standings = self.revision, standings
            return self.index, self._standings[1]
