"""Shards on a running dask.distributed cluster."""

import asyncio
import itertools
import pickle
import socket
import sys
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

import dask
from distributed import Client, KilledWorker, Security, as_completed
from distributed.comm import connect

import ridgeseg
from ridgeseg.batch.processes import Pool
from ridgeseg.batch.shards import Done, Job, cut_shards, run_shard
from ridgeseg.catalog.source import Source
from ridgeseg.catalog.walk import RUN_FILE, is_run
from ridgeseg.errors import RidgesegError

CONNECT_SECONDS = 5
SHARDS_IN_FLIGHT = 4096  # keeps the scheduler's memory flat however large the collection
MOST_ATTEMPTS = 3
LEAST_WORKERS = 4  # to cut shards for, since a cluster may still be starting

_pool = Pool()  # on a Dask worker: its threads' worker processes


def _check_worker(version: str, needs: bytes) -> None:
    """`needs` stays pickled until the versions are known to agree."""
    host = socket.gethostname()
    if ridgeseg.__version__ != version:
        raise RidgesegError(
            f"a worker on {host} has ridgeseg {ridgeseg.__version__} and this machine has {version}; "
            "install the same version everywhere"
        )
    for folder, name in pickle.loads(needs):
        if not (folder.stat(name) if name else folder.is_folder()):
            raise RidgesegError(
                f"a worker on {host} cannot see {folder.location}; "
                "workers need the files at the same path, or behind a URL"
            )


def _task(version: str, needs: bytes, work: bytes) -> Done:
    _check_worker(version, needs)  # workers may join at any time
    job, shard, timeout = pickle.loads(work)
    return run_shard(job, shard, timeout, _pool)


def _needs(job: Job, sources: list[Source]) -> bytes:
    """Files that every worker must see; an empty mount point would pass for a folder."""
    reader = job.reader
    needs = [(reader.root, next((source.name for source in sources if source.size), ""))]
    if reader.truth_root:
        needs.append((reader.truth_root, next((t.name for s in sources for t in s.truths if t.size), "")))
    if job.parts:
        needs.append((job.parts.folder, RUN_FILE if is_run(job.parts.folder) else ""))
    return pickle.dumps(needs)


async def _knock(address: str) -> None:
    connection = await connect(address, CONNECT_SECONDS, **Security().get_connection_args("client"))
    await connection.close()


def _connect(address: str) -> Any:
    try:
        # A Client that fails to start is slow and noisy to close. A notebook has its own event loop.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, _knock(address)).result()
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # sockets, TLS and address parsing each have their own
        cause = error.__cause__ or error
        raise RidgesegError(f"cannot reach a Dask scheduler at {address}: {cause}") from error


def run_on_cluster(
    job: Job, sources: list[Source], address: str, timeout: float, deliver: Callable[[Done], None]
) -> None:
    checks = ridgeseg.__version__, _needs(job, sources)
    with (
        dask.config.set({"distributed.comm.timeouts.connect": f"{CONNECT_SECONDS}s"}),
        _connect(address) as client,
    ):
        try:
            for outcome in client.run(_check_worker, *checks, on_error="return").values():
                # A worker that has just died is no reason to stop: the others take its share.
                if isinstance(outcome, Exception) and not isinstance(outcome, OSError):
                    raise outcome
            threads = sum(client.nthreads().values())
            if not threads:
                print(f"The scheduler at {address} has no workers yet; waiting for them.", file=sys.stderr)
            _submit(
                client,
                job,
                cut_shards(sources, job.effort, threads or LEAST_WORKERS),
                timeout,
                checks,
                deliver,
            )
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


def _submit(
    client: Any,
    job: Job,
    shards: list[list[Source]],
    timeout: float,
    checks: tuple[str, bytes],
    deliver: Callable[[Done], None],
) -> None:
    waiting, running = iter(shards), {}
    futures: Any = as_completed(loop=client.loop)

    def submit(shard: list[Source], attempt: int = 1) -> None:
        future = client.submit(_task, *checks, pickle.dumps((job, shard, timeout)), pure=False)
        running[future.key] = shard, attempt
        futures.add(future)

    for shard in itertools.islice(waiting, SHARDS_IN_FLIGHT):
        submit(shard)
    for future in futures:
        shard, attempt = running.pop(future.key)
        try:
            deliver(future.result())
        except KilledWorker:  # images cannot kill a Dask worker, so the shard was a bystander
            if attempt == MOST_ATTEMPTS:
                raise
            submit(shard, attempt + 1)
            continue
        if following := next(waiting, None):
            submit(following)
