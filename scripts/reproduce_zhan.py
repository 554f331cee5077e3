"""Zhan et al. 2005: MCMC against MCMC&GA on FVC2004, and the claim of robustness. Needs matplotlib.

python scripts/reproduce_zhan.py DATA [--figure docs/figures/zhan-convergence.png]
"""

import argparse
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import matplotlib.pyplot as plt
import numpy as np

import ridgeseg
from fvc_data import Print, load_fvc, show
from hardships import at_500_dpi, with_ghost
from ridgeseg.arrays import Field, Grey, Mask, Points
from ridgeseg.methods import outline
from ridgeseg.methods.mcmc import chain, evidence, search
from ridgeseg.methods.parameters import ChainParameters, GeneticParameters
from ridgeseg.synthetic.prints import Conditions, random_print

RACERS = {"mcmc": (ChainParameters, 1000), "mcmc-ga": (GeneticParameters, 100)}
STEPS, SEEDS = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8), range(5)
STOPS = {"mcmc": (0, 30, 100, 300, 1000), "mcmc-ga": (0, 10, 30, 60, 100)}
HARDSHIPS = {
    "clean": {},
    "peeling skin": {"peeling": 0.9},
    "earlier print, 15 % contrast": {"ghost": 0.15},
    "earlier print, 30 % contrast": {"ghost": 0.3},
    "earlier print, 50 % contrast": {"ghost": 0.5},
    "peeling, and 30 %": {"peeling": 0.9, "ghost": 0.3},
}

OVERLAPS = {"beside": 0.1, "half under": 0.5}
METHODS = ("linear", "mcmc", "mcmc-ga")


class Case(NamedTuple):
    starts: Field
    scene: chain.Scene
    reference: Mask


def cases_of(data: Path, held_out: bool) -> list[Case]:
    cases, parameters = [], ChainParameters()
    for item in (p for p in load_fvc(data, held_out) if p.database.startswith("FVC2004")):
        image, reference = at_500_dpi(item)
        found = evidence.gather(image, parameters.ring_width)
        starts = search.starts_of(found, parameters)
        cases.append(Case(starts, search.scene_of(found, image.shape, parameters), reference))
    return cases


def race(cases: list[Case], parameters: ChainParameters, seed: int) -> tuple[Points, float, float]:
    """Mean best score at every iteration, mean disagreement in per cent, and ms per image."""
    rng, started = np.random.default_rng(seed), time.process_time()
    runs = [chain.run_fittest(case.starts, case.scene, search.moves_of(parameters), rng) for case in cases]
    each = 1000 * (time.process_time() - started) / len(cases)
    scores = [np.pad(run.scores, (0, parameters.iterations + 1 - len(run.scores)), "edge") for run in runs]
    errors = [
        np.mean(outline.fill([run.best], c.reference.shape) != c.reference)
        for run, c in zip(runs, cases, strict=True)
    ]
    return np.mean(scores, 0), 100 * float(np.mean(errors)), each


def convergence(data: Path, figure_file: Path | None) -> None:
    tuning, cases = cases_of(data, False)[::3], cases_of(data, True)
    figure, axes = plt.subplots(2, 2, figsize=(9, 6), layout="constrained", sharex="col", sharey="row")
    best, rows = {}, []
    for name, (kind, most) in RACERS.items():
        best[name] = max(STEPS, key=lambda step: race(tuning, kind(most, step), 0)[0][-1])
        stops = []
        for iterations in STOPS[name]:
            runs = [race(cases, kind(iterations, best[name]), seed) for seed in SEEDS]
            stops.append(
                [iterations, *np.median([(scores[-1], error, each) for scores, error, each in runs], 0)]
            )
            rows.append([name, best[name], iterations, f"{stops[-1][1]:.3f}", *stops[-1][2:]])
        counts, scores, errors, times = np.transpose(stops)
        for row, values, label in zip(
            axes, (scores, errors), ("best log PL", "disagreement (%)"), strict=True
        ):
            row[0].set_ylabel(label)
            for axis, along in zip(row, (counts, times), strict=True):
                axis.plot(along, values, "o-", label=name)
    show(
        "FVC2004, held-out fingers, median of five seeds",
        ["method", "step", "iterations", "log PL", "disagreement %", "ms"],
        rows,
    )
    outcomes = []
    for seed in SEEDS:
        goal, _, plain_ms = race(cases, ChainParameters(1000, best["mcmc"]), seed)
        needed = int(
            np.searchsorted(race(cases, GeneticParameters(1000, best["mcmc-ga"]), seed)[0], goal[-1])
        )
        outcomes.append((needed, race(cases, GeneticParameters(needed, best["mcmc-ga"]), seed)[2] / plain_ms))
    needed, share = np.median(outcomes, 0)
    print(
        f"\nMCMC&GA reaches MCMC's 1000-iteration score in {needed:.0f} iterations, {share:.2f} of the time."
    )
    axes[1, 0].set_xlabel("iterations")
    axes[1, 1].set_xlabel("milliseconds")
    axes[0, 0].legend()
    if figure_file:
        figure.savefig(figure_file, dpi=80)


def errors_of(prints: list[tuple[Grey, Mask]]) -> list[float]:
    """Each method's mean pixel error in per cent."""
    return [
        100 * np.mean([np.mean(ridgeseg.segment(image, method, dpi=500) != (t > 0)) for image, t in prints])
        for method in METHODS
    ]


def robustness() -> None:
    rows = []
    for name, hardship in HARDSHIPS.items():
        prints = [random_print(seed, (420, 400), Conditions(**hardship)) for seed in range(1000, 1030)]
        rows.append([name, *errors_of(prints)])
    show("Pixel error (%) on 30 generated prints with exact masks", ["", *METHODS], rows)


def real_ghosts(held_out: list[Print]) -> None:
    """Every print over the same impression of its database's other finger, eight places away."""
    pairs = [(at_500_dpi(item), at_500_dpi(held_out[place ^ 8])) for place, item in enumerate(held_out)]
    rows = []
    for contrast in (0, 0.15, 0.3, 0.5):
        for name, overlap in OVERLAPS.items():
            rng = np.random.default_rng(0)
            prints = [with_ghost(later, earlier, contrast, overlap, rng) for later, earlier in pairs]
            rows.append([f"{contrast:.0%}, {name}", *errors_of(prints)])
    show("Disagreement (%) on held-out prints with another's ghost", ["contrast", *METHODS], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--figure", type=Path)
    given = parser.parse_args()
    cv2.setNumThreads(1)
    convergence(given.data, given.figure)
    robustness()
    real_ghosts(load_fvc(given.data, held_out=True))
