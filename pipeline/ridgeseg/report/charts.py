"""Histograms and curves, as geometry for the page's inline SVG."""

from typing import NamedTuple

import numpy as np

from ridgeseg.evaluation.statistics import Numbers
from ridgeseg.evaluation.table_formats import values_of
from ridgeseg.evaluation.tables import Table, counted

WIDTH, HEIGHT, BINS = 400, 130, 40
BEYOND_GAP = 22  # between the axis and the bar of the values that lie beyond it
LEAST_BAR = 1.5  # a single image must stay visible beside a hundred thousand
QUARTERS = (0, 0.25, 0.5, 0.75, 1)


class Tick(NamedTuple):
    """A labelled place on an axis."""

    place: float
    label: str


class Bar(NamedTuple):
    """One bar of a histogram."""

    x: float
    height: float
    label: str
    is_beyond: bool = False


class Histogram(NamedTuple):
    """A histogram, ready for the page to draw."""

    title: str
    bars: list[Bar]
    ticks: list[Tick]
    note: str


class Curves(NamedTuple):
    """A chart of lines, ready for the page to draw."""

    title: str
    lines: dict[str, str]  # the points of each, by name
    ticks: list[Tick]
    levels: list[Tick]
    note: str


def _round_above(value: float) -> float:
    value = max(value, 1e-3)
    steps = 10 ** np.floor(np.log10(value)) * np.array([1, 2, 4, 6, 8, 10])
    return float(steps[steps >= value][0])


def _short(value: float) -> str:
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def histogram(title: str, values: Numbers, ceiling: float | None = None) -> Histogram | None:
    """A histogram up to a round number past the 99th percentile, with one bar for what lies beyond.

    Values that crowd under a `ceiling` get an axis from just below the least of them up to it.
    """
    values = values[~np.isnan(values)]
    if not len(values):
        return None
    low, median, reach, high = np.percentile(values, [0, 50, 99, 100])
    bottom, top = (min(np.floor(10 * low) / 10, 0.9), ceiling) if ceiling else (0, _round_above(reach))
    counts, edges = np.histogram(values, BINS, (bottom, top))
    beyond = int(np.count_nonzero(values > top))

    def height(count: int) -> float:
        return float(max(LEAST_BAR, HEIGHT * count / max(counts.max(), beyond)))

    bars = [
        Bar(i * WIDTH / BINS, height(count), f"{edges[i]:.4g} to {edges[i + 1]:.4g}: {count}")
        for i, count in enumerate(counts)
        if count
    ]
    note = f"{counted(len(values), 'image')}, median {_short(median)}, from {_short(low)} to {_short(high)}."
    if beyond:
        bars.append(
            Bar(WIDTH + BEYOND_GAP, height(beyond), f"over {top:g}, up to {_short(high)}: {beyond}", True)
        )
        note += f" Orange: {beyond:,} over {top:g}."
    ticks = [Tick(WIDTH * share, f"{bottom + (top - bottom) * share:g}") for share in QUARTERS]
    return Histogram(title, bars, ticks, note)


def threshold_curves(table: Table) -> Curves:
    """The curves of a `threshold_table`: the pixel error, and its two parts."""
    names, rows = values_of(table)
    thresholds, *columns = np.array(rows, float).T
    errors = columns[0]
    top = _round_above(errors.max())
    lines = {
        name: " ".join(
            f"{x:.1f},{y:.1f}" for x, y in zip(WIDTH * thresholds, HEIGHT * (1 - own / top), strict=True)
        )
        for name, own in zip(names[1:], columns, strict=True)
    }
    if np.ptp(errors):
        note = f"Lowest at {thresholds[errors.argmin()]:g}: {errors.min():.2f} %, against "
        note += f"{np.interp(0.5, thresholds, errors):.2f} % at 0.5."
    else:
        note = "The threshold changes nothing, as with a method that gives only a mask."
    ticks = [Tick(WIDTH * share, f"{share:g}") for share in QUARTERS]
    levels = [Tick(HEIGHT * (1 - share), f"{top * share:g}") for share in (0, 0.5, 1)]
    return Curves(table.title, lines, ticks, levels, note)
