"""How well odd pixel forms, truth masks and damaged WSQ files are read, and what reading costs.

python scripts/measure_files.py DATA pixels|masks|wsq|decoding|cost
"""

import argparse
import hashlib
import io
import re
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import tifffile

import ridgeseg
from fvc_data import load_fvc, show
from odd_files import EXACT_MASKS, LOSSY_MASKS, ODD_PRINTS, layer, saved, tiff, wide
from ridgeseg.arrays import Grey
from ridgeseg.errors import BadImage
from ridgeseg.images import png
from ridgeseg.images.formats import open_records
from ridgeseg.images.masks import MaskTarget, read_mask, two_levels
from ridgeseg.images.record import Pixels
from ridgeseg.images.suffixes import IMAGE_SUFFIXES
from ridgeseg.minutiae.nist import mindtct

PRINT_FOLDERS = ("fvc", "neurotechnology", "ink", "slaps", "photos", "sd27", "other-sensors", "formats")
MASK_FOLDERS = ("fvc-reference", "fvc-human", "neurotechnology-reference", "ink-reference", "sd27-masks")


def decoded(data: bytes) -> Pixels:
    return open_records(data)[0].read()


def pixels(data: Path) -> None:
    prints = load_fvc(data, held_out=True)[::8]
    plain = [ridgeseg.segment(p.image, dpi=p.dpi) for p in prints]
    minutiae = sum(len(mindtct(p.image)) for p in prints[::2])
    rows = []
    for name, form in ODD_PRINTS.items():
        found = [decoded(form(p.image)) for p in prints]
        moved = []
        for item, (grey, opaque, _), expected in zip(prints, found, plain, strict=True):
            mask = ridgeseg.segment(grey, dpi=item.dpi)
            moved.append(100 * float(np.mean((mask if opaque is None else mask & (opaque > 0)) != expected)))
        kept = sum(len(mindtct(grey)) for grey, _, _ in found[::2]) / minutiae
        rows.append([name, float(np.mean(moved)), max(moved), kept])
    title = f"Disagreement with the plain file's mask on {len(prints)} prints, % of pixels"
    show(title, ["form", "mean", "worst", "minutiae, as a share"], rows)


def images_in(data: Path, folders: tuple[str, ...]) -> Iterator[tuple[Path, Pixels]]:
    for file in sorted(file for folder in folders for file in (data / folder).rglob("*")):
        if file.suffix.lower() in IMAGE_SUFFIXES:
            yield from ((file, record.read()) for record in open_records(file.read_bytes()))


def masks(data: Path) -> None:
    prints = 0
    for file, found in images_in(data, PRINT_FOLDERS):
        prints += 1
        try:
            two_levels(found, False)
            print("passes as a mask:", file)
        except BadImage:
            pass
    print(f"{prints} prints tried")
    real = [two_levels(found, False) for _, found in images_in(data, MASK_FOLDERS)]
    chosen = real[::12]
    print(f"{len(real)} masks read")
    rows = []
    for name, form in (EXACT_MASKS | LOSSY_MASKS).items():
        wrong = []
        for mask in chosen:
            try:
                wrong.append(
                    100
                    * float(np.mean(read_mask(form(mask), "", False, MaskTarget(mask.shape, 500)) != mask))
                )
            except BadImage:
                continue
        rows.append([name, len(chosen) - len(wrong), float(np.mean(wrong)), max(wrong)])
    show(f"{len(chosen)} masks saved in each form", ["form", "refused", "mean % wrong", "worst"], rows)


def outcome(data: bytes) -> str:
    try:
        return hashlib.sha256(decoded(data).grey).hexdigest()
    except BadImage as error:
        return f"failed: {error}"


def wsq(data: Path) -> None:
    rng = np.random.default_rng(0)
    sound = [file.read_bytes() for file in sorted((data / "formats/wsq").rglob("*.wsq"))]
    sound = sorted(sound, key=len)[:4]
    damaged = []
    for index in range(500):
        file = bytearray(sound[index % len(sound)])
        at = int(rng.integers(3, 1000 if index % 3 == 0 else len(file)))  # the tables come first
        file[at : at + int(rng.choice([1, 1, 1, 40]))] = rng.bytes(int(rng.choice([1, 1, 1, 0])))
        damaged.append(bytes(file))
    outcomes: list[set[str]] = [set() for _ in damaged]
    for _ in range(3):
        for index in rng.permutation(len(damaged)):
            outcomes[index].add(outcome(damaged[index]))
    refused = sum(all(text.startswith("failed") for text in found) for found in outcomes)
    print(f"{len(damaged)} damaged files: {refused} refused, {sum(len(o) > 1 for o in outcomes)} varied")


def decoding(data: Path) -> None:
    import _wsq

    def least(work: Callable[[], object]) -> float:
        return 1000 * min(seconds(work) for _ in range(3))

    singles = [file.read_bytes() for file in sorted((data / "formats/wsq").glob("*/*.wsq"))]
    groups = {f"{len(singles)} reference files": singles}
    for name in ("type-4-tpcard.an2", "type-14-tpcard-nqm.an2"):
        groups[name] = [(data / "formats/ansi-nist" / name).read_bytes()]
    rows = []
    for name, files in groups.items():
        streams = [file[found.start() :] for file in files for found in re.finditer(rb"\xff\xa0\xff", file)]
        ours = least(lambda files=files: [r.read() for file in files for r in open_records(file)])
        theirs = least(lambda streams=streams: [_wsq.decompress(stream) for stream in streams])
        rows.append([name, len(streams), ours, theirs, theirs / ours])
    show("WSQ, in milliseconds", ["files", "prints", "ridgeseg", "NIST's decoder", "ratio"], rows)


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.thread_time()
    for _ in range(repeats):
        work()
    return (time.thread_time() - start) / repeats


def stack(page: Grey, count: int) -> bytes:
    stream = io.BytesIO()
    with tifffile.TiffWriter(stream) as writer:
        for _ in range(count):
            writer.write(page, metadata=None, contiguous=True)
    return stream.getvalue()


def cost(data: Path) -> None:
    item = next(p for p in load_fvc(data, held_out=True) if p.database == "FVC2002/DB1")
    file, ours = item.file.read_bytes(), png.encode_mask(item.reference, 500)
    bilevel, target = saved(item.reference > 0), MaskTarget(item.image.shape, 500)
    small = {
        "plain TIFF": lambda: decoded(file),
        "mask of ours": lambda: read_mask(ours, "", False, target),
        "other bilevel PNG mask": lambda: read_mask(bilevel, "", False, target),
    }
    show(
        "388x374",
        ["reading", "microseconds"],
        ([name, round(1e6 * seconds(work, 500))] for name, work in small.items()),
    )

    stacks = {count: stack(item.image[:16, :16], count) for count in (5000, 50_000)}
    rows = ([count, seconds(lambda d=d: [r.read() for r in open_records(d)])] for count, d in stacks.items())
    show("One TIFF, every page decoded", ["pages", "seconds"], rows)

    page = np.tile(item.image, (27, 26))[:10_000, :10_000]
    large = {
        "8-bit grey TIFF": lambda: tiff(page),
        "16-bit grey TIFF": lambda: tiff(wide(page, 4, 30_000)),
        "RGB TIFF": lambda: tiff(np.dstack([page] * 3)),
        "RGBA TIFF": lambda: tiff(layer((0, 0, 0), ~page), photometric="rgb", extrasamples=[2]),
    }
    peaks = []
    for name, make in large.items():
        content = make()
        tracemalloc.start()
        decoded(content)
        peaks.append([name, round(tracemalloc.get_traced_memory()[1] / 1e6)])
        tracemalloc.stop()
    show("100 megapixels", ["file", "peak MB of arrays"], peaks)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pixels, masks, wsq, decoding, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    parts[arguments.part](arguments.data)
