"""Trains the shipped models, with the code that `ridgeseg train` uses.

    python scripts/train_models.py DATA classifiers|general|latent [--leave-out FVC2002/DB3 --out FILE]

DATA holds fvc/, fvc-reference/ and formats/. Fingers 104 and 108 are never trained on. A network
takes about 80 minutes of one core, and resumes from a checkpoint beside its output.
"""

import argparse
import hashlib
import json
from pathlib import Path

import cv2
import numpy as np

import ridgeseg
from fvc_data import DATABASES, HELD_OUT, load_fvc
from ridgeseg import models
from ridgeseg.arrays import Grey, Mask
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.methods.model import describe_model
from ridgeseg.synthetic.fields import blur

PUBLISHED = {  # Chen et al. 2004, Table 5
    "paper-db1": [3.723, -0.389, 0.071, -12.6],
    "paper-db2": [2.342, -0.793, 0.046, -11.9],
    "paper-db3": [1.152, -0.433, 0.067, -24.0],
    "paper-db4": [5.701, -0.263, 0.036, -10.5],
}
CARD = "ansi-nist/type-4-tpcard.an2"
ROLLED_WSQ = ["wsq/75/cmp00001.wsq", *(f"wsq/not_7_9/cmp000{n}.wsq" for n in ("09", "13", "14", "16"))]
STEPS = {"general": 70_000, "latent": 30_800}
ROLLED_SIDE, ROLLED_REPEATS = 360, 16


def classifiers(data: Path) -> None:
    for name, weights in PUBLISHED.items():
        description = describe_model(
            "linear", (), weights=weights, dense_clusters=False, native_resolution=True
        )
        (models.FOLDER / "linear" / f"{name}.json").write_text(json.dumps(description, indent=1) + "\n")
    for method in ("linear", "pixel"):
        for database in (*DATABASES, None):
            selection = ridgeseg.Selection(
                data / "fvc", data / "fvc-reference", include=database and f"{database}_*"
            )
            out = models.FOLDER / method / f"{models.name_for(database or models.GENERAL)}.json"
            trained = ridgeseg.train(selection, out, method, hold_out=",".join(map(str, HELD_OUT)))
            print(method, out.stem, f"held-out disagreement {trained.held_out['after']:.2%}")


def middle_of_rolled(image: Grey) -> tuple[Grey, Mask]:
    """The square most densely ridged. It is all print, so it needs no label."""
    grey, side = image.astype(np.float32), ROLLED_SIDE
    ridged = (blur(np.abs(grey - blur(grey, 3)), 8) > 6).astype(np.float32)
    share = cv2.boxFilter(ridged, -1, (side, side), anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
    x, y = cv2.minMaxLoc(blur(share, 12)[: len(grey) - side + 1, : grey.shape[1] - side + 1])[3]
    return image[y : y + side, x : x + side].copy(), np.full((side, side), 255, np.uint8)


def network(data: Path, name: str, steps: int, leave_out: list[str], out: Path) -> None:
    import torch

    from ridgeseg.training.blocknet import fit_network
    from ridgeseg.training.network import to_onnx

    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    latent = name == "latent"
    prints = [p for p in load_fvc(data, held_out=False) if p.database not in leave_out]
    files = [data / "formats" / file for file in (CARD, *ROLLED_WSQ * latent)]
    rolled = [middle_of_rolled(image) for file in files for image, _ in ridgeseg.read_images(file)[:10]]
    examples = [(image := to_working(p.image, p.dpi), resize_mask(p.reference, image.shape)) for p in prints]
    examples += rolled * (ROLLED_REPEATS if latent else 1)

    def log(step: int, loss: float) -> None:
        if step % 500 == 0:
            print(f"step {step} of {steps}, loss {loss:.4f}", flush=True)

    checkpoint = out.with_name(f".{out.stem}.checkpoint")
    fitted = fit_network(examples, None, steps, 0, log, composites=latent, checkpoint=checkpoint)
    hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in (*(p.file for p in prints), *files)]
    facts = {"views": 4, "one_patch": True} if latent else {}
    out.write_bytes(to_onnx(fitted, describe_model("blocknet", hashes, steps=steps, **facts)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("which", choices=["classifiers", *STEPS])
    parser.add_argument("--steps", type=int)
    parser.add_argument("--leave-out", nargs="*", default=[], choices=DATABASES, metavar="DATABASE")
    parser.add_argument("--out", type=Path, help="by default the shipped file")
    given = parser.parse_args()
    if given.which == "classifiers":
        classifiers(given.data)
    elif given.leave_out and not given.out:
        parser.error("--leave-out needs --out")
    else:
        out = given.out or models.FOLDER / "blocknet" / f"{given.which}.onnx"
        network(given.data, given.which, given.steps or STEPS[given.which], given.leave_out, out)


if __name__ == "__main__":
    main()
