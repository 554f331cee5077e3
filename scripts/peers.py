"""The peers, GMFS and SUFS from pyfing. Run by the other scripts, with the Python of this environment:

pip install pyfing tensorflow-cpu keras opencv-python-headless scipy wsq

peers.py pool gmfs|sufs|floor IMAGES OUT [TUNED.json]   two processes: decode, segment, write PNGs
peers.py time gmfs|sufs IMAGES OUT [TUNED.json]         one thread, in memory; prints ms per image
"""

import json
import os
import re
import sys
import time
import types
from functools import cache, partial
from importlib.util import find_spec
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import cv2
import numpy as np

cv2.setNumThreads(1)
os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1", TF_CPP_MIN_LOG_LEVEL="3")


@cache
def algorithm(name: str, database: str, tuned: str | None) -> Any:
    if name == "gmfs" and "pyfing" not in sys.modules:
        # GMFS does not use Keras, so it is not charged for pyfing's import of it.
        package = types.ModuleType("pyfing")
        package.__path__ = list(find_spec("pyfing").submodule_search_locations)
        sys.modules.update(pyfing=package, keras=types.ModuleType("keras"))
    from pyfing import segmentation

    values = json.loads(Path(tuned).read_text())[database] if tuned else {}
    if name == "gmfs":
        return segmentation.Gmfs(segmentation.GmfsParameters(**values))
    network = algorithm("sufs", "", None).model if database else None
    return segmentation.Sufs(
        segmentation.SufsParameters(image_dpi=values.get("image_dpi", 500)), model=network
    )


@cache
def ready_made(size: tuple[int, int]) -> np.ndarray:
    centre = size[1] // 2, size[0] // 2
    return cv2.ellipse(np.zeros(size, np.uint8), centre, centre, 0, 0, 360, 255, -1)


def segment(name: str, tuned: str | None, file: Path, image: np.ndarray) -> np.ndarray:
    if name == "floor":
        return ready_made(image.shape)
    return algorithm(name, "/".join(file.parts[-3:-1]), tuned).run(image)


def save(images: Path, out: Path, file: Path, mask: np.ndarray) -> None:
    target = out / file.relative_to(images).with_suffix(".png")
    target.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(target), mask, [cv2.IMWRITE_PNG_BILEVEL, 1])


def prints_in(file: Path) -> list[np.ndarray]:
    """Of a transaction, its WSQ streams are found by their first bytes, so parsing costs the peer nothing."""
    if file.suffix not in (".wsq", ".an2"):
        return [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)]
    import _wsq

    data = file.read_bytes()
    decoded = (_wsq.decompress(data[found.start() :]) for found in re.finditer(rb"\xff\xa0\xff", data))
    return [np.frombuffer(pixels, np.uint8).reshape(height, width) for pixels, width, height, _ in decoded]


def one_file(name: str, images: Path, out: Path, tuned: str | None, file: Path) -> None:
    for number, image in enumerate(prints_in(file)):
        save(images, out, file.with_stem(f"{file.stem}-{number}"), segment(name, tuned, file, image))


def main(mode: str, name: str, images: str, out: str, tuned: str | None = None) -> None:
    files = sorted(file for file in Path(images).rglob("*") if file.is_file())
    if mode == "pool":
        with Pool(2) as pool:
            pool.map(
                partial(one_file, name, Path(images), Path(out), tuned), files, min(32, len(files) // 8 + 1)
            )
        return
    loaded = [(file, cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)) for file in files]
    for file, image in {file.parent: (file, image) for file, image in loaded}.values():
        segment(name, tuned, file, image)  # loads each model before the clock starts
    started = time.perf_counter()
    masks = [segment(name, tuned, file, image) for file, image in loaded]
    print(1000 * (time.perf_counter() - started) / len(files))
    for file, mask in zip(files, masks, strict=True):
        save(Path(images), Path(out), file, mask)


if __name__ == "__main__":
    main(*sys.argv[1:])
