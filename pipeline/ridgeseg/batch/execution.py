"""Launches shards as a Dask graph, on this machine's cores or on a running cluster."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from ridgeseg.batch.processes import Pool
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
        if not sources:
            return
        lock, finished = threading.Lock(), 0
        report = self.progress or (lambda done, total: None)

        def deliver(done: "Done") -> None:
            nonlocal finished
            with lock:
                on_done(done)
                finished += done.files
                report(finished, len(sources))

        if self.scheduler:
            from ridgeseg.batch.cluster import run_on_cluster

            report(0, len(sources))
            run_on_cluster(job, sources, self.scheduler, self.timeout, deliver)
        else:
            self._run_locally(job, sources, deliver, partial(report, 0, len(sources)))

    def _run_locally(
        self, job: "Job", sources: "list[Source]", deliver: "Callable[[Done], None]", on_start: Callable[[], None]
    ) -> None:
        from ridgeseg.batch.shards import cut_shards, run_shard

        workers = self.workers or _usable_cores()
        shards = cut_shards(sources, job.effort, workers)
        pool = self._spare.pop() if self._spare else Pool()

        def task(shard: "list[Source]") -> None:
            deliver(run_shard(job, shard, self.timeout, pool))

        try:
            pool.warm(min(workers, len(shards)), type(job).__module__)
            on_start()
            from dask.threaded import get

            # Dask takes independent tasks from the highest key down.
            graph = {f"shard-{len(shards) - i:09}": (partial(task, s),) for i, s in enumerate(shards)}
            get(graph, list(graph), num_workers=workers)
        finally:
            pool.close()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
