"""Worker processes that may crash, hang or be killed without taking the run with them.

Dask's threads, locally and on a cluster's workers, each hand their shard to one of these. A standard
process pool would not do: one death breaks it whole, and it cannot tell which image was to blame.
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
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ridgeseg.batch.worker import NOWHERE, POSITION

BOOTSTRAP = (
    "import pickle, sys; sys.path[:], preload = pickle.load(sys.stdin.buffer); "
    "from ridgeseg.batch.worker import serve; serve(preload)"
)
ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # glibc would otherwise give back, and fault in again, every image's buffers.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}
TICK = 0.5  # seconds between looks at a busy worker
PIXELS_PER_TIMEOUT = 5_000_000  # larger images get more time, in proportion
START_TIMEOUT = 300.0  # imports from a network disk can be slow


class WorkerDied(Exception):
    def __init__(self, cause: str, file: int, record: int, hung: bool) -> None:
        super().__init__(cause)
        self.file, self.record, self.hung = file, record, hung


class Worker:
    def __init__(self, preload: str) -> None:
        with tempfile.TemporaryFile(buffering=0) as shared:
            shared.write(POSITION.pack(NOWHERE, 0, 0))  # a sparse file would fault on a full disk
            self._position = mmap.mmap(shared.fileno(), POSITION.size)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", BOOTSTRAP],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=shared,
                env=os.environ | ENVIRONMENT,
            )
        self._replies: queue.SimpleQueue[tuple[bool, Any] | None] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        self._send((sys.path, preload))

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as stream, suppress(Exception):
            while True:
                self._replies.put(pickle.load(stream))
        self._replies.put(None)

    def _send(self, message: Any) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):  # a dead worker is noticed by its silence
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...], timeout: float) -> Any:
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
            allowed = START_TIMEOUT if file == NOWHERE else timeout * max(1, pixels / PIXELS_PER_TIMEOUT)
            if waited >= allowed:
                self.stop()
                raise WorkerDied(f"it hung its worker process for {allowed:g} s", file, record, hung=True)
        if reply is None:
            file, record, _ = POSITION.unpack(self._position)
            raise WorkerDied(f"it crashed its worker process ({self.stop()})", file, record, hung=False)
        succeeded, value = reply
        if not succeeded:
            raise value
        return value

    def stop(self) -> str:
        """Kill the process, and say how it ended."""
        assert self._process.stdin is not None
        self._process.kill()
        status = self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()
        return signal.strsignal(-status) or "a signal" if status < 0 else f"exit status {status}"


class Pool:
    """Starts workers as threads ask for them, and keeps them for the next shard."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._all: set[Worker] = set()
        self._lock = threading.Lock()
        self._closed = False

    def warm(self, count: int, preload: str) -> None:
        """Start workers early, so that they import while the caller lists files."""
        with self._lock:
            while len(self._all) < count:
                self._idle.insert(0, self._started(preload))

    def _started(self, preload: str) -> Worker:
        worker = Worker(preload)
        self._all.add(worker)
        return worker

    def call(self, function: Callable[..., Any], *arguments: Any, timeout: float) -> Any:
        with self._lock:
            if self._closed:
                raise InterruptedError("the run is stopping")
            worker = self._idle.pop() if self._idle else self._started(function.__module__)
        try:
            return worker.call(function, arguments, timeout)
        except WorkerDied:
            with self._lock:
                self._all.discard(worker)
            raise
        finally:
            with self._lock:
                if worker in self._all:
                    self._idle.append(worker)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            workers, self._all, self._idle = self._all, set(), []
        for worker in workers:
            worker.stop()
