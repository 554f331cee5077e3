"""Sees that an image which crashes, hangs or outgrows its worker process fails alone."""

import re
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ridgeseg.batch.processes import Pool, WorkerDied
from ridgeseg.batch.worker import NOWHERE, WHOLE_FILE, note_position
from ridgeseg.errors import BadImage, CannotWrite, RidgesegError

Value = TypeVar("Value")

BYTES_PER_PIXEL = 40  # at the worst, while a 16-bit colour image is decoded
OUT_OF_MEMORY = re.compile("Insufficient memory|Failed to allocate|bad_alloc")  # OpenCV, onnxruntime
MOST_DEATHS = 3  # of one task's worker, with no image to blame


class NeedsRoom(Exception):
    """The image at hand needs more than a worker's share of memory, so others must wait for it."""

    def __init__(self, file: int, room: int) -> None:
        super().__init__(file, room)
        self.file, self.room = file, room


@dataclass
class Guard:
    """In a worker: told of each image before it is touched, so that its parent knows whom to blame."""

    room: float  # bytes
    fatal: dict[tuple[int, int], str]  # by file and record: why it killed an earlier worker
    file: int = NOWHERE

    def begin_file(self, file: int) -> None:
        """Raises `BadImage` if opening this file has already killed a worker."""
        self.file = file
        self._begin(WHOLE_FILE, 0)

    def allow_for(self, size: int) -> None:
        """Give the opening of a file of this many bytes as long as that many pixels would get."""
        self._begin(WHOLE_FILE, size)

    def begin_print(self, record: int | None, pixels: int) -> None:
        """Raises `BadImage` if this print has already killed a worker."""
        self._begin(record or WHOLE_FILE, pixels)
        if pixels * BYTES_PER_PIXEL > self.room:
            raise NeedsRoom(self.file, pixels * BYTES_PER_PIXEL)

    def _begin(self, record: int, pixels: int) -> None:
        if cause := self.fatal.get((self.file, record)):
            raise BadImage(cause)
        note_position(self.file, record, pixels)

    def wait_for(self, loading: Callable[[], None]) -> float:
        """Do what no image's time limit should count, such as compiling, and return its seconds."""
        started = time.perf_counter()
        self.rest()
        loading()
        return time.perf_counter() - started

    def rest(self) -> None:
        """What follows is no image's fault, and may take as long as it needs."""
        note_position(NOWHERE)


def cause_of(error: Exception, path: str) -> str:
    """Why one image failed, for its row and the log. Errors that concern the whole run are raised again."""
    if isinstance(error, CannotWrite | NeedsRoom):
        raise error
    if isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error)):
        cause = "there is not enough memory for this image"
    else:
        cause = str(error) if isinstance(error, BadImage) else f"{type(error).__name__}: {error}"
    cause = cause.encode(errors="backslashreplace").decode()
    details = "" if isinstance(error, BadImage) else "".join(traceback.format_exception(error))
    print(f"Failed: {path!r}: {cause}\n{details}".rstrip(), file=sys.stderr)
    return cause


@dataclass
class Supervisor:
    """In a Dask task: hands work to the pool's processes, and collects what they print."""

    pool: Pool
    timeout: float
    printed: list[str] = field(default_factory=list)

    def _once(self, room: int, function: Callable[..., Value], *arguments: Any) -> Value:
        with self.pool.worker(room) as worker:
            try:
                return worker.call(function, arguments, self.timeout)
            finally:
                self.printed.append(worker.printed())

    def _gave_up(self, death: WorkerDied) -> RidgesegError:
        last_words = "".join(f"; it last printed: {line}" for line in self.printed[-1].splitlines()[-1:])
        return RidgesegError(
            f"a task failed {MOST_DEATHS} times, and no image is to blame: {death}{last_words}"
        )

    def call(self, function: Callable[..., Value], *arguments: Any) -> Value:
        """`function(*arguments)` in a worker process, tried again if that dies."""
        for _ in range(MOST_DEATHS):
            try:
                return self._once(self.pool.share, function, *arguments)
            except WorkerDied as death:
                last = death
        raise self._gave_up(last) from last

    def over_files(self, function: Callable[..., Value], files: int, *arguments: Any) -> list[Value]:
        """`function(*arguments, indexes, guard)` for ranges of indexes that together cover `files`.

        A print that hangs its worker, or crashes it twice, makes the guard raise `BadImage` next time.
        """
        waiting, values = [(range(files), self.pool.share)], []
        fatal: dict[tuple[int, int], str] = {}
        deaths: Counter[tuple[int, int]] = Counter()
        while waiting:
            indexes, room = waiting.pop()
            guard = Guard(room if room < self.pool.memory else float("inf"), fatal)
            try:
                values.append(self._once(room, function, *arguments, indexes, guard))
                continue
            except NeedsRoom as need:
                file, room = need.file, need.room
            except WorkerDied as death:
                file, culprit = death.file, (death.file, death.record)
                deaths[culprit] += 1
                if file not in indexes or culprit in fatal:
                    if deaths[culprit] >= MOST_DEATHS:
                        raise self._gave_up(death) from death
                    waiting.append((indexes, room))
                    continue
                if death.hung or deaths[culprit] > 1:  # once might be the machine's doing
                    fatal[culprit] = str(death)
                room = self.pool.memory if death.killed else room
            before, after = range(indexes.start, file), range(file + 1, indexes.stop)
            pieces = (after, self.pool.share), (range(file, file + 1), room), (before, self.pool.share)
            waiting += [piece for piece in pieces if piece[0]]
        return values
