"""The latent network on real SD27 latents, and beside other methods on those and on composites.

python scripts/measure_latents.py DATA [--model FILE] [--peer-python PYTHON]
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import ridgeseg
from fvc_data import Print, load_for_measuring, load_fvc, show
from ridgeseg.api import analyse
from ridgeseg.arrays import WORKING_DPI, Grey, Mask, as_mask
from ridgeseg.evaluation.measures import compare
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.synthetic.clutter import HELD_OUT_KINDS
from ridgeseg.synthetic.latents import Latents, Lift
from stopwatch import peer_in_memory

WITH_PRINT, WITHOUT = 100, 25
FALSE_DPIS = (400, 625)  # the ridges then reach the network a quarter too large, or a fifth too small


def mean_iou(masks: list[Mask], truths: list[Mask]) -> str:
    return f"{np.mean([compare(m, t)['iou'] for m, t in zip(masks, truths, strict=True)]):.3f}"


def real_latents(prints: list[Print], model: str) -> None:
    rows, figures = [], []
    for item in prints:
        found = [analyse(item.image, model=model, dpi=dpi) for dpi in (WORKING_DPI, *FALSE_DPIS)]
        figures.append(
            [*(compare(as_mask(f.mask), item.reference)["iou"] for f in found), found[0].confidence]
        )
        rows.append([item.file.stem, *figures[-1], ",".join(found[0].flags)])
    rows.append(["mean", *(f"{mean:.3f}" for mean in np.mean(figures, 0)), ""])
    header = ["latent", "IoU", *(f"taken as {dpi} dpi" for dpi in FALSE_DPIS), "confidence", "flags"]
    show(prints[0].database, header, rows)


def composites(data: Path) -> list[Lift]:
    """Of unseen fingers and unseen kinds of clutter; the last few hold no print."""
    rng = np.random.default_rng(2027)
    donors = [
        (i := to_working(p.image, p.dpi), resize_mask(p.reference, i.shape)) for p in load_fvc(data, True)
    ]
    latents = Latents(rng, donors, HELD_OUT_KINDS, 12)
    return [latents.draw(rng, with_print=index < WITH_PRINT) for index in range(WITH_PRINT + WITHOUT)]


def our_masks(images: list[Grey], **options: str) -> tuple[list[Mask], float]:
    """The masks, and the milliseconds that each took."""
    ridgeseg.segment(images[0], dpi=WORKING_DPI, **options)
    started = time.thread_time()
    masks = [as_mask(ridgeseg.segment(image, dpi=WORKING_DPI, **options)) for image in images]
    return masks, 1000 * (time.thread_time() - started) / len(images)


def peer_masks(images: list[Grey], python: str, peer: str) -> tuple[list[Mask], float]:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "in")).mkdir()
        for index, image in enumerate(images):
            cv2.imwrite(str(folder / f"{index:03}.png"), image)
        each = peer_in_memory(python, peer, folder, Path(scratch, peer))
        return [cv2.imread(str(file), 0) for file in sorted(Path(scratch, peer).iterdir())], each


def every_method(real: list[Print], lifts: list[Lift], model: str, peer_python: str | None) -> None:
    images = [item.image for item in (*real, *lifts)]
    results = {
        "blocknet, latent": our_masks(images, model=model),
        "blocknet, general": our_masks(images, model="general"),
        "linear": our_masks(images, method="linear"),
        "mcmc-ga": our_masks(images, method="mcmc-ga"),
        "everything is foreground": ([np.full_like(image, 255) for image in images], 0.0),
    }
    for peer in ("sufs", "gmfs") if peer_python else ():
        results[peer.upper()] = peer_masks(images, peer_python, peer)
    rows = (
        [
            name,
            mean_iou(masks[: len(real)], [item.reference for item in real]),
            mean_iou(masks[len(real) : -WITHOUT], [lift.meant for lift in lifts[:WITH_PRINT]]),
            f"{np.mean([np.mean(mask > 0) for mask in masks[-WITHOUT:]]):.3f}",
            milliseconds,
        ]
        for name, (masks, milliseconds) in results.items()
    )
    show("IoU", ["method", "SD27", "composites", "share kept without a print", "ms"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="latent")
    parser.add_argument("--peer-python", help="of an environment with pyfing; see peers.py")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    exact, stretched = (
        load_for_measuring(given.data, f"sd27/{part}", f"sd27-masks/{part}")
        for part in ("exact", "stretched")
    )
    real_latents(exact, given.model)
    real_latents(stretched, given.model)
    every_method(exact, composites(given.data), given.model, given.peer_python)


if __name__ == "__main__":
    main()
