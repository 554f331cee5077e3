"""Every method on the same latent composites, made of unseen fingers and unseen kinds of clutter.

python scripts/measure_latents.py DATA [--peer-python PYTHON]
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import ridgeseg
from fvc_data import load_fvc, show
from ridgeseg.arrays import Mask, as_mask
from ridgeseg.evaluation.measures import compare
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.synthetic.clutter import HELD_OUT_KINDS, Sheets
from ridgeseg.synthetic.latents import Latents
from stopwatch import peer_in_memory

WITH_PRINT, WITHOUT = 100, 25
OURS = {
    "blocknet, latent": {"model": "latent"},
    "blocknet, general": {},
    "linear": {"method": "linear"},
    "mcmc-ga": {"method": "mcmc-ga"},
}


def scores(masks: list[Mask], truths: list[Mask]) -> list[str]:
    measures = [compare(mask, truth) for mask, truth in zip(masks[:WITH_PRINT], truths, strict=False)]
    means = [np.mean([m[name] for m in measures]) for name in ("iou", "missed_rate", "false_rate")]
    return [f"{value:.3f}" for value in (*means, np.mean([mask > 0 for mask in masks[WITH_PRINT:]]))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", help="of an environment with pyfing; see peers.py")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    rng = np.random.default_rng(2027)
    donors = [
        (i := to_working(p.image, p.dpi), resize_mask(p.reference, i.shape))
        for p in load_fvc(given.data, True)
    ]
    latents = Latents(rng, donors, Sheets(rng, HELD_OUT_KINDS, 12))
    images, truths = map(
        list, zip(*(latents.draw(i < WITH_PRINT) for i in range(WITH_PRINT + WITHOUT)), strict=True)
    )
    rows: list[list[object]] = []
    for name, options in OURS.items():
        ridgeseg.segment(images[0], **options)
        started = time.perf_counter()
        masks = [as_mask(ridgeseg.segment(image, **options)) for image in images]
        each = 1000 * (time.perf_counter() - started) / len(images)
        rows.append([name, *scores(masks, truths), each])
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "in")).mkdir()
        for index, image in enumerate(images):
            cv2.imwrite(str(folder / f"{index:03}.png"), image)
        for peer in ("sufs", "gmfs") if given.peer_python else ():
            each = peer_in_memory(given.peer_python, peer, folder, Path(scratch, peer))
            masks = [cv2.imread(str(file), 0) for file in sorted(Path(scratch, peer).iterdir())]
            rows.append([peer.upper(), *scores(masks, truths), each])
    rows.append(["everything is foreground", *scores([np.full_like(t, 255) for t in truths], truths), ""])
    show(
        f"{WITH_PRINT} composites, and {WITHOUT} without a print",
        ["method", "IoU", "missed", "false", "kept without a print", "ms"],
        rows,
    )


if __name__ == "__main__":
    main()
