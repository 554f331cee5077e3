"""Segments a collection on a SLURM cluster.

    pip install dask-jobqueue cryptography
    python jobs/slurm.py /shared/prints /shared/run --queue normal --jobs 10

Run it on a node that the compute nodes can reach, from an environment and with paths that they
share. The scheduler has to listen on the cluster's network, and whoever reaches a scheduler can run
code on it, so this makes one-off TLS certificates and keeps the dashboard on loopback.

It stops with status 2 if sbatch refuses, or if every job ends before the run does. The same command
then resumes the run.
"""

import argparse
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from dask_jobqueue import SLURMCluster
from dask_jobqueue.slurm import SLURMJob
from distributed import Status

import ridgeseg

POLL_SECONDS = 5
EMPTY_POLLS = 3  # in a row, since squeue sometimes fails for a moment


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("input")
    parser.add_argument("out")
    parser.add_argument("--queue")
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--cores", type=int, default=16, help="in each job")
    parser.add_argument("--walltime", default="02:00:00", help="of each job")
    parser.add_argument("--host", help="this node's address on the cluster's network")
    return parser.parse_args()


class Job(SLURMJob):
    """Remembers why sbatch refused it. Raised in the background, that would go unseen."""

    refusal: Exception | None = None

    async def start(self) -> None:
        try:
            await super().start()
        except (RuntimeError, OSError, ValueError) as error:
            self.refusal, self.status = error, Status.running  # Dask accepts no other status here

    async def close(self) -> None:
        await super().close()
        self.status = Status.closed  # dask-jobqueue does not say so, and Dask checks


def submit(cluster: SLURMCluster, jobs: int) -> None:
    async def scale() -> None:
        cluster.scale(jobs=jobs)
        await cluster

    cluster.sync(scale)
    for job in cluster.workers.values():
        if job.refusal:
            raise ridgeseg.RidgesegError(f"sbatch did not take the jobs: {job.refusal}")


def has_jobs(cluster: SLURMCluster) -> bool:
    """Whether a worker is connected, or a job is still queued or running."""
    if cluster.scheduler_info["workers"]:
        return True
    ids = ",".join(job.job_id for job in cluster.workers.values() if job.job_id)
    try:
        return bool(
            ids and subprocess.check_output(["squeue", "--noheader", f"--jobs={ids}"], timeout=60).strip()
        )
    except (OSError, subprocess.SubprocessError):  # it fails on ids that SLURM has forgotten
        return False


@contextmanager
def while_jobs_last(cluster: SLURMCluster) -> Iterator[None]:
    """Interrupt the block, as Ctrl-C would, once no job is left to do its work."""
    finished, expired = threading.Event(), threading.Event()

    def watch() -> None:
        empty = 0
        while not finished.wait(POLL_SECONDS):
            empty = 0 if has_jobs(cluster) else empty + 1
            if empty == EMPTY_POLLS:
                expired.set()
                os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except KeyboardInterrupt:
        if expired.is_set():
            raise ridgeseg.RidgesegError(
                "every job has ended or expired; the same command resumes the run"
            ) from None
        raise
    finally:
        finished.set()


def main() -> int:
    given = options()
    with SLURMCluster(
        job_cls=Job,
        queue=given.queue,
        cores=given.cores,
        processes=1,  # each Dask thread runs a worker process of ridgeseg's own
        memory=f"{given.cores}GB",
        walltime=given.walltime,
        security=True,
        shared_temp_directory=".",  # for the certificates; the compute nodes must see it
        scheduler_options={"host": given.host, "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    ) as cluster:
        tls = cluster.security.get_tls_config_for_role("client")
        client = {"ca-file": tls["ca_file"], "client.cert": tls["cert"], "client.key": tls["key"]}
        execution = ridgeseg.Execution(scheduler=cluster.scheduler_address)
        try:
            submit(cluster, given.jobs)
            with (
                dask.config.set({f"distributed.comm.tls.{key}": value for key, value in client.items()}),
                while_jobs_last(cluster),
            ):
                summary = ridgeseg.segment_collection(
                    ridgeseg.Selection(given.input), given.out, None, execution
                )
        except ridgeseg.RidgesegError as error:
            print(f"Error: {error}", file=sys.stderr)
            return 2
    print(summary)
    return 1 if summary.problems() else 0


if __name__ == "__main__":
    sys.exit(main())
