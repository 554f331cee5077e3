"""Speed and memory, beside the peers in the same run. Use a quiet machine.

    python scripts/benchmark.py DATA --peer-python PYTHON [methods pipeline cluster scale pages commands]

PYTHON belongs to an environment with pyfing; see peers.py. It needs 2 GB of temporary space.
"""

import argparse
import itertools
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import tifffile
from PIL import Image

import ridgeseg
from fvc_data import DATABASES, by_database, load_fvc, show
from ridgeseg import models
from ridgeseg.images import png
from ridgeseg.methods import METHODS
from ridgeseg.synthetic.prints import random_print
from stopwatch import PEERS, RIDGESEG, Timing, peer_in_memory, timed

FULL, REPEATS = 10_560, 3


class Bench:
    def __init__(self, data: Path, peer: str, scratch: Path) -> None:
        self.data, self.peer, self.scratch = data, peer, scratch
        self.tuned = data / "gmfs-tuned.json"
        self.serial = itertools.count()

    def fresh(self, suffix: str = "") -> Path:
        return self.scratch / f"out{next(self.serial)}{suffix}"

    def collection(self, count: int, part: str = "fvc", databases: list[str] = DATABASES) -> Path:
        """The FVC images under new names. Each is a file of its own."""
        folder = self.fresh()
        originals = {d: sorted((self.data / part).glob(f"{d}_B/*"))[:64] for d in databases}
        for index in range(count):
            database, place = databases[index % len(databases)], index // len(databases)
            original = originals[database][place % len(originals[database])]
            target = folder / f"{database}_B" / f"{place // 8 + 1001}_{place % 8 + 1}{original.suffix}"
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, target)
        return folder

    @cached_property
    def full(self) -> Path:
        folder = self.collection(FULL)
        os.sync()
        return folder

    def segment(self, images: Path, *options: object) -> Timing:
        return timed(*RIDGESEG, "segment", images, "--out", self.fresh(), *options)

    def peer_pool(self, name: str, images: Path) -> Timing:
        return timed(self.peer, PEERS, "pool", name, images, self.fresh(), self.tuned)


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def methods(bench: Bench) -> None:
    prints, folder, masks = load_fvc(bench.data, held_out=True), bench.fresh(), bench.fresh()
    for item in prints:
        (target := folder.joinpath(*item.file.parts[-3:])).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(item.file, target)
    gmfs = median(peer_in_memory(bench.peer, "gmfs", folder, masks, bench.tuned) for _ in range(REPEATS))
    sufs = peer_in_memory(bench.peer, "sufs", bench.collection(36), bench.fresh(), bench.tuned)
    found = (cv2.imread(str(masks.joinpath(*p.file.parts[-3:]).with_suffix(".png")), 0) for p in prints)
    error = by_database(prints, (100 * p.disagreement(m) for p, m in zip(prints, found, strict=True)))["mean"]
    rows = [
        ["SUFS", sufs, gmfs / sufs, 1.0, "(the reference)"],
        ["GMFS, tuned", gmfs, 1.0, sufs / gmfs, error],
    ]
    for method in METHODS:
        chosen = [getattr(models.default_for(method, p.database), "name", None) for p in prints]
        calls = [
            partial(ridgeseg.segment, p.image, method, m, p.dpi) for p, m in zip(prints, chosen, strict=True)
        ]
        error = by_database(prints, (100 * p.disagreement(c()) for p, c in zip(prints, calls, strict=True)))[
            "mean"
        ]
        each = 1000 * median(sum(map(seconds, calls)) for _ in range(REPEATS)) / len(prints)
        rows.append([method, each, gmfs / each, sufs / each, error])
    show(
        "One thread, in memory, on 192 held-out images",
        ["method", "ms", "x GMFS", "x SUFS", "disagreement %"],
        rows,
    )


def pipeline(bench: Bench) -> None:
    runs: dict[str, Callable[[], Timing]] = {
        "peer: tuned GMFS in a pool of two": partial(bench.peer_pool, "gmfs", bench.full),
        "floor: that pool writing ready-made masks": partial(bench.peer_pool, "floor", bench.full),
        "blocknet": partial(bench.segment, bench.full),
        "linear": partial(bench.segment, bench.full, "--method", "linear"),
        "blocknet, one worker": partial(bench.segment, bench.full, "--workers", 1),
    }
    rounds = [{name: run() for name, run in runs.items()} for _ in range(REPEATS)]  # interleaved
    results = {name: sorted(r[name] for r in rounds)[REPEATS // 2] for name in runs}
    # Two sample sizes, so that SUFS is not charged for starting up.
    few, more = (bench.peer_pool("sufs", bench.collection(count)) for count in (24, 504))
    results["SUFS in that pool, from a sample"] = Timing(
        (more.seconds - few.seconds) / 480 * FULL, more.megabytes
    )
    peer = next(iter(results.values())).seconds
    rows = [
        [name, t.seconds, round(FULL / t.seconds), peer / t.seconds, round(t.megabytes)]
        for name, t in results.items()
    ]
    show(f"Whole processes on {FULL} files", ["", "seconds", "images/s", "x peer", "MB"], rows)
    again = (*RIDGESEG, "segment", bench.full, "--out", bench.fresh())
    timed(*again)
    one = next(bench.full.rglob("*.tif"))
    quick = {
        "rerun with nothing to do": partial(timed, *again),
        "one image": partial(bench.segment, one),
        "--help": partial(timed, *RIDGESEG, "--help"),
    }
    show(
        "Short commands",
        ["", "seconds"],
        ([name, median(run().seconds for _ in range(5))] for name, run in quick.items()),
    )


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


def card(bench: Bench) -> Path:
    page = np.full((8000, 8000), 240, np.uint8)
    for index in range(10):
        top, left = 1500 + 2500 * (index // 5), 200 + 1550 * (index % 5)
        page[top : top + 1100, left : left + 900] = cv2.resize(random_print(index)[0], (900, 1100))
    (file := bench.fresh(".png")).write_bytes(png.encode_picture(page, 1000))
    return file


def commands(bench: Bench) -> None:
    formats, latent = bench.data / "formats", bench.fresh() / "G001L2U.tif"
    latent.parent.mkdir()
    Image.fromarray(ridgeseg.read_images(formats / "ansi-nist/type-7-latent.an2")[0][0]).save(latent)
    sized = {
        label: tuple(bench.collection(count, part, ["FVC2002/DB1"]) for part in ("fvc", "fvc-reference"))
        for label, count in (("1", 1), ("80", 80))
    } | {str(FULL): (bench.full, bench.collection(FULL, "fvc-reference"))}
    inputs = sized | {
        "WSQ": (formats / "wsq/75/a039.wsq", None),
        "latent": (latent, None),
        "card": (card(bench), None),
    }
    cells: dict[str, dict[str, str]] = {}

    def both(name: str, label: str, arguments: tuple[object, ...], call: Callable[[], object] | None) -> None:
        text = f"{timed(*RIDGESEG, *arguments).seconds:.2f}"
        cells.setdefault(name, {})[label] = text + (f" / {seconds(call):.2f}" if call else "")

    for label, (images, truth) in inputs.items():
        selection, runs = ridgeseg.Selection(images), (bench.fresh(), bench.fresh())
        for method in METHODS:
            by_cli, by_api = runs if method == "blocknet" else (bench.fresh(), bench.fresh())
            call = partial(ridgeseg.segment_collection, selection, by_api, ridgeseg.Settings(method))
            both(f"segment {method}", label, ("segment", images, "--method", method, "--out", by_cli), call)
        both(
            "manifest",
            label,
            ("manifest", images, "--out", bench.fresh(".parquet")),
            partial(ridgeseg.write_manifest, selection, bench.fresh(".parquet")),
        )
        both("report", label, ("report", runs[0]), partial(ridgeseg.write_report, runs[1:]))
        large = label == str(FULL)  # minutes each, so once is enough
        both(
            "minutiae",
            label,
            ("minutiae", runs[0]),
            None if large else partial(ridgeseg.extract_minutiae, runs[1]),
        )
        if truth:
            call = partial(ridgeseg.evaluate_masks, ridgeseg.Selection(runs[1], truth), bench.fresh())
            both("evaluate", label, ("evaluate", runs[0], "--truth", truth, "--out", bench.fresh()), call)
            for method in ("linear", "pixel"):
                call = partial(ridgeseg.train, ridgeseg.Selection(images, truth), bench.fresh(), method)
                both(
                    f"train {method}",
                    label,
                    ("train", images, "--truth", truth, "--method", method, "--out", bench.fresh()),
                    call,
                )
        if label == "80":
            both(
                "eer, all pairs",
                label,
                ("eer", runs[0], "--pairs", "all"),
                partial(ridgeseg.equal_error_rates, runs[1], "all"),
            )
            both("train blocknet", label, ("train", images, "--truth", truth, "--out", bench.fresh()), None)
            both("demo (48 images)", label, ("demo", "--out", bench.fresh()), None)
        elif not large:
            both("explain", label, ("explain", images, "--out", bench.fresh(".png")), None)
    rows = ([name, *(found.get(label, "") for label in inputs)] for name, found in cells.items())
    show("Seconds, through the CLI / the Python API", ["command", *inputs], rows)


def main() -> None:
    parts = {part.__name__: part for part in (methods, pipeline, cluster, scale, pages, commands)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--peer-python", required=True)
    given = parser.parse_intermixed_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(given.data.absolute(), given.peer_python, Path(scratch))
        for name in given.parts:
            parts[name](bench)


if __name__ == "__main__":
    main()
