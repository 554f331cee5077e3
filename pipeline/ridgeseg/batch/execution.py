"""Launches shards as a Dask graph, on this machine's cores or on a running cluster."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from ridgeseg.batch.processes import Pool, WorkerDied
from ridgeseg.errors import RidgesegError

if TYPE_CHECKING:
    from ridgeseg.batch.shards import Done, Job
    from ridgeseg.catalog.source import Source

MOST_WORKERS = 1024


@dataclass(frozen=True)
class Execution:
    """Where and how the work runs. None of it changes a result."""

    workers: int | None = None  # local processes; every core by default
    scheduler: str | None = None  # a Dask scheduler's address, in place of local processes
    timeout: float = 30.0  # seconds that one image may take, more for those over five megapixels
    progress: Callable[[int, int], None] | None = None  # told the files done, and the files to do
    _spare: list[Pool] = field(default_factory=list, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.workers is not None and not 1 <= self.workers <= MOST_WORKERS:
            raise RidgesegError(f"workers must be from 1 to {MOST_WORKERS}, not {self.workers}")
        if not self.timeout > 0:
            raise RidgesegError(f"timeout must be above zero, not {self.timeout}")

    @contextmanager
    def warmed(self, preload: str) -> Iterator[None]:
        """Start one worker on its imports while the caller gets on with its own."""
        if not self.scheduler:
            self._spare.append(Pool())
            self._spare[-1].warm(1, preload)
        try:
            yield
        finally:
            while self._spare:
                self._spare.pop().close()

    def run(self, job: "Job", sources: "list[Source]", on_done: "Callable[[Done], None]") -> None:
        """Do `job` on every source. `on_done` is called for each shard, one call at a time."""
        from ridgeseg.batch.shards import cut_shards, run_shard

        if not sources:
            return
        advance = self._counter(len(sources))
        lock = threading.Lock()

        def deliver(done: "Done") -> None:
            with lock:
                on_done(done)
                advance(done.files)

        if self.scheduler:
            from ridgeseg.batch.cluster import run_on_cluster

            run_on_cluster(job, sources, self.scheduler, self.timeout, deliver)
        else:
            shards = cut_shards(sources, job.effort, self._cores)
            self._locally(
                lambda shard, pool: deliver(run_shard(job, shard, self.timeout, pool)),
                shards,
                type(job).__module__,
            )

    def map(self, function: Callable[..., Any], calls: list[tuple[Any, ...]]) -> list[Any]:
        """`function(*call)` for each call, in this machine's worker processes."""
        advance, lock = self._counter(len(calls)), threading.Lock()

        def task(call: tuple[Any, ...], pool: Pool) -> Any:
            try:
                value = pool.call(function, *call, timeout=self.timeout)
            except WorkerDied as death:
                raise RidgesegError(f"a task failed: {death}") from death
            with lock:
                advance(1)
            return value

        return self._locally(task, calls, function.__module__)

    @property
    def _cores(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.workers or usable or 1

    def _counter(self, total: int) -> Callable[[int], None]:
        finished = 0

        def advance(count: int) -> None:
            nonlocal finished
            finished += count
            if self.progress:
                self.progress(finished, total)

        advance(0)
        return advance

    def _locally(self, task: Callable[[Any, Pool], Any], inputs: list[Any], preload: str) -> list[Any]:
        pool = self._spare.pop() if self._spare else Pool()
        try:
            pool.warm(min(self._cores, len(inputs)), preload)
            from dask.threaded import get

            # Dask takes independent tasks from the highest key down.
            graph = {
                f"shard-{len(inputs) - i:09}": (partial(task, item, pool),) for i, item in enumerate(inputs)
            }
            return list(get(graph, list(graph), num_workers=self._cores))
        finally:
            pool.close()
