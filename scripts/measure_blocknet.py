"""The general network's accuracy, confidence and steadiness on prints that it was not trained on.

python scripts/measure_blocknet.py DATA [--model FILE] [--pictures FOLDER] [--accuracy-only]
"""

import argparse
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import ridgeseg
from fvc_data import Print, by_database, load_for_measuring, load_fvc, load_neurotechnology, show
from hard_cases import CHANGES, blanks, lookalikes
from ridgeseg import pictures
from ridgeseg.api import analyse, score
from ridgeseg.arrays import WORKING_DPI, Mask, as_mask
from ridgeseg.images.resolution import to_working
from ridgeseg.methods.outline import outlines

RAGGED = 1.1  # an outline's length over that of its convex hull
GOOD_IOU = 0.95


class Scored(NamedTuple):
    error: float  # per cent of pixels
    iou: float
    ragged: bool
    confidence: float
    flagged: bool


def is_ragged(mask: Mask) -> bool:
    outline = max(outlines(mask), key=cv2.contourArea, default=None)
    return outline is None or cv2.arcLength(outline, True) > RAGGED * cv2.arcLength(
        cv2.convexHull(outline), True
    )


def scored(item: Print, model: str) -> Scored:
    found = analyse(item.image, model=model, dpi=item.dpi)
    iou, ragged = score(found.mask, item.reference)["iou"], is_ragged(as_mask(found.mask))
    return Scored(100 * item.disagreement(found.mask), iou, ragged, found.confidence, bool(found.flags))


def summary(results: list[Scored]) -> list[object]:
    error, iou, ragged, confidence, flagged = map(np.array, zip(*results, strict=True))
    worst = set(np.argsort(-error)[: round(len(results) / 20)])
    doubted = set(np.argsort(confidence)[: round(len(results) / 10)])
    return [
        *(len(results), error.mean(), np.median(error), ragged.sum()),
        *(f"{iou.mean():.3f}", f"{confidence.mean():.3f}", f"{len(worst & doubted)} of {len(worst)}"),
        f"{flagged[iou >= GOOD_IOU].sum()} of {np.sum(iou >= GOOD_IOU)}",
    ]


def accuracy(sets: dict[str, list[Print]], model: str) -> None:
    results = {name: [scored(item, model) for item in prints] for name, prints in sets.items()}
    means = by_database(sets["FVC"], (result.error for result in results["FVC"]))
    show("Disagreement with SUFS (model-labelled), % of pixels", ["database", "blocknet"], means.items())
    results["all"] = [result for found in results.values() for result in found]
    header = ["set", "images", "mean %", "median %", "ragged", "IoU", "confidence"]
    header += ["worst twentieth in the least confident tenth", "good masks flagged"]
    show("Every set", header, ([name, *summary(found)] for name, found in results.items()))


def steadiness(prints: list[Print], model: str, folder: Path | None) -> None:
    segment = partial(ridgeseg.segment, model=model, dpi=WORKING_DPI)
    images = [to_working(p.image, p.dpi) for p in prints]
    plain = [segment(image) for image in images]
    rows = []
    for name, change in CHANGES.items():
        pairs = (change(segment, image, mask) for image, mask in zip(images, plain, strict=True))
        moved = np.array([100 * np.sum(found != right) / right.sum() for found, right in pairs])
        worst = int(moved.argmax())
        rows.append(
            [name, moved.mean(), np.median(moved), moved.max(), "/".join(prints[worst].file.parts[-3:])]
        )
        if folder:

            def draw(image: np.ndarray, name: str = name, **options: int) -> np.ndarray:
                mask = segment(image, **options)
                cv2.imwrite(str(folder / f"{name}.png"), pictures.overlay(image, as_mask(mask))[..., ::-1])
                return mask

            change(draw, images[worst], plain[worst])
    show("Pixels moved, % of the print", ["change", "mean", "median", "worst", "worst image"], rows)
    small, large = (blanks(size) | lookalikes(size) for size in ((300, 300), (768, 800)))
    kept = ([name, *(100 * segment(made[name]).mean() for made in (small, large))] for name in small)
    show("Foreground in images without a print, %", ["image", "300x300", "800x768"], kept)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="general")
    parser.add_argument("--pictures", type=Path, help="an existing folder for each change's worst case")
    parser.add_argument("--accuracy-only", action="store_true")
    given = parser.parse_args()
    sets = {
        "FVC": load_fvc(given.data, held_out=True),
        "Neurotechnology": load_neurotechnology(given.data, held_out=True),
        "ink": load_for_measuring(given.data, "ink", "ink-reference"),
    }
    accuracy(sets, given.model)
    if not given.accuracy_only:
        steadiness(sets["FVC"], given.model, given.pictures)


if __name__ == "__main__":
    main()
