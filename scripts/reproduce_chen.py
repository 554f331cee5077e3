"""Chen et al. 2004's Tables 3 to 6 and feature histograms, on FVC2002. Needs matplotlib.

python scripts/reproduce_chen.py DATA [--figure docs/figures/chen-histograms.png]
"""

import argparse
import time
from pathlib import Path

import cv2
import matplotlib.pyplot as plt
import numpy as np

import ridgeseg
from fvc_data import Print, load_fvc, show
from ridgeseg import models
from ridgeseg.arrays import Field, as_mask
from ridgeseg.blocks import grid_for
from ridgeseg.evaluation.measures import compare
from ridgeseg.methods.block_features import FEATURES, block_features
from ridgeseg.training.classifiers import best_threshold, fit_least_misclassified

NAMES = (*FEATURES, "block mean", "CluD, D > 15")
OTHER_READING = [4, 1, 2]


def blocks(prints: list[Print]) -> tuple[Field, Field]:
    """(5, n) features at the images' own resolution, as in the paper, and which blocks are foreground."""
    features, labels = [], []
    for item in prints:
        three = block_features(item.image)
        five = [*three, three[1] + item.image.mean(), block_features(item.image, dense_clusters=True)[0]]
        features.append(np.reshape(five, (5, -1)))
        labels.append(grid_for(item.image.shape).majority(item.reference).ravel())
    return np.hstack(features), np.hstack(labels)


def rates(
    prints: list[Print], method: str, model: str, postprocess: bool
) -> tuple[float, float, float, float]:
    """Pooled missed, false and Err in per cent (equation 17), and milliseconds per image."""
    ridgeseg.segment(prints[0].image, method, model, prints[0].dpi)
    started = time.thread_time()
    masks = [ridgeseg.segment(p.image, method, model, p.dpi, postprocess=postprocess) for p in prints]
    each = 1000 * (time.thread_time() - started) / len(prints)
    found = [compare(as_mask(mask), p.reference) for mask, p in zip(masks, prints, strict=True)]
    missed, false = (
        np.average([m[f"err_block_{rate}"] or 0 for m in found], weights=[m[f"blocks_{kind}"] for m in found])
        for rate, kind in (("missed", "foreground"), ("false", "background"))
    )
    return 100 * missed, 100 * false, 100 * np.mean([m["err_block"] for m in found]), each


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--figure", type=Path)
    given = parser.parse_args()
    cv2.setNumThreads(1)
    training, held_out = (load_fvc(given.data, flag) for flag in (False, True))
    figure, axes = plt.subplots(4, 4, figsize=(11, 7), layout="constrained")
    single, fitted, compared = [], [], []
    for number, row in enumerate(axes, 1):
        database, name = f"FVC2002/DB{number}", f"fvc2002-db{number}"
        fit, test = ([p for p in prints if p.database == database] for prints in (training, held_out))
        (features, labels), (test_features, test_labels) = blocks(fit), blocks(test)
        cuts = [best_threshold(values, labels) for values in features]
        wrong = (
            ((v > cut.value) == cut.foreground_above) != test_labels
            for v, cut in zip(test_features, cuts, strict=True)
        )
        *other, bias = fit_least_misclassified(features[OTHER_READING].T, labels)
        together = (other @ test_features[OTHER_READING] + bias > 0) != test_labels
        single.append([f"DB{number}", *(100 * w.mean() for w in (*wrong, together))])
        for axis, title, values in zip(row, NAMES, features, strict=False):
            span = np.percentile(values, [0, 99.5])
            bins = np.arange(span[1] + 2) if title == "CluD" else np.linspace(*span, 60)
            for kind, chosen in (("foreground", labels), ("background", ~labels)):
                axis.hist(values[chosen], bins, histtype="step", log=True, label=kind)
            axis.set_title(f"DB{number} {title}", fontsize=10)
        weights = np.array(models.load("linear", name).description["weights"])
        scale = models.load("linear", f"paper-db{number}").description["weights"][3] / weights[3]
        raw, cleaned = (rates(test, "linear", name, flag) for flag in (False, True))
        baseline_raw, baseline = (rates(test, "pixel", name, flag) for flag in (False, True))
        fitted.append(
            [f"DB{number}", ", ".join(f"{w:.3g}" for w in weights * abs(scale)), *raw[:3], *cleaned[:3]]
        )
        compared.append(
            [
                f"DB{number}",
                rates(test, "linear", f"paper-db{number}", False)[2],
                baseline_raw[2],
                baseline[2],
                cleaned[3],
                baseline[3],
            ]
        )
    show("Table 3: Err of each feature alone (%)", ["", *NAMES, "all three, D > 15"], single)
    measures = [f"{rate}{stage}" for stage in ("", ", post") for rate in ("missed", "false", "Err")]
    show("Table 5: weights, scaled to the published bias, and rates (%)", ["", "weights", *measures], fitted)
    show(
        "Tables 4 and 6",
        ["", "published weights, Err", "pixel, Err", "pixel, Err, post", "linear ms", "pixel ms"],
        compared,
    )
    axes[0, 0].legend(fontsize=8)
    if given.figure:
        figure.savefig(given.figure, dpi=80)


if __name__ == "__main__":
    main()
