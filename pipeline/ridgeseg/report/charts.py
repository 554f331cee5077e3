"""Histograms as geometry for the page's inline SVG."""

from typing import NamedTuple

import numpy as np

from ridgeseg.evaluation.statistics import Numbers

WIDTH, HEIGHT, BINS = 400, 130, 40


class Bar(NamedTuple):
    x: float
    height: float
    label: str


class Histogram(NamedTuple):
    title: str
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    note: str


def histogram(title: str, values: Numbers) -> Histogram | None:
    """Up to a round number past the 99th percentile; the last bar also holds what lies beyond."""
    values = values[~np.isnan(values)]
    if not len(values):
        return None
    reach = max(float(np.percentile(values, 99)), 1e-3)
    bottom = min(np.floor(10 * values.min()) / 10, 0.9) if 0.5 < np.median(values) <= reach <= 1 else 0
    top = next(t for t in 10 ** np.floor(np.log10(reach)) * np.array([1, 2, 4, 6, 8, 10]) if t >= reach)
    counts, edges = np.histogram(np.minimum(values, top), BINS, (bottom, top))
    bars = [
        # A single image must stay visible beside a hundred thousand.
        Bar(
            i * WIDTH / BINS,
            max(1.5, HEIGHT * count / counts.max()),
            f"{edges[i]:.3g} to {edges[i + 1]:.3g}: {count}",
        )
        for i, count in enumerate(counts)
        if count
    ]
    ticks = [(WIDTH * share, f"{bottom + (top - bottom) * share:g}") for share in (0, 0.25, 0.5, 0.75, 1)]
    low, median, high = np.percentile(values, [0, 50, 100])
    note = f"{len(values):,} images, median {median:.3g}, from {low:.3g} to {high:.3g}"
    return Histogram(title, bars, ticks, note)
