"""Trains the shipped models, with the code that `ridgeseg train` uses.

    python scripts/train_models.py DATA classifiers|general|latent [--leave-out FVC2002/DB3 --out FILE]

docs/accuracy.md lays out DATA. FVC fingers 104 and 108, and Neurotechnology persons 022 and 076, are
never trained on. A network takes an hour or two of one core, logs its steps and loss, and resumes from
a checkpoint beside its output.
"""

import argparse
import hashlib
import json
import logging
import math
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import ridgeseg
import train_classifiers
from fvc_data import DATABASES, Print, load_fvc, load_neurotechnology
from ridgeseg import models
from ridgeseg.arrays import WORKING_DPI
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.methods.model import describe_model
from ridgeseg.methods.outline import outlines

STEPS = {"general": 54_000, "latent": 10_000}
# Each network is then fine-tuned on the same prints, as it will run: batch norms folded, in float32.
POLISHING_SHARE = {"general": 0.11, "latent": 0.09}
FACTS = {"general": {}, "latent": {"views": 2, "one_patch": True}}
# Model-labelled: SUFS's masks of NIST's inked reference prints, without the writing that it kept.
INK_OUTLINES = Path(__file__).with_name("ink_outlines.json")
INK_REPEATS = 5  # there are few inked prints, and each is large
LEAST_SOLIDITY = 0.98


def load_ink(data: Path) -> list[Print]:
    prints = []
    for entry in json.loads(INK_OUTLINES.read_text()):
        file = data / entry["file"]
        image = ridgeseg.read_images(file)[entry["record"]][0]
        polygons = [np.array(outline, np.int32).reshape(-1, 2) for outline in entry["outlines"]]
        prints.append(
            Print("ink", file, image, cv2.fillPoly(np.zeros_like(image), polygons, 255), WORKING_DPI)
        )
    return prints


def cleanly_labelled(item: Print) -> bool:
    """Whether the reference is one convex piece. Where SUFS kept a ghost or dirt, it is not."""
    hull = cv2.convexHull(np.vstack(outlines(item.reference)))
    return cv2.countNonZero(item.reference) > LEAST_SOLIDITY * cv2.contourArea(hull)


def training_prints(data: Path, name: str, leave_out: list[str]) -> list[Print]:
    fvc = [p for p in load_fvc(data, held_out=False) if p.database not in leave_out]
    others = [p for p in load_neurotechnology(data, held_out=False) if cleanly_labelled(p)]
    if name == "latent":  # composites borrow ridges, and those of every DB4 are synthetic
        fvc = [p for p in fvc if not p.database.endswith("DB4")]
    else:  # two sensors must not outweigh the other twelve
        others = others[::4]
    return fvc + others + load_ink(data) * INK_REPEATS


def network(data: Path, name: str, steps: int, leave_out: list[str], out: Path) -> None:
    import torch

    from ridgeseg.training.curriculum import fit_network

    torch.set_num_threads(1)  # the network is too small to share out; other cores draw scenes
    cv2.setNumThreads(1)
    prints = training_prints(data, name, leave_out)
    examples = [(image := to_working(p.image, p.dpi), resize_mask(p.reference, image.shape)) for p in prints]
    hashes = [hashlib.sha256(p.file.read_bytes()).hexdigest() for p in prints]
    checkpoint, rough = (out.with_name(f".{out.stem}.{suffix}") for suffix in ("checkpoint", "rough"))
    fit = partial(fit_network, examples, composites=name == "latent", checkpoint=checkpoint)
    describe = partial(describe_model, "blocknet", hashes, **FACTS[name])
    if not rough.exists():
        rough.write_bytes(fit(None, steps, 0, describe(steps=steps)))
    more = math.ceil(POLISHING_SHARE[name] * steps)
    out.write_bytes(fit(models.load("blocknet", rough), more, 1, describe(steps=steps + more)))
    rough.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("which", choices=["classifiers", *STEPS])
    parser.add_argument("--steps", type=int)
    parser.add_argument("--leave-out", nargs="*", default=[], choices=DATABASES, metavar="DATABASE")
    parser.add_argument("--out", type=Path, help="by default the shipped file")
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    if given.which == "classifiers":
        train_classifiers.main(given.data)
    elif given.leave_out and not given.out:
        parser.error("--leave-out needs --out")
    else:
        out = given.out or models.FOLDER / "blocknet" / f"{given.which}.onnx"
        network(given.data, given.which, given.steps or STEPS[given.which], given.leave_out, out)


if __name__ == "__main__":
    main()
