"""Segments a collection on a SLURM cluster.

    pip install dask-jobqueue
    python jobs/slurm.py /shared/prints /shared/run --queue normal --jobs 10

Run it on a node that the compute nodes can reach, from an environment and with paths that they
share. The scheduler has to listen on the cluster's network, and whoever reaches a scheduler can run
code on it, so this makes one-off TLS certificates (it needs the `cryptography` package) and keeps
the dashboard on loopback.
"""

import argparse
import sys

import dask
from dask_jobqueue import SLURMCluster

import ridgeseg


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("input")
    parser.add_argument("out")
    parser.add_argument("--queue")
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--cores", type=int, default=16, help="in each job")
    given = parser.parse_args()
    with SLURMCluster(
        queue=given.queue,
        cores=given.cores,
        processes=1,  # each Dask thread runs a worker process of ridgeseg's own
        memory=f"{given.cores}GB",
        walltime="02:00:00",
        security=True,
        shared_temp_directory=".",  # for the certificates; the compute nodes must see it
        scheduler_options={"dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    ) as cluster:
        cluster.scale(jobs=given.jobs)
        tls = cluster.security.get_tls_config_for_role("client")
        client = {"ca-file": tls["ca_file"], "client.cert": tls["cert"], "client.key": tls["key"]}
        with dask.config.set({f"distributed.comm.tls.{key}": value for key, value in client.items()}):
            execution = ridgeseg.Execution(scheduler=cluster.scheduler_address)
            summary = ridgeseg.segment_collection(
                ridgeseg.Selection(given.input), given.out, execution=execution
            )
    print(summary)
    return 1 if summary.failed else 0


if __name__ == "__main__":
    sys.exit(main())
