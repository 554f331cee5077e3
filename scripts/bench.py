"""What the benchmarks share: large collections made from the data, in a scratch folder."""

import itertools
import os
import shutil
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from fvc_data import DATABASES
from stopwatch import PEERS, RIDGESEG, Timing, timed

FULL = 10_560  # as many as sets A and B of the twelve FVC databases
TENPRINTS = ("type-4-tpcard.an2", "type-14-tpcard-nqm.an2")


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def files_in(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(file for file in path.rglob("*") if file.is_file())


def cached(path: Path) -> Path:
    """`path`, once its files are in the page cache and no earlier output is still on its way to disk."""
    os.sync()
    for file in files_in(path):
        file.read_bytes()
    return path


class Bench:
    """The data, the peer's Python, and a scratch folder."""

    def __init__(self, data: Path, peer: str, scratch: Path) -> None:
        self.data, self.peer, self.scratch = data, peer, scratch
        self.tuned = data / "gmfs-tuned.json"
        self._serial = itertools.count()

    def fresh(self, suffix: str = "") -> Path:
        return self.scratch / f"out{next(self._serial)}{suffix}"

    def folder_of(self, copies: Iterable[tuple[Path, str]]) -> Path:
        """A new folder with a copy of each file, under the name beside it."""
        folder = self.fresh()
        for original, name in copies:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, folder / name)
        return folder

    def collection(self, count: int, source: Path | None = None, databases: list[str] = DATABASES) -> Path:
        """The FVC images, or the files of a folder that mirrors them, repeated under new FVC names."""
        originals = {d: files_in((source or self.data / "fvc") / f"{d}_B") for d in databases}

        def copy(index: int) -> tuple[Path, str]:
            database, place = databases[index % len(databases)], index // len(databases)
            original = originals[database][place % len(originals[database])]
            return original, f"{database}_B/{place // 8 + 1001}_{place % 8 + 1}{original.suffix}"

        return self.folder_of(map(copy, range(count)))

    @cached_property
    def full(self) -> Path:
        return self.collection(FULL)

    @cached_property
    def neutral(self) -> Path:
        """The files of `full`, under names that say nothing of their sensor."""
        files = enumerate(files_in(self.full))
        return self.folder_of((file, f"batch{index // 880:02}/scan{index:05}.tif") for index, file in files)

    def wsq_prints(self, count: int) -> Path:
        """FVC images, compressed 15 to 1."""
        import _wsq
        import cv2

        once = self.collection(min(count, 240))
        for file in files_in(once):
            image = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
            file.with_suffix(".wsq").write_bytes(_wsq.compress(image.tobytes(), *image.shape, 15))
            file.unlink()
        return self.collection(count, once)

    def tenprints(self, count: int) -> Path:
        """Copies of NIST's two reference files, which hold fourteen WSQ prints each."""
        originals = [self.data / "formats/ansi-nist" / name for name in TENPRINTS]
        return self.folder_of((originals[index % 2], f"card{index:04}.an2") for index in range(count))

    def segment(self, images: Path, *options: object) -> Timing:
        return timed(*RIDGESEG, "segment", cached(images), "--out", self.fresh(), *options)

    def peer_pool(self, name: str, images: Path, tuned: bool = True) -> Timing:
        settings = [self.tuned] if tuned else []
        return timed(self.peer, PEERS, "pool", name, cached(images), self.fresh(), *settings)
