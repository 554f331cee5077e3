"""The `commands` part of benchmark.py: every command on every kind of input, by the CLI and from Python."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import cv2
import fsspec
import numpy as np
from PIL import Image

import ridgeseg
from bench import FULL, Bench, cached, seconds
from fvc_data import show
from ridgeseg import Selection, Settings
from ridgeseg.images import png
from ridgeseg.synthetic.prints import random_print
from stopwatch import RIDGESEG, timed

FEW, ZIPPED, ON_S3 = 80, 10_000, 240
AT_ANY_SIZE = ("segment", "segment linear", "manifest", "report", "evaluate", "regions", "review")


class Input(NamedTuple):
    """A column of the table."""

    images: Path | str
    truth: Path | None = None
    commands: tuple[str, ...] | None = None  # the only ones to time on it
    by_cli_alone: tuple[str, ...] = ()  # and those that take too long to time twice


class Command(NamedTuple):
    """One piece of work, as arguments and as a call. Each has a run of its own to work on."""

    arguments: tuple[object, ...]
    call: Callable[[], object] | None = None


def commands_for(bench: Bench, given: Input) -> dict[str, Command]:
    images, truth, selection = given.images, given.truth, Selection(given.images)

    def fresh(suffix: str = "") -> Path | str:
        path = bench.fresh(suffix)
        return f"s3://bucket/{path.name}" if isinstance(images, str) else path

    run, own = fresh(), fresh()
    table = {
        "segment": Command(
            ("segment", images, "--out", run), partial(ridgeseg.segment_collection, selection, own)
        )
    }
    for method in ("linear", "pixel", "mcmc", "mcmc-ga"):
        table[f"segment {method}"] = Command(
            ("segment", images, "--method", method, "--out", fresh()),
            partial(ridgeseg.segment_collection, selection, fresh(), Settings(method)),
        )
    table |= {
        "manifest": Command(
            ("manifest", images, "--out", fresh(".parquet")),
            partial(ridgeseg.write_manifest, selection, fresh(".parquet")),
        ),
        "report": Command(("report", run), partial(ridgeseg.write_report, [own])),
        "review": Command(("review", run)),
        "regions": Command(("regions", run), partial(ridgeseg.extract_regions, own)),
        "minutiae": Command(("minutiae", run), partial(ridgeseg.extract_minutiae, own)),
        "quality": Command(("quality", run), partial(ridgeseg.measure_quality, own)),
        "export wsq": Command(
            ("export", run, "--format", "wsq", "--out", fresh()),
            partial(ridgeseg.export_fingers, own, "wsq", fresh()),
        ),
    }
    if truth is None:
        return table | {"explain": Command(("explain", images, "--out", fresh(".png")))}
    table["evaluate"] = Command(
        ("evaluate", run, "--truth", truth, "--out", fresh()),
        partial(ridgeseg.evaluate_masks, Selection(own, truth), fresh()),
    )
    if Path(images).is_dir():
        table |= {
            "match": Command(("match", run), partial(ridgeseg.match_fingers, own)),
            "eer": Command(("eer", run), partial(ridgeseg.equal_error_rates, own)),
            "train linear": Command(
                ("train", images, "--truth", truth, "--method", "linear", "--out", fresh(".json")),
                partial(ridgeseg.train, Selection(images, truth), fresh(".json"), "linear"),
            ),
        }
    return table


def first_page(run: object) -> float:
    """Seconds from the start of `review` until it has served its page and its list of prints."""
    started, command = time.perf_counter(), [*RIDGESEG, "review", str(run), "--no-browser", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            for part in ("", "api/run", "api/search"):
                urlopen(address + part).read()
            return time.perf_counter() - started
        finally:
            server.send_signal(signal.SIGINT)


@contextmanager
def bucket() -> Iterator[fsspec.AbstractFileSystem]:
    """An S3 stand-in on loopback, to which this process and its children are pointed."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    os.environ.update(
        dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "dummy"),
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_DEFAULT_REGION="us-east-1",
    )
    command = [sys.executable, Path(__file__).with_name("slow_store.py"), str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            store = fsspec.filesystem("s3")
            store.mkdir("bucket")  # the client tries again until the server is up
            yield store
        finally:
            server.terminate()


def card(bench: Bench) -> Path:
    page = np.full((8000, 8000), 240, np.uint8)
    for index in range(10):
        top, left = 1500 + 2500 * (index // 5), 200 + 1550 * (index % 5)
        page[top : top + 1100, left : left + 900] = cv2.resize(random_print(index)[0], (900, 1100))
    (file := bench.fresh(".png")).write_bytes(png.encode_picture(page, 1000))
    return file


def inputs(bench: Bench, store: fsspec.AbstractFileSystem) -> dict[str, Input]:
    references, photograph = bench.data / "fvc-reference", bench.fresh(".jpg")
    few, truth = (bench.collection(FEW, source, ["FVC2002/DB1"]) for source in (None, references))
    with Image.open(bench.data / "photos/8.jpg") as original:
        original.resize((4000, 3000) if original.width > original.height else (3000, 4000)).save(photograph)
    archive = shutil.make_archive(str(bench.fresh()), "zip", bench.collection(ZIPPED))
    store.put(str(bench.collection(ON_S3)), "bucket/prints", recursive=True)
    slow = ("segment pixel", "segment mcmc-ga", "minutiae", "export wsq")
    return {
        "One print": Input(next(few.rglob("*.tif"))),
        f"{FEW} prints": Input(few, truth),
        f"{FULL:,} prints": Input(bench.full, bench.collection(FULL, references), AT_ANY_SIZE, slow),
        "Latent": Input(min((bench.data / "sd27/exact").iterdir())),
        "Tenprint file": Input(next(bench.tenprints(1).iterdir())),
        "64 MP card": Input(card(bench)),
        "12 MP photo": Input(photograph),
        f"Zip of {ZIPPED:,}": Input(Path(archive), None, ("segment", "manifest")),
        f"{ON_S3} on S3": Input("s3://bucket/prints", None, ("segment", "manifest", "report", "regions")),
    }


def commands(bench: Bench) -> None:
    cells: dict[str, dict[str, str]] = {}
    with bucket() as store:
        columns = inputs(bench, store)
        for label, given in columns.items():
            for name, (arguments, call) in commands_for(bench, given).items():
                if given.commands and name not in given.commands + given.by_cli_alone:
                    continue
                if isinstance(given.images, Path):
                    cached(given.images)
                taken = [first_page(arguments[1]) if name == "review" else timed(*RIDGESEG, *arguments)[0]]
                if call and name not in given.by_cli_alone:
                    taken.append(seconds(call))
                cells.setdefault(name, {})[label] = " / ".join(f"{each:.1f}" for each in taken)
                print(label, name, cells[name][label], sep=", ", file=sys.stderr)
    rows = ([name, *(found.get(label, "") for label in columns)] for name, found in cells.items())
    show("Seconds, through the CLI / from Python", ["Command", *columns], rows)
