"""Has a run's rows, regions and minutiae follow its corrections, in batches in the background and at exit."""

import logging
import threading
import time
from contextlib import suppress

from ridgeseg.errors import RidgesegError
from ridgeseg.review.later_stages import follow_masks
from ridgeseg.review.live_run import LiveRun
from ridgeseg.review.saving import UNFOLLOWED
from ridgeseg.runs.reviews import Busy, holding_reviews

QUIET_SECONDS = 4.0  # without an edit, before a pass begins
RETRY_SECONDS = 15.0
REST_PER_PASS = 4  # a pass holds the run, so it is followed by a rest this many times as long

log = logging.getLogger("ridgeseg")


class Follower:
    """A thread that waits for a pause in the edits, and then makes a pass over the run."""

    def __init__(self, live: LiveRun) -> None:
        self.live = live
        self.problem: str | None = None  # of the last pass
        self._stopped = threading.Event()
        self._followed_revision: int | None = None
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def start(self) -> None:
        self._thread.start()

    @property
    def is_behind(self) -> bool:
        live = self.live
        if not live.is_writable:
            return False
        # A mask that no pass can follow, such as one of the wrong size, is tried once.
        is_new = live.has_masks_ahead and live.revision != self._followed_revision
        return is_new or live.folder.stat(UNFOLLOWED) is not None

    def finish(self) -> None:
        """End the background work, and follow whatever is left."""
        self._stopped.set()
        self._thread.join()
        self.problem = None
        if self.is_behind:
            self._follow()

    def _watch(self) -> None:
        if self.live.folder.is_local and not self._stopped.wait(1):  # the first page comes first
            self.live.sweep(self._stopped)
        pause, revision = QUIET_SECONDS, self.live.revision
        while not self._stopped.wait(pause):
            is_quiet, pause = revision == self.live.revision, QUIET_SECONDS
            if is_quiet and self.is_behind and self.live.run.info.complete:
                started = time.monotonic()
                self._follow()
                least = RETRY_SECONDS if self.problem else QUIET_SECONDS
                pause = max(least, REST_PER_PASS * (time.monotonic() - started))
            revision = self.live.revision

    def _follow(self) -> None:
        folder = self.live.folder
        try:
            mark = folder.read_if_there(UNFOLLOWED)
            follow_masks(self.live.run)
            with suppress(Busy), holding_reviews(folder, 0) as hold:
                if folder.read_if_there(UNFOLLOWED) == mark:  # else there has been another edit since
                    hold.remove([UNFOLLOWED])
        except (RidgesegError, OSError) as error:  # most often, another command has the run
            self.problem = str(error)
            log.info("The tables have yet to follow the corrections: %s", error)
            return
        self.live.refresh()
        self.problem, self._followed_revision = None, self.live.revision
