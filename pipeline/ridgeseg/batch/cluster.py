"""Graphs on a running dask.distributed cluster."""

import asyncio
import logging
import os
import pickle
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import dask
from dask.task_spec import Task, TaskRef
from distributed import Client, KilledWorker, Security, as_completed, get_worker
from distributed.comm import connect

import ridgeseg
from ridgeseg.batch.execution import Execution, Runner
from ridgeseg.batch.machine import memory_limit
from ridgeseg.batch.processes import Pool
from ridgeseg.batch.steps import Graph, Reply, perform
from ridgeseg.errors import RidgesegError
from ridgeseg.storage import Folder

CONNECT_SECONDS = 5
MOST_ATTEMPTS = 3
LEAST_WORKERS = 4  # to plan for, since a cluster may still be starting

log = logging.getLogger("ridgeseg")

# On a Dask worker: the worker processes of each command. A new command gets new ones, since a
# user's method may have changed in between.
_pools: dict[str, Pool] = {}
_pools_lock = threading.Lock()


def _pool_of(command: str, preload: str) -> Pool:
    with _pools_lock:
        if command not in _pools:
            for other in [other for other, pool in _pools.items() if pool.is_idle]:
                _pools.pop(other).close()  # its client may have been killed
            worker = get_worker()
            _pools[command] = Pool(preload)
            _pools[command].limit(worker.state.nthreads, worker.memory_manager.memory_limit or memory_limit())
        return _pools[command]


def _close_pool(command: str) -> None:
    with _pools_lock:
        if command in _pools:
            _pools.pop(command).close()


def _check_worker(version: str, required: bytes) -> None:
    """`required` stays pickled until the versions are known to agree."""
    host = socket.gethostname()
    if ridgeseg.__version__ != version:
        raise RidgesegError(
            f"a worker on {host} has ridgeseg {ridgeseg.__version__} and this machine has {version}; "
            "install the same version everywhere"
        )
    for folder, name in pickle.loads(required):
        if not (folder.stat(name) if name else folder.is_folder()):
            raise RidgesegError(
                f"a worker on {host} cannot see {folder.location}; "
                "workers need the files at the same path, or behind a URL"
            )


def _task(version: str, required: bytes, order: bytes, *needed: Reply) -> Reply:
    _check_worker(version, required)  # workers may join at any time
    command, preload, timeout, step = pickle.loads(order)
    return perform(_pool_of(command, preload), timeout, step, *needed)


class ClusterRunner(Runner):
    """Sends each graph, whole, to the scheduler."""

    def __init__(self, execution: Execution, client: Any, preload: str) -> None:
        threads = sum(client.nthreads().values())
        super().__init__(execution, threads or LEAST_WORKERS)
        self._client, self._preload = client, preload
        self._command = os.urandom(8).hex()
        self._required: list[tuple[Folder, str]] = []
        if not threads:
            log.warning("The scheduler at %s has no workers yet; waiting for them.", execution.scheduler)

    def require(self, folder: Folder, name: str = "") -> None:
        self._required.append((folder, name))
        with self._explained():
            outcomes = self._client.run(_check_worker, *self._checks(), on_error="return")
            for outcome in outcomes.values():
                # A worker that has just died is no reason to stop: the others take its share.
                if isinstance(outcome, Exception) and not isinstance(outcome, OSError):
                    raise outcome

    def _checks(self) -> tuple[str, bytes]:
        return ridgeseg.__version__, pickle.dumps(self._required)

    def stop(self) -> None:
        with suppress(Exception):  # those that cannot be told can no longer write
            self._client.run(_close_pool, self._command, on_error="ignore", callback_timeout=CONNECT_SECONDS)

    def _compute(self, graph: Graph, on_reply: Callable[[str, Reply], None]) -> Reply:
        with self._explained():
            for _ in range(MOST_ATTEMPTS - 1):
                with suppress(KilledWorker):  # images cannot kill a Dask worker, so the task was a bystander
                    return self._attempt(graph, on_reply)
            return self._attempt(graph, on_reply)

    def _attempt(self, graph: Graph, on_reply: Callable[[str, Reply], None]) -> Reply:
        # A scheduler takes equal keys for the same task, even from another client.
        tag, checks = os.urandom(6).hex(), self._checks()
        keys = {name: f"{name}-{tag}" for name in graph}
        tasks = {}
        for name, step in graph.items():
            order = pickle.dumps(
                (self._command, self._preload, self.execution.timeout, step._replace(needs=()))
            )
            needs = (TaskRef(keys[need]) for need in step.needs)
            tasks[keys[name]] = Task(keys[name], partial(_task, *checks, order), *needs)
        futures = self._client.get(tasks, list(tasks), sync=False)
        for future in as_completed(futures, loop=self._client.loop):
            on_reply(future.key.removesuffix(f"-{tag}"), future.result())
        return futures[-1].result()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        address = self.execution.scheduler
        try:
            yield
        except RidgesegError:
            raise
        except CancelledError as error:
            raise RidgesegError(
                f"lost the scheduler at {address}; the same command resumes the run"
            ) from error
        except Exception as error:
            raise RidgesegError(
                f"the cluster at {address} failed ({type(error).__name__}: {error}); the scheduler and every "
                f"worker need ridgeseg {ridgeseg.__version__}, and the same command resumes the run"
            ) from error


async def _knock(address: str) -> None:
    connection = await connect(address, CONNECT_SECONDS, **Security().get_connection_args("client"))
    await connection.close()


def _client_of(address: str) -> Any:
    try:
        # A Client that fails to start is slow and noisy to close. A notebook has its own event loop.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, _knock(address)).result()
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # sockets, TLS and address parsing each have their own
        cause = error.__cause__ or error
        raise RidgesegError(f"cannot reach a Dask scheduler at {address}: {cause}") from error


@contextmanager
def connected(execution: Execution, address: str, preload: str) -> Iterator[ClusterRunner]:
    with (
        dask.config.set({"distributed.comm.timeouts.connect": f"{CONNECT_SECONDS}s"}),
        _client_of(address) as client,
    ):
        runner = ClusterRunner(execution, client, preload)
        try:
            yield runner
        finally:
            runner.stop()
