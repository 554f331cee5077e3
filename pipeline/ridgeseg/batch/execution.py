"""Where graphs run: on this machine's cores, or on a running cluster."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from ridgeseg.batch.machine import memory_limit, usable_workers
from ridgeseg.batch.processes import Pool
from ridgeseg.batch.steps import Graph, Reply, Step, perform
from ridgeseg.errors import RidgesegError

if TYPE_CHECKING:
    from ridgeseg.storage import Folder

Value = TypeVar("Value")

MOST_WORKERS = 1024

log = logging.getLogger("ridgeseg")


@dataclass(frozen=True)
class Execution:
    """Where and how the work runs. None of it changes a result.

    Attributes:
        workers: Local processes. By default one for each core that quotas and memory allow.
        scheduler: A Dask scheduler's address, in place of local processes.
        timeout: Seconds that one image may take, and more for those over five megapixels.
        progress: Told the files done, and the files in all.
    """

    workers: int | None = None
    scheduler: str | None = None
    timeout: float = 30.0
    progress: Callable[[int, int], None] | None = None
    _warm_pools: list[Pool] = field(default_factory=list, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.workers is not None and not 1 <= self.workers <= MOST_WORKERS:
            raise RidgesegError(f"workers must be from 1 to {MOST_WORKERS}, not {self.workers}")
        if not self.timeout > 0:
            raise RidgesegError(f"timeout must be above zero, not {self.timeout}")

    @contextmanager
    def warmed(self, preload: str, many_files: bool = False) -> Iterator[None]:
        """Start a worker or two on importing `preload`, while the caller gets on with its own imports."""
        if not self.scheduler:
            self._warm_pools.append(Pool(preload))
            self._warm_pools[-1].warm(2 if many_files and self.workers != 1 else 1)
        try:
            yield
        finally:
            while self._warm_pools:
                self._warm_pools.pop().close()

    @contextmanager
    def started(self, preload: str) -> Iterator["Runner"]:
        """A runner whose worker processes, which import `preload`, last until the block ends."""
        if self.scheduler:
            from ridgeseg.batch.cluster import connected

            with connected(self, self.scheduler, preload) as runner:
                yield runner
            return
        pool = self._warm_pools.pop() if self._warm_pools else Pool(preload)
        try:
            pool.warm(1)
            yield LocalRunner(self, pool)
        finally:
            pool.close()


class Runner(ABC):
    """Computes graphs for one command."""

    def __init__(self, execution: Execution, workers: int) -> None:
        self.execution, self.workers = execution, workers

    @abstractmethod
    def _compute(self, graph: Graph, on_reply: Callable[[str, Reply], None]) -> Reply:
        """The reply of the graph's last step. `on_reply` hears of every step, in this thread."""

    def warm(self, workers: int) -> None:  # noqa: B027
        """Say that this many workers are about to be needed."""

    def require(self, folder: "Folder", name: str = "") -> None:  # noqa: B027
        """Say that every worker must see this folder, or this file in it."""

    def stop(self) -> None:  # noqa: B027
        """End at once whatever is still running."""

    def compute(self, graph: Graph, on_value: Callable[[str, Any], None] | None = None) -> Any:
        """The result of the graph's last step, which must need all the others in the end."""

        def on_reply(key: str, reply: Reply) -> None:
            if reply.printed.strip():
                log.info("%s", reply.printed.rstrip())
            if on_value:
                on_value(key, reply.value)

        return self._compute(graph, on_reply).value

    def call(self, function: Callable[..., Value], *arguments: Any) -> Value:
        """`function(*arguments)` in a worker process."""
        return self.compute({function.__name__: Step(function, arguments)})

    def map(self, steps: Sequence[Step], sizes: Sequence[int] | None = None) -> list[Any]:
        """The results of independent steps. Each counts as its size, or as one, towards progress."""
        graph = {f"step-{number}": step for number, step in enumerate(steps)}
        counts = dict(zip(graph, sizes or [1] * len(steps), strict=True))
        advance = self.counter(sum(counts.values()))
        self.warm(len(steps))
        gather = Step(_as_list, needs=tuple(graph), supervises=True)
        return self.compute(graph | {"gather": gather}, lambda key, _: advance(counts.get(key, 0)))

    def counter(self, total: int) -> Callable[[int], None]:
        """A function that adds to the work done, and tells the user."""
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            if self.execution.progress:
                self.execution.progress(done, total)

        advance(0)
        return advance


def _as_list(_: object, *values: Any) -> list[Any]:
    return list(values)


class LocalRunner(Runner):
    """Dask's threaded scheduler, each of whose threads drives one worker process. It opens no socket."""

    def __init__(self, execution: Execution, pool: Pool) -> None:
        super().__init__(execution, execution.workers or usable_workers())
        self._pool = pool
        pool.limit(self.workers, memory_limit())

    def warm(self, workers: int) -> None:
        self._pool.warm(min(workers, self.workers))

    def stop(self) -> None:
        self._pool.close()

    def _compute(self, graph: Graph, on_reply: Callable[[str, Reply], None]) -> Reply:
        from dask.task_spec import Task, TaskRef
        from dask.threaded import get

        tasks = {
            key: Task(
                key, partial(perform, self._pool, self.execution.timeout, step), *map(TaskRef, step.needs)
            )
            for key, step in graph.items()
        }
        after_each_task = (None, None, None, lambda key, reply, *_: on_reply(key, reply), None)
        return get(tasks, next(reversed(graph)), num_workers=self.workers, callbacks=[after_each_task])
