"""Reads files before they are needed, where a cold disk, a network or an object store makes work wait."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ridgeseg.storage.folder import REQUESTS_AT_ONCE, Folder, stays_inside

THREAD_NAME = "ridgeseg-ahead"
STEPS_AHEAD = 16
LARGEST_FILE = 2**22  # bytes. A larger one takes far longer to work on than to wait for
# A step is slow if it waits longer than this, in seconds and as a share of its time. Threads cost as much.
TOLERATED_WAIT, TOLERATED_SHARE = 0.0005, 0.1
SLOW_STEPS = 3  # in a row. Just one may have been another process's turn on the core


class File(NamedTuple):
    """A name in a folder, which need not exist."""

    folder: Folder
    name: str


class ReadAhead:
    """Fetches the files of the next few `steps`. `needs` names those that one step will probably read."""

    def __init__(self, steps: range, needs: Callable[[int], Iterable[File]]) -> None:
        self._steps, self._needs, self._next = steps, needs, steps.start
        self._began, self._waited, self._slow_steps = time.perf_counter(), 0.0, 0
        self._threads: ThreadPoolExecutor | None = None
        self._fetching: dict[File, Future[bytes]] = {}

    def reach(self, step: int) -> None:
        """Say that this step is about to begin."""
        if self._threads is None:
            if not self._is_slow(step):
                return
            self._threads = ThreadPoolExecutor(REQUESTS_AT_ONCE, THREAD_NAME)
        for coming in range(max(step, self._next), min(step + STEPS_AHEAD, self._steps.stop)):
            for file in self._needs(coming):
                if stays_inside(file.name):
                    self._fetching[file] = self._threads.submit(file.folder.read, file.name)
            self._next = coming + 1

    def _is_slow(self, step: int) -> bool:
        """A store is slow from the start, and a disk once its steps have shown it."""
        if step == self._steps.start and any(file.folder.is_remote for file in self._needs(step)):
            return True
        now = time.perf_counter()
        was_slow = self._waited > max(TOLERATED_WAIT, TOLERATED_SHARE * (now - self._began))
        self._began, self._waited, self._slow_steps = now, 0.0, self._slow_steps + 1 if was_slow else 0
        return self._slow_steps >= SLOW_STEPS

    def read(self, file: File) -> bytes:
        if self._fetching and file in self._fetching:
            # Held in a variable, a failed future would keep every caller's images alive, in a cycle.
            return self._fetching.pop(file).result()
        idle_before = _idle_clock()
        try:
            return file.folder.read(file.name)
        finally:
            self._waited += _idle_clock() - idle_before

    def stop(self) -> None:
        if self._threads:
            self._threads.shutdown(wait=False, cancel_futures=True)


def _idle_clock() -> float:
    """Seconds that pass only while this thread is not computing, as it is when it unpacks a zip."""
    return time.perf_counter() - time.thread_time()


_current: ContextVar[ReadAhead | None] = ContextVar("read_ahead", default=None)


@contextmanager
def reading_ahead(steps: range, needs: Callable[[int], Iterable[File]]) -> Iterator[ReadAhead]:
    """Within the block, this thread's calls of `read` get what has been fetched for them."""
    token = _current.set(ahead := ReadAhead(steps, needs))
    try:
        yield ahead
    finally:
        _current.reset(token)
        ahead.stop()


def read(folder: Folder, name: str) -> bytes:
    """`folder.read`, for bytes that may be a moment old. Whatever then deletes a file must not use it."""
    ahead = _current.get()
    return ahead.read(File(folder, name)) if ahead else folder.read(name)


def read_if_there(folder: Folder, name: str) -> bytes | None:
    try:
        return read(folder, name)
    except (FileNotFoundError, NotADirectoryError):
        return None
