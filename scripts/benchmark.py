"""Speed and memory, beside the peers in the same run. Use a quiet machine.

    python scripts/benchmark.py DATA --peer-python PYTHON [PART ...]

The parts are methods, pipeline, archives, commands, cluster, scale and pages. PYTHON belongs to an
environment with pyfing; see peers.py. It needs 6 GB of temporary space.
"""

import argparse
import compileall
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import tifffile

import ridgeseg
from bench import FULL, Bench, seconds
from benchmark_commands import commands
from fvc_data import Print, load_fvc, show
from ridgeseg import models
from ridgeseg.methods import METHODS
from ridgeseg.synthetic.prints import random_print
from stopwatch import RIDGESEG, Timing, peer_in_memory, timed

REPEATS = 3
SHORT_REPEATS = 11  # of timings so short that one busy moment of a shared machine can double them


def as_named(method: str, item: Print) -> Callable[[], object]:
    """A call that segments with the resolution and the model that FVC's names give."""
    model = models.default_for(method, item.database)
    return partial(ridgeseg.segment, item.image, method, model and model.name, item.dpi)


def methods(bench: Bench) -> None:
    prints, sample = load_fvc(bench.data, held_out=True), bench.collection(12)
    folder = bench.folder_of((item.file, "/".join(item.file.parts[-3:])) for item in prints)

    def each(calls: list[Callable[[], object]]) -> float:
        return 1000 * sum(map(seconds, calls)) / len(calls)

    runs = {
        "SUFS": partial(peer_in_memory, bench.peer, "sufs", sample, bench.fresh(), bench.tuned),
        "GMFS, tuned": partial(peer_in_memory, bench.peer, "gmfs", folder, bench.fresh(), bench.tuned),
        "blocknet, with no settings": partial(each, [partial(ridgeseg.segment, p.image) for p in prints]),
        **{method: partial(each, [as_named(method, p) for p in prints]) for method in METHODS},
    }
    rounds = [{name: run() for name, run in runs.items()} for _ in range(SHORT_REPEATS)]
    times = {name: [found[name] for found in rounds] for name in runs}
    gmfs, sufs = median(times["GMFS, tuned"]), median(times["SUFS"])
    rows = (
        [name, ms := median(taken), min(taken), max(taken), gmfs / ms, sufs / ms]
        for name, taken in times.items()
    )
    show("One thread, in memory", ["Method", "ms", "Least", "Most", "Times GMFS", "Times SUFS"], rows)


def race(title: str, runs: dict[str, Callable[[], Timing]]) -> None:
    """Show each one's median over rounds in which they take turns. The first is the peer."""
    rounds = [{name: run() for name, run in runs.items()} for _ in range(REPEATS)]
    results = {name: sorted(found[name] for found in rounds)[REPEATS // 2] for name in runs}
    peer = next(iter(results.values())).seconds
    rows = ([name, t.seconds, peer / t.seconds, round(t.megabytes)] for name, t in results.items())
    show(title, ["", "Seconds", "Times the peer", "MB"], rows)


def pipeline(bench: Bench) -> None:
    runs = {
        "The peer": partial(bench.peer_pool, "gmfs", bench.full),
        "The floor": partial(bench.peer_pool, "floor", bench.full),
        "blocknet": partial(bench.segment, bench.full),
        "blocknet, neutral names": partial(bench.segment, bench.neutral),
        "linear": partial(bench.segment, bench.full, "--method", "linear"),
        "linear, neutral names": partial(bench.segment, bench.neutral, "--method", "linear"),
    }
    race(f"{FULL:,} TIFF files", runs)


def archives(bench: Bench) -> None:
    collections = {"1,000 WSQ prints": bench.wsq_prints(1000), "100 tenprint files": bench.tenprints(100)}
    for is_tenprint, (title, images) in enumerate(collections.items()):
        runs = {
            "The peer": partial(bench.peer_pool, "gmfs", images, tuned=not is_tenprint),
            "The floor": partial(bench.peer_pool, "floor", images),
            "blocknet": partial(bench.segment, images),
        }
        race(title, runs)


def cluster(bench: Bench) -> None:
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as local, Client(local) as client:
        through = "--scheduler", local.scheduler_address
        bench.segment(bench.collection(200), *through)
        pairs = [
            (bench.segment(bench.full).seconds, bench.segment(bench.full, *through).seconds)
            for _ in range(REPEATS)
        ]
        shards = [os.urandom(900) for _ in range(1000)]  # the size of a pickled step
        before = time.process_time()  # the scheduler and the client both live in this process
        client.gather([client.submit(len, shard, pure=False) for shard in shards])
        cost = time.process_time() - before
    rows = [["local", median(p[0] for p in pairs)], ["through --scheduler", median(p[1] for p in pairs)]]
    show(f"{FULL} files on two workers", ["", "seconds"], rows)
    print(f"\nScheduler and client together spend {cost:.2f} ms of processor time per shard.")


def scale(bench: Bench) -> None:
    """Small images, so that nearly all the time and memory is bookkeeping."""
    small, rows = random_print(0)[0][170:230, 130:190], []
    for count in (30_000, 300_000):
        images, run = bench.fresh(), bench.fresh()
        for index in range(count):
            file = images / f"{index // 1000:03}" / f"{index}.tif"
            if index % 1000 == 0:
                file.parent.mkdir(parents=True)
                tifffile.imwrite(original := file, small)
            else:
                os.link(original, file)
        command = *RIDGESEG, "segment", images, "--out", run, "--method", "linear", "--dpi", 500
        for label in ("run", "resumed"):
            taken = timed(*command)
            rows.append([count, label, taken.seconds, round(taken.client_megabytes), round(taken.megabytes)])
    show("Scale", ["files", "", "seconds", "client MB", "all MB"], rows)
    report = timed(*RIDGESEG, "report", run)
    print(f"\nIts report: {report.seconds:.1f} s, {(run / 'report.html').stat().st_size / 1e6:.2f} MB.")


def pages(bench: Bench) -> None:
    small, rows = random_print(0)[0][190:210, 150:170], []
    for count in (5000, 50_000):
        file, manifest, run = bench.fresh(".tif"), bench.fresh(".parquet"), bench.fresh()
        tifffile.imwrite(file, np.tile(small, (count, 1, 1)), photometric="minisblack")
        command = *RIDGESEG, "segment", manifest, "--out", run, "--method", "linear", "--dpi", 500
        row = [count, timed(*RIDGESEG, "manifest", file, "--out", manifest).seconds, timed(*command).seconds]
        file.touch()
        rows.append([*row, timed(*command).seconds])
    show("One TIFF, in seconds", ["pages", "manifest", "segment through it", "again after touch"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (methods, pipeline, archives, commands, cluster, scale, pages)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--peer-python", required=True)
    given = parser.parse_intermixed_args()
    cv2.setNumThreads(1)
    compileall.compile_dir(Path(ridgeseg.__file__).parent, quiet=1)  # as installing it would
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(given.data.absolute(), given.peer_python, Path(scratch))
        for name in given.parts:
            parts[name](bench)


if __name__ == "__main__":
    main()
