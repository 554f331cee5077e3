"""Worker processes that may crash, hang or be killed without taking the run with them.

Dask's threads, locally and on a cluster's workers, each hand their task to one of these. No library
pool fits. None can say which image of a task killed a worker, or time images rather than tasks.
Those built on multiprocessing, Pebble among them, run a user's script again in each child, and a Dask
worker may not start them. In loky one death breaks the whole pool.
"""

import mmap
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ridgeseg.batch.machine import WORKER_BYTES
from ridgeseg.batch.worker import GREETING, NOWHERE, POSITION

BOOTSTRAP = (
    "import pickle, sys; sys.path[:], preload = pickle.load(sys.stdin.buffer); "
    "from ridgeseg.batch.worker import serve; serve(preload)"
)
ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # glibc would otherwise give back, and fault in again, every image's buffers.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
    "MALLOC_ARENA_MAX": "1",  # or each thread that reads ahead would keep buffers of its own
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "PYTHONIOENCODING": "utf-8:backslashreplace",
}
TICK = 0.5  # seconds between looks at a busy worker
PIXELS_PER_TIMEOUT = 5_000_000  # larger images get more time, in proportion
MOST_PRINTED_BYTES = 2**20  # kept for the log, of each call
KILLED = -9  # the status with which the system ends a process when memory runs out


class WorkerDied(Exception):
    """A worker process crashed, hung or was killed, at this file of its shard and this record."""

    def __init__(self, cause: str, file: int, record: int, hung: bool = False, killed: bool = False) -> None:
        super().__init__(cause)
        self.file, self.record, self.hung, self.killed = file, record, hung, killed


class Worker:
    """One child process."""

    def __init__(self, preload: str) -> None:
        self._shared = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._shared.write(POSITION.pack(NOWHERE, 0, 0))  # a sparse file would fault on a full disk
        self._position = mmap.mmap(self._shared.fileno(), POSITION.size)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", BOOTSTRAP],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._shared,
            env=os.environ | ENVIRONMENT,
        )
        self._replies: queue.SimpleQueue[tuple[bool, Any] | None] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        self._send((sys.path, preload))

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as stream, suppress(Exception):
            while stream.readline() not in (GREETING, b""):
                pass
            while True:
                self._replies.put(pickle.load(stream))
        self._replies.put(None)

    def _send(self, message: Any) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):  # a dead worker is noticed by its silence
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...], timeout: float) -> Any:
        """Raises what the function raises, or `WorkerDied`. Only time spent on one image is limited."""
        self._position[:] = POSITION.pack(NOWHERE, 0, 0)
        # A stopped worker would block a long write for ever, so the wait below must not share it.
        threading.Thread(target=self._send, args=(pickle.dumps((function, arguments)),), daemon=True).start()
        seen, waited = None, 0.0
        while True:
            with suppress(queue.Empty):
                reply = self._replies.get(timeout=TICK)
                break
            file, record, pixels = now = POSITION.unpack(self._position)
            seen, waited = now, waited + TICK if now == seen else 0
            allowed = timeout * max(1, pixels / PIXELS_PER_TIMEOUT)
            if file != NOWHERE and waited >= allowed:
                self.stop()
                raise WorkerDied(f"it hung its worker process for {allowed:g} s", file, record, hung=True)
        if reply is None:
            raise self._death()
        succeeded, value = reply
        if not succeeded:
            raise value
        return value

    def _death(self) -> WorkerDied:
        file, record, _ = POSITION.unpack(self._position)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(TICK)  # so that the status is its own, and not that of our kill
        status = self.stop()
        if status == KILLED:
            cause = "its worker process was killed, most likely for lack of memory"
            return WorkerDied(cause, file, record, killed=True)
        how = (signal.strsignal(-status) or "a signal") if status < 0 else f"exit status {status}"
        return WorkerDied(f"it crashed its worker process ({how})", file, record)

    def printed(self) -> str:
        """What it has printed since this was last asked. It must be idle or dead."""
        self._shared.seek(POSITION.size)
        text = self._shared.read(MOST_PRINTED_BYTES)
        self._shared.seek(POSITION.size)
        with suppress(OSError):  # Windows will not shorten a mapped file
            self._shared.truncate()
        return text.decode(errors="replace")

    def stop(self) -> int:
        """Kill the process, and return its exit status."""
        assert self._process.stdin is not None
        self._process.kill()
        status = self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()
        return status

    def __del__(self) -> None:
        self._shared.close()


class Pool:
    """Starts workers as threads ask for them, keeps them for the next task, and shares out memory."""

    def __init__(self, preload: str) -> None:
        """`preload` is the module that workers import while they wait for their first call."""
        self._preload = preload
        self._idle: list[Worker] = []
        self._all: set[Worker] = set()
        self._changed, self._queue = threading.Condition(), threading.Lock()
        self._closed = False
        self.memory = self.share = self._free = 0

    def limit(self, workers: int, memory: int) -> None:
        """What is left of `memory` once the processes are loaded is for images: a `share` each."""
        self.memory = self._free = max(workers, memory - (workers + 1) * WORKER_BYTES)
        self.share = self.memory // workers

    def warm(self, count: int) -> None:
        """Start workers early, so that they import while the caller does something else."""
        with self._changed:
            while len(self._all) < count:
                self._idle.insert(0, self._started())

    def _started(self) -> Worker:
        self._all.add(worker := Worker(self._preload))
        return worker

    @contextmanager
    def worker(self, room: int) -> Iterator[Worker]:
        """A worker to oneself, once `room` bytes of the pool's memory are free."""
        room = min(room, self.memory)
        with self._queue, self._changed:  # the queue keeps small calls from starving a large one
            self._changed.wait_for(lambda: self._closed or self._free >= room)
            if self._closed:
                raise InterruptedError("the run is stopping")
            self._free -= room
            worker = self._idle.pop() if self._idle else self._started()
        try:
            yield worker
        except WorkerDied:
            self._all.discard(worker)
            raise
        finally:
            with self._changed:
                self._free += room
                if worker in self._all:
                    self._idle.append(worker)
                self._changed.notify_all()

    @property
    def is_idle(self) -> bool:
        return len(self._idle) == len(self._all)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            workers, self._all, self._idle = self._all, set(), []
            self._changed.notify_all()
        for worker in workers:
            worker.stop()
