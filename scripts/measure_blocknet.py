"""Accuracy of every method on fingers 104 and 108, and blocknet's steadiness and confidence.

python scripts/measure_blocknet.py DATA [--model FILE] [--pictures FOLDER]
"""

import argparse
import json
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import ridgeseg
from fvc_data import DATABASES, Print, by_database, load_fvc, show
from hard_cases import CHANGES, blanks
from ridgeseg import models, pictures
from ridgeseg.analysis.recipe import Claims, Recipe, Resolution
from ridgeseg.analysis.segmenting import segment_pixels
from ridgeseg.arrays import as_mask
from ridgeseg.images.record import Pixels
from ridgeseg.images.resolution import to_working


def accuracy(prints: list[Print], model: str | None) -> None:
    own = {"model": "own"}
    columns = {
        "blocknet": {"model": model},
        "linear": own | {"method": "linear"},
        "linear, raw": own | {"method": "linear", "postprocess": False},
        "linear, general": {"method": "linear"},
        "pixel": own | {"method": "pixel"},
        "mcmc": {"method": "mcmc"},
        "mcmc-ga": {"method": "mcmc-ga"},
        "starting curve": {"method": "mcmc", "parameters": {"iterations": 0}},
    }
    results = {}
    for name, options in list(columns.items())[: 1 if model else None]:
        chosen = [
            options | {"model": models.name_for(p.database)} if options.get("model") == "own" else options
            for p in prints
        ]
        errors = (
            100 * p.disagreement(ridgeseg.segment(p.image, dpi=p.dpi, **o))
            for p, o in zip(prints, chosen, strict=True)
        )
        results[name] = by_database(prints, errors)
    rows = ([database, *(found[database] for found in results.values())] for database in (*DATABASES, "mean"))
    show("Disagreement with SUFS (model-labelled), % of pixels", ["database", *results], rows)


def confidence(prints: list[Print], model: str | None) -> None:
    outcomes = [
        segment_pixels(
            Pixels(p.image), Claims(Resolution(p.dpi, "option")), Recipe.checked("blocknet", model)
        )
        for p in prints
    ]
    errors = np.array([p.disagreement(o.mask) for p, o in zip(prints, outcomes, strict=True)])
    worst = set(np.argsort(-errors)[: round(len(prints) / 20)])
    doubted = set(np.argsort([o.decision.confidence for o in outcomes])[: round(len(prints) / 10)])
    print(
        f"\nThe {len(doubted)} least confident images hold {len(worst & doubted)} of the {len(worst)} worst."
    )


def steadiness(prints: list[Print], model: str | None, folder: Path | None) -> None:
    segment = partial(ridgeseg.segment, model=model)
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
    left = {
        name: max(int(segment(blanks(size)[name]).sum()) for size in ((300, 300), (768, 800)))
        for name in blanks((300, 300))
    }
    print("\nForeground pixels in images without a print:", json.dumps(left))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", help="measure this blocknet model alone")
    parser.add_argument("--pictures", type=Path, help="an existing folder for each change's worst case")
    parser.add_argument("--accuracy-only", action="store_true")
    given = parser.parse_args()
    prints = load_fvc(given.data, held_out=True)
    accuracy(prints, given.model)
    if not given.accuracy_only:
        confidence(prints, given.model)
        steadiness(prints, given.model, given.pictures)


if __name__ == "__main__":
    main()
